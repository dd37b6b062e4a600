"""A patch file as a run of mails, each a message with its diffs. A patch that is no mail counts as one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from patchbot import lazy
from patchbot.diff.model import FileDiff, PatchFile

FROM_LINE = rb"^From \S+ [^\n]{0,80}\d:\d\d:\d\d[^\n]{0,20} \d{4}\r?\n"
"""What starts a mail in a mailbox."""
HEADERS = lazy.regex(rb"(?m)(%s)|^(?:[A-Za-z][\w-]*:.*\n(?:[ \t]+\S.*\n)*+)++" % FROM_LINE)
SUBJECT = lazy.regex(rb"(?im)^Subject:")
BOUNDARY = lazy.regex(rb'(?im)^Content-Type:\s{0,80}multipart/[^"]{0,200}?boundary="?([^"\s;]{1,80})')
MAX_BOUNDARIES = 100
MESSAGE_ENDS = (
    lazy.regex(rb"(?m)^ \d+ files? changed"),
    lazy.regex(rb"(?m)^---\r?$"),
    lazy.regex(rb"(?m)^Signed-off-by: "),
)
"""The surest first."""
MESSAGE_START = lazy.regex(rb"(?m)^(?:commit [0-9a-f]{7}|# HG changeset patch|Description:)")
TOOL_LINE = lazy.regex(
    rb"(?:[Oo]nly in|Binary files?|Files|File|Common subdirectories:|Submodule|Index:|IDEA|Subsystem:|diff|index) "
)
"""What programs write between diffs."""
PROSE_LINE = lazy.regex(rb"(?m)^ ?[A-Za-z][\w',-]*:? +\S.*")


class Mail(Struct, frozen=True):
    files: tuple[FileDiff, ...]
    """The first one's lead is the headers and the message."""
    trailer: bytes = b""
    """The signature; in a mail without a diff, all of its text."""

    @property
    def texts(self) -> list[bytes]:
        return [*(diff.lead for diff in self.files), self.trailer]

    def with_diffs(self, replacements: Iterable[Sequence[FileDiff]]) -> "Mail":
        """Each diff gives way to any number of others. The text around them stays."""
        files, lead = [], b""
        for old, news in zip(self.files, replacements, strict=True):
            lead += old.lead
            for new in news:
                files.append(replace(new, lead=lead))
                lead = b""
        return Mail(tuple(files), lead + self.trailer)


def mails(parsed: PatchFile) -> list[Mail]:
    """What stands above the first mail's headers comes first, as a mail without a diff."""
    found: list[Mail] = []
    files: list[FileDiff] = []
    for diff in (*parsed.files, None):
        text = diff.lead if diff else parsed.trailer
        cuts = [0, *_starts(text)]
        for start, end in pairwise(cuts):
            found += [Mail(tuple(files), text[start:end])] if files or start < end else []
            files = []
        if diff:
            files.append(replace(diff, lead=text[cuts[-1] :]))
        else:
            found.append(Mail(tuple(files), text[cuts[-1] :]))
    return found


def joined(mails: Iterable[Mail]) -> PatchFile:
    files, lead = [], bytearray()
    for mail in mails:
        for diff in mail.files:
            files.append(replace(diff, lead=bytes(lead) + diff.lead))
            lead.clear()
        lead += mail.trailer
    return PatchFile(tuple(files), bytes(lead))


def with_diffs(parsed: PatchFile, replacements: Iterable[Sequence[FileDiff]]) -> PatchFile:
    """As `Mail.with_diffs`, but a mail that is left with no change goes too, since `git am` would stop at it."""
    remaining, kept, emptied = iter(replacements), [], False
    for mail in mails(parsed):
        new = mail.with_diffs([next(remaining) for _ in mail.files])
        is_mail = SUBJECT.search(mail.texts[0])
        emptied = bool(
            is_mail and mail.files and not new.files and not PatchFile((), new.trailer).binaries_without_data
        )
        kept += [] if emptied else [new]
    result = joined(kept)
    if emptied and result.trailer.endswith(b"\n\n\n"):  # git's blank line between two mails.
        return replace(result, trailer=result.trailer[:-1])
    return result


def quoted_diff(parsed: PatchFile) -> FileDiff | None:
    """A diff that stands in a message: the message ends only below it, and other diffs follow."""
    for mail in mails(parsed) if parsed.files[1:] else ():
        leads = [diff.lead for diff in mail.files]
        if leads and leads[0].strip():
            ends = (index for end in MESSAGE_ENDS for index, lead in enumerate(leads) if lead and end.search(lead))
            if next(ends, None) or _has_prose_before_git_diffs(mail):
                return mail.files[0]
    return None


def diff_amid_prose(parsed: PatchFile) -> FileDiff | None:
    """One that may be quoted: nothing ends the message above it, and it goes on below, before another diff.

    People also write a remark above each diff of a patch, and that reads just the same.
    """
    for mail in mails(parsed) if parsed.files[1:] else ():
        message = mail.texts[0]
        if not (mail.files and _has_prose(message)) or any(end.search(message) for end in MESSAGE_ENDS):
            continue
        for above, below in pairwise(mail.files):
            if MESSAGE_START.search(below.lead):
                break
            # git leaves one blank line below a message, and none between two diffs.
            is_set_off = below.lead in (b"\n", b"\r\n") and below.header.startswith(b"diff --git ")
            if (is_set_off and SUBJECT.search(message)) or _has_prose(below.lead):
                return above
    return None


def _has_prose(text: bytes) -> bool:
    return any(not TOOL_LINE.match(line) for line in PROSE_LINE.findall(text))


def _has_prose_before_git_diffs(mail: Mail) -> bool:
    """Where nothing marks the message's end: a plain diff, more text, and only then git's own diffs."""
    first = next((diff for diff in mail.files if diff.header.startswith(b"diff --git ")), mail.files[0])
    return first is not mail.files[0] and bool(first.lead.strip()) and not PatchFile((first,)).binaries_without_data


def boundaries(content: bytes) -> list[bytes]:
    """How the lines start that divide multipart mails."""
    return [b"--" + boundary for boundary in dict.fromkeys(BOUNDARY.findall(content))][:MAX_BOUNDARIES]


def _starts(text: bytes) -> Iterator[int]:
    """Where mails start in the text between two diffs. Headers with no `From ` line do so only outside a message."""
    in_message = False
    for found in HEADERS.finditer(text):
        if found[1] or (not in_message and SUBJECT.search(found[0])):
            in_message = True
            yield found.start()
