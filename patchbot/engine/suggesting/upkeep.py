"""Does to the patch's lines what upstream did to all of its own: a new name, or one more argument."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, islice

from patchbot import lazy
from patchbot.engine.language import KEYWORDS, NAME, TOKEN, Language, words_in
from patchbot.engine.lines.align import Alignment
from patchbot.engine.lines.syntax import MAX_LINE
from patchbot.engine.lines.text import FileText, LineEdit
from patchbot.engine.placing.names import Names, is_declared
from patchbot.engine.suggesting.words import changes, means_otherwise
from patchbot.reasons import Reason, Why

MAX_USES = 20
WORD = lazy.regex(rb"\w+|\S")
CALL = lazy.regex(rb"\b([A-Za-z_]\w*) ?\(")


class Upkeep:
    """For one file. `hows` gathers what was done."""

    def __init__(self, names: Names, hows: list[Reason]) -> None:
        self.names, self.language, self.hows = names, names.language, hows
        self._successor, self._argument = cache(self._find_successor), cache(self._find_argument)
        self._may_be_renamed, self._swaps = cache(self._is_rarer), cache(self._find_swaps)

    def renamed(self, lines: Sequence[bytes], edit: LineEdit) -> tuple[bytes, ...]:
        """Lines that stand at the place of this edit."""
        if _is_minified(lines):
            return tuple(lines)
        names = self.names
        old_line = edit.start - (edit.start == edit.end)
        new_line = names.alignment.counterpart(old_line) or names.alignment.between(edit.start, edit.end)[1].start
        scope = names.old.scope_at(old_line)
        replaced_calls = CALL.findall(b"".join(names.old.lines[edit.start : edit.end])) if edit.added else ()
        for name in sorted(filter(self._may_be_renamed, words_in(lines) & names.in_lost_lines - KEYWORDS)):
            is_only_here = all(edit.start <= line < edit.end for line in names.old.lines_with(name))
            if name not in words_in(edit.added) and (is_only_here or name in replaced_calls):
                continue  # Then upstream's word may be another thing altogether, which is not ours to remove.
            is_gone = not any(True for _ in names.new.lines_with(name))
            is_gone = is_gone or bool(names.removed([b"%s ${%s}\n" % (name, name)], old_line, new_line))
            if is_gone and (new := self._successor(name, scope)):
                is_local = scope not in (None, name) and is_declared(names.old, name, names.path, only_in=(scope,))
                lines = [_with_name(line, name, new, is_local, self.language) for line in lines]
                self.hows.append(Why.NEW_NAME.of(name, new))
        return tuple(lines)

    def with_arguments(self, lines: Sequence[bytes]) -> tuple[bytes, ...] | None:
        """None where a call lacks upstream's new argument, and upstream's own calls do not tell what to pass."""
        if _is_minified(lines):
            return tuple(lines)
        content = b"".join(lines)
        for name in sorted(set(CALL.findall(content)) & self.names.in_lost_lines):
            if (gained := self._argument(name)) is None:
                continue
            count, position, argument = gained
            for start, arguments in reversed(list(_calls(content, name))):
                if len(arguments) != count:
                    continue
                if not argument:
                    return None
                at = start + sum(len(one) + 1 for one in arguments[:position]) - bool(position)
                added = b", " + argument if position else argument + b", " * bool(count)
                content = content[:at] + added + content[at:]
                self.hows.append(Why.NEW_ARGUMENT.of(name, argument))
        return tuple(FileText(content).lines)

    def _is_rarer(self, name: bytes) -> bool:
        """Than it was in the file, or not there at all."""
        now = self.names.new.content.count(name)
        return (
            not now or now < self.names.old.content.count(name) or next(self.names.new.lines_with(name), None) is None
        )

    def _find_successor(self, name: bytes, scope: bytes | None) -> bytes | None:
        """The one new name that stands wherever this one stood: in its function, else its file, else its header."""
        names = self.names
        own = list(names.old.lines_with(name))
        local = [line for line in own if scope and names.old.scope_at(line) == scope]
        sources = [(names.alignment, local or own)] if own else self._in_providers(name)
        uses = [
            (new, is_all, alignment)
            for alignment, lines in sources
            for span in dict.fromkeys(alignment.between(line, line + 1) for line in lines[:MAX_USES])
            for new, is_all in self._swaps(alignment, *span).get(name, ())
        ]
        if len({new for new, _, _ in uses}) != 1 or 2 * sum(is_all for _, is_all, _ in uses) < len(uses):
            return None
        new, _, alignment = uses[0]
        old = alignment.old
        was_in_use = any(
            old.syntax(self.language).code(line) and (not local or old.scope_at(line) == scope)
            for line in old.lines_with(new)
        )
        is_name = NAME.fullmatch(new) and self.language.is_code and not means_otherwise(name, new)
        return new if is_name and not was_in_use else None

    def _in_providers(self, name: bytes) -> Iterator[tuple[Alignment, list[int]]]:
        changes = self.names.changes
        for path in self.names.providers:
            if name in changes.names_in_lost_lines(path) and (old := changes.old.get(path)):
                yield Alignment(old, changes.new.get(path) or FileText()), list(old.lines_with(name))

    def _find_swaps(self, alignment: Alignment, was: range, now: range) -> dict[bytes, list[tuple[bytes, bool]]]:
        """By word, what stands in each place that was not simply deleted, and whether only names changed there."""
        olds, news = (
            [WORD.findall(text.syntax(self.language).code(line)) for line in span]
            for text, span in ((alignment.old, was), (alignment.new, now))
        )
        old, new = ([word for line in lines for word in line] for lines in (olds, news))
        old_lines, new_lines = ([line for line in lines for _ in line] for lines in (olds, news))
        swaps: dict[bytes, list[tuple[bytes, bool]]] = {}
        for start, end, first, last in changes(old, new) or ():
            for index in range(start, end) if first < last else ():
                swap, place = (b"", False), index + first - start
                if end - start == last - first:
                    swap = new[place], _only_names_differ(old_lines[index], new_lines[place])
                swaps.setdefault(old[index], []).append(swap)
        return swaps

    def _find_argument(self, name: bytes) -> tuple[int, int, bytes] | None:
        """How many arguments each call had, and the position and text of the one that each has gained."""
        names = self.names
        files = [(names.new, names.path), *((names.changes.new.get(path), path) for path in names.providers)]
        was, now = (next(self._arguments_in(text, name), None) for text in (names.old, names.new))
        if was is None or now is None or len(now) != len(was) + 1:
            return None
        olds, news = (list(self._arguments_in(text, name)) for text in (names.old, names.new))
        counts = {len(call) for call in olds} | {len(call) - 1 for call in news}
        if len(counts) > 1 or not any(is_declared(text, name, path) for text, path in files):
            return None
        count = counts.pop()
        same = [
            (position, argument)
            for position, argument in enumerate(news[0])
            if all(call[position] == argument for call in news) and news[0][:position] + news[0][position + 1 :] in olds
        ]
        return count, *(same[0] if len(same) == 1 else (0, b""))

    def _arguments_in(self, text: FileText, name: bytes) -> Iterator[list[bytes]]:
        lines = (line for line, _ in groupby(text.lines_with(name)) if text.syntax(self.language).code(line))
        uses = (line for line in islice(lines, MAX_USES) if not text.syntax(self.language).declares(line, name))
        calls = (next(_calls(b"".join(text.lines[line : line + MAX_USES])[:MAX_LINE], name), None) for line in uses)
        return ([b" ".join(argument.split()) for argument in call[1]] for call in calls if call)


def _with_name(line: bytes, name: bytes, new: bytes, is_local: bool, language: Language) -> bytes:
    """The text of a string stays, unless it expands the name. A local variable is no member, keyword or key."""
    quoted = [found.span() for found in language.comment_or_string.finditer(line) if found[0][:1] in b"\"'`"]

    def replaced(found: re.Match[bytes]) -> bytes:
        before, after = line[: found.start()], line[found.end() :]
        if any(start < found.start() < end for start, end in quoted):
            return new if before.endswith((b"$", b"{", b"$(")) else name
        is_keyword = re.match(rb"=(?!=)|:(?!:)", after) and before.rstrip().endswith((b"(", b",", b"{"))
        is_shorthand = re.search(rb"(?<!\$)\{(?:[^([{}]*,)? *$", before) and re.match(rb" *[,}]", after)
        return name if is_local and (is_keyword or is_shorthand or before.endswith((b".", b"->"))) else new

    return re.sub(rb"\b%s\b" % re.escape(name), replaced, line)


def _only_names_differ(was: Sequence[bytes], now: Sequence[bytes]) -> bool:
    """Of two lines' words, and in no more than two names."""
    if len(was) != len(now):
        return False
    swaps = {pair for pair in zip(was, now, strict=True) if pair[0] != pair[1]}
    return len(swaps) <= 2 and all(NAME.fullmatch(word) for pair in swaps for word in pair)


def _is_minified(lines: Sequence[bytes]) -> bool:
    """Then a name means something else in each function, and there are too many to look up."""
    return any(len(line) > MAX_LINE for line in lines)


def _calls(content: bytes, name: bytes) -> Iterator[tuple[int, list[bytes]]]:
    """Where each call's arguments start, and what stands between its commas."""
    for call in re.finditer(rb"\b%s ?\(" % re.escape(name), content):
        depth, start, arguments = 0, call.end(), []
        for token in TOKEN.finditer(content, start, start + MAX_LINE):
            if not depth and token[0] in (b",", b")"):
                arguments.append(content[start : token.start()])
                start = token.end()
            depth += (token[0] in (b"(", b"[", b"{")) - (token[0] in (b")", b"]", b"}"))
            if depth < 0:
                yield call.end(), arguments if arguments[-1:] and arguments[-1].strip() else arguments[:-1]
                break
