"""The words for each reason."""

from string import Formatter

from patchbot.reasons import Fact, Finding, Reason, Why

# After a colon stands the noun for a count, what joins a list, or the length of a commit's id.
CLAUSES = {
    Why.EXACT: "applies exactly",
    Why.EMPTY: "an empty placeholder",
    Why.BINARY: "applies exactly; its binary data needs git apply",
    Why.OFFSET: "applies in the right place, up to {0:line} away",
    Why.FUZZ: "applies in the right place, with fuzz {0}",
    Why.CUT_SHORT: "needs fuzz {0}: its last hunk is cut short, or lacks a final newline",
    Why.PAST_FUZZ: "its context changed past fuzz 2, but not the lines it edits",
    Why.GNU_GOES_WRONG: "GNU patch would apply it wrongly",
    Why.GNU_PICKS_LOOKALIKE: "GNU patch would pick a lookalike block",
    Why.RENAMED: "followed {0} to {1}",
    Why.MOVED: "followed code that moved",
    Why.MOVED_TO: "followed code that moved to {0}",
    Why.SCOPE_RENAMED: "followed its lines from `{0}` to `{1}`",
    Why.REINDENTED: "followed upstream's new indentation",
    Why.NEIGHBOUR_CHANGED: "upstream changed a neighbouring line",
    Why.PARTLY_TAKEN: "left out what upstream has already, in {0:hunk}",
    Why.ALL_OF: "{0:; }",
    Why.ACCEPTED: "its suggestion was accepted",
    Why.MADE_BY_COMMAND: "made by the command `{0}`",
    Why.BY_WORDS: "merged its words with upstream's changes to the same lines",
    Why.REWRAPPED: "followed upstream's new line breaks and spacing",
    Why.BOTH_ADDED: "kept both its lines and those that upstream added at the same place",
    Why.ONE_NEIGHBOUR: "put its lines beside the one neighbour that is left",
    Why.NEW_NAME: "wrote `{1}` for `{0}`, as upstream now does",
    Why.NEW_ARGUMENT: "passed `{1}` to `{0}`, as upstream now does",
    Why.SPACE_LEFT_OUT: "left out a change to white space alone",
    Why.DESPITE: "kept its edits, although {0}",
    Why.REMOVED_AS_IT_IS: "removed the same code as before, with {0:line} that upstream has changed or added in it",
    Why.TEXT_LEFT_OUT: "left out its changes to text that upstream has removed from {0}",
    Why.LINES_LEFT_OUT: "left out {0:line} that upstream has added too",
    Why.ABOVE_SUGGESTIONS: "built on the suggestion for {0:, }, which must be accepted with it",
    Why.WITHOUT_PENDING: "did without {0}, which is not settled",
    Why.HAS_ITS_LINES: "the new release has every line that it adds, and none that it removes",
    Why.HAS_ITS_CODE: "the new release has all of it but a changelog entry, copyright line or version stamp",
    Why.HAS_ITS_CUTS: "the new release has lost the code that it removes or comments out",
    Why.HAS_ITS_COMMIT: "the new release includes it as commit {0:.12}",
    Why.HAS_NET_RESULT: "the new release has its net result",
    Why.HAS_COMBINED_RESULT: "the new release has the combined result of this patch and {0:, }",
    Why.HAS_IT_AS_REWORKED: "the new release has it, with the changes that {0:, } made to it",
    Why.HAS_LIKE_COMMIT: "the new release includes commit {0:.12}, which has much of it",
    Why.HAS_ITS_REWORKING: "the new release seems to have it as {0} reworks it",
    Why.GAINED_LINES: "the new release has gained {0} of its {1:added line}",
    Why.GAINED_LINES_AND_LIKE: "the new release has gained {0} of its {1:added line}, and {2} like the rest",
    Why.GAINED_LIKE_LINES: "the new release has gained {0:line} much like the {1} that it adds",
    Why.LOST_ITS_LINES: "the new release has lost the {0:line} that it removes",
    Why.BUT_LACKS: "{0}, but lacks `{1}` where the patch puts it",
    Why.BUT_STILL_HAS: "{0}, but still has `{1}`",
    Why.BUT_ALSO_HAS: "{0}, but upstream has put `{1}` close by",
    Why.BUT_ALSO_LOST: "{0}, but upstream has also removed `{1}` close by",
    Why.BUT_HAS_ELSEWHERE: "{0}, but has `{1}` in another place",
    Why.BUT_MAY_HAVE_MOVED: "{0}, but may only have moved `{1}`",
    Why.BUT_ELSEWHERE: "{0}, but the code around them in {1} has changed",
    Why.ONLY_COMMENTS_LEFT: "the new release has all of its code; only comments or new tests are left",
    Why.TAKEN_BUT_BLOCKED: "the new release seems to have it, but it builds on {0}, which is not settled",
    Why.BINARY_WITHOUT_DATA: (
        "the new release has its text, but it also changes a binary file, and holds no data to compare"
    ),
    Why.UNDONE_LATER: "upstream seems to have taken it, and {0}, which is not settled, undoes what it would still add",
    Why.BLOCKED: "builds on {0}, which is not settled",
    Why.BASE_HAS_IT: "it does not fit {0}, which seems to have it already",
    Why.PARTLY_REWRITTEN: "only a part of it was rewritten: hunk {0} of {1} is still written for {2}",
    Why.REFRESHED_IN_PLACE: "hunk {0} of {1} was refreshed where GNU patch put it, and a merge from {2} disagrees",
    Why.PLACE_UNCONFIRMED: "it does not apply to {0}, so its place here cannot be confirmed",
    Why.FITS_NEITHER: "it applies to neither release: in {0}, {1}",
    Why.CANNOT_BE_WRITTEN: "its changes fit, but no patch in its style would apply them exactly",
    Why.IN_FILE: "in {0}, {1}",
    Why.IN_HUNK: "in hunk {0} of {1}, {2}",
    Why.AND_MORE_HUNKS: "{0} (and {1:more hunk})",
    Why.TAKEN_AND_UNDONE: "{0}; upstream took the patch, but {1:.12} has changed its lines since",
    Why.FILE_GONE: "the file is gone",
    Why.FILE_KIND: "upstream changed the kind of file",
    Why.FOLDER_GONE: "upstream no longer has the folder {0}",
    Why.SOURCE_GONE: "upstream renamed or removed the file that it makes {0} from",
    Why.TARGET_EXISTS: "upstream has a {0} of its own",
    Why.LIKE_FILE_ADDED: "upstream has added a like file as {0}",
    Why.OTHER_FILE_ADDED: "upstream has added a different file of this name",
    Why.BINARY_CHANGED: "upstream changed the binary file",
    Why.DELETED_FILE_CHANGED: "upstream changed the file that it deletes",
    Why.DELETED_CODE_MOVED: "upstream moved the code that it deletes into other files",
    Why.SAME_LINES: "upstream changed the same lines",
    Why.SAME_WHITE_SPACE: "upstream changed the white space of the same lines",
    Why.SAME_PLACE: "upstream added other lines at the same place",
    Why.SURROUNDINGS_CHANGED: "upstream changed the lines around it",
    Why.NEIGHBOURS_GONE: "upstream changed the lines that it goes between",
    Why.OTHER_SCOPE: "its lines are now in another function or section",
    Why.AMBIGUOUS: "more than one place could be meant",
    Why.END_OF_FILE: "it changes the end of the file, and upstream added lines there",
    Why.LINE_ENDINGS: "upstream changed the line endings",
    Why.UNEVEN_INDENTATION: "upstream changed the indentation around it unevenly",
    Why.HUNKS_COLLIDE: "another of its hunks now goes to the same place",
    Why.BUILDS_ON_DROPPED: "it builds on {0}, which is dropped",
    Why.BUILDS_DIFFER: "builds with different patches beneath it need it in different forms, so give each its own copy",
    Why.SOME_LINES_ADDED: "upstream has added some of the same lines",
    Why.ADDED_NEARBY: "upstream has added the same lines close by",
    Why.DEFINED_TWICE: "upstream now defines `{0}` too",
    Why.SAME_NUMBER: "upstream has given the number {0} to a new entry at the same place",
    Why.NAME_REMOVED: "it uses `{0}`, which upstream has removed",
    Why.NOW_INSIDE: "upstream has put its place inside a {0}",
    Why.LINE_CHANGES_BLOCK: "a line that upstream added next to it would end up in another block",
    Why.EMPTIES_A_BLOCK: "it would leave one of upstream's blocks empty",
    Why.NEW_CONDITION: "upstream has put it under a new condition",
    Why.OPEN_STATEMENT: "upstream changed where the statement next to it starts or ends",
    Why.NEIGHBOUR_CONTROLS: "upstream changed the control flow next to it",
    Why.NEIGHBOUR_SHARES: "upstream changed the line next to it, which also uses `{0}`",
    Why.JUMP_MOVED: "it leaves a function or loop, and would now leave another",
    Why.INDENTS_A_STRING: "upstream's new indentation would change a string or here-document that it adds",
    Why.DOES_NOT_PARSE: "the file would no longer parse",
    Why.HALF_A_BLOCK: "upstream opens or closes its block in another place",
    Why.HALF_A_MOVE: "upstream has moved or removed the lines that it moves here",
    Why.DECLARATION_LEFT_BEHIND: "its code is now in another file than what the patch declares for it",
    Why.DOUBT_CONDITION: "upstream put the patched code under a new condition",
    Why.DOUBT_NAME: "upstream changed code close by that also uses `{0}`",
    Why.DOUBT_CLEAN_UP: "the patch leaves the function early, and upstream added a clean-up further down",
    Why.DOUBT_RESULT: "upstream changed what `{0}` returns",
    Why.DOUBT_DECLARATION: "upstream changed the definition of `{0}`, which the patch uses",
    Why.DOUBT_USED: "upstream now uses `{0}`, which the patch removes or changes",
    Why.DOUBT_NUMBER: "upstream now uses the number {0} too",
    Why.DOUBT_COPY: "upstream has a new copy of the code that the patch changes",
    Why.DOUBT_PATH: "upstream moved the code to another folder, where `{0}` leads to no file",
    Why.DOUBT_OTHER_CONDITION: "upstream has the patch's lines, but has changed a condition around them",
    Why.DOUBT_AMONG: "upstream has the patch's lines, and one of its own among them or in the same list",
    Why.DOUBT_RETURNED: "upstream may have brought back `{0}`, which the patch removes, in other words",
    Why.DOUBT_BUILD: "upstream added another build of {0}, which lacks the change",
    Why.DOUBT_UNDONE: "upstream took the patch as commit {0:.12}, and {1:.12} has changed its lines since",
    Why.DOUBT_LINE_LOST: "upstream added a line to the code that the patch removes, and it is removed too",
    Why.DOUBT_LINE_PASSED: "upstream added a line among those that the patch changes, and it is left as it is",
    Why.DOUBT_SAME_NAME: "upstream now has `{0}` too, which the patch brings in",
    Why.DOUBT_LEFT_OUT: "the command's result lacks the patch's edit here",
    Why.DOUBT_NOT_ADDED: "the patch adds `{0}` here, and the command's result does not",
    Why.DOUBT_NOT_REMOVED: "the patch removes `{0}` here, and the command's result does not",
    Why.DOUBT_STALE: "upstream replaced `{0}` in this line, and the patch adds a use of it",
    Why.BY_REMOVING: "{0}; it removed this line",
}


class _Clauses(Formatter):
    def format_field(self, value: Fact, format_spec: str = "") -> str:
        match value:
            case Why():
                return CLAUSES[value]
            case Finding():
                return self.format(CLAUSES[value.why], *value.facts)
            case tuple():
                return format_spec.join(map(self.format_field, value))
            case int() if format_spec:
                return f"{value} {format_spec}" + "s" * (value != 1)
            case bytes():
                return value.decode(errors="replace")
        return format(value, format_spec)


def reason_text(reason: Reason) -> str:
    """One sentence of plain text, still to be escaped."""
    if isinstance(reason, str):
        return reason
    clause = _Clauses().format_field(reason)
    return clause[:1].upper() + clause[1:].removesuffix(".") + "."
