"""Other people's text as GitHub's Markdown, in which it stays text. None of it ever starts a line."""

import re
from collections.abc import Iterable

from patchbot import lazy
from patchbot.render.wording import LONGEST_LINE, clipped, one_line, printable

BREAK = "\u200b"
"""A zero-width space. GitHub finds mentions and references after it has undone any escaping."""
MENTION = lazy.regex(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9])")
REFERENCE = lazy.regex(r"(#|\bGH-|/issues/|/pull/)(?=\d)", re.IGNORECASE)
CLOSING = lazy.regex(r"\b(clos|fix|resolv)(?=(?:e|es|ed)?\b[:\s]*\S*?(?:#|GH-|/issues/|/pull/)\d)", re.IGNORECASE)
MARKUP = lazy.regex(r"[\\`*\[\]<>~$&]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|:(?=[a-z0-9_+-]+:)")
NUMBERED = lazy.regex(r"^(\d+)([.)])(?= |$)")
QUOTED = lazy.regex(r"`([^`]+)`")


def inert(plain: str) -> str:
    """For a title or a commit message: it mentions nobody, and neither links to an issue nor closes one."""
    return REFERENCE.sub(rf"\1{BREAK}", MENTION.sub(f"@{BREAK}", plain))


def text(value: str) -> str:
    """A sentence, on one line. What it puts in backticks is shown as code."""
    parts = QUOTED.split(clipped(one_line(value), 4 * LONGEST_LINE))
    return "".join(code(part) if index % 2 else _escaped(part) for index, part in enumerate(parts))


def code(value: str | bytes) -> str:
    content = _closes_nothing(clipped(one_line(value))) or " "
    quote = "`" * (_longest_backticks(content) + 1)
    padding = " " if "`" in content else ""
    return f"{quote}{padding}{content}{padding}{quote}"


def fenced(value: str | bytes, language: str = "", limit: int = 60) -> str:
    """A block of at most `limit` lines. Markdown takes the one-space indentation off again."""
    lines = [clipped(line) for line in printable(value).removesuffix("\n").split("\n")]
    if len(lines) > limit:
        lines[limit - 1 :] = [f"… {len(lines) - limit + 1} more lines"]
    content = _closes_nothing("\n".join(lines))
    fence = "`" * max(3, _longest_backticks(content) + 1)
    return "\n".join(f" {line}" for line in f"{fence}{language}\n{content}\n{fence}".split("\n"))


def row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def folded(summary: str, content: str) -> str:
    """`summary` is HTML, so it takes only our own words."""
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part for part in parts if part)


def _escaped(plain: str) -> str:
    return NUMBERED.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", inert(plain)))


def _closes_nothing(content: str) -> str:
    """Code links to nothing in a body, but a squash merge may copy the body into a commit message."""
    return CLOSING.sub(lambda match: match[0][0] + BREAK + match[0][1:], content)


def _longest_backticks(content: str) -> int:
    return max(map(len, re.findall("`+", content)), default=0)
