"""BSD make's modifiers, such as the `:S/_/./g` in `${DISTNAME:S/_/./g}`."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from math import comb

MAX_SEARCH = 10**6
"""Of the ways in which a `:C` pattern may try to match one word."""
POSIX_CLASSES = {"alnum": "A-Za-z0-9", "alpha": "A-Za-z", "digit": "0-9", "lower": "a-z", "upper": "A-Z"}
BY_WORD: dict[str, Callable[[str], str]] = {
    "tl": str.lower,
    "tu": str.upper,
    "T": posixpath.basename,
    "H": lambda word: posixpath.dirname(word) or ".",
    "R": lambda word: word.rpartition(".")[0] if "." in word else word,
    "E": lambda word: word.rpartition(".")[2] if "." in word else "",
}


class ModifierError(Exception):
    pass


def modified(value: str, modifier: str) -> str:
    """For all but `:S`, `:C` and `:U`."""
    words = value.split()
    if modifier in BY_WORD:
        words = [BY_WORD[modifier](word) for word in words]
    elif modifier.startswith(("M", "N")):
        words = [word for word in words if fnmatchcase(word, modifier[1:]) == (modifier[0] == "M")]
    elif re.fullmatch(r"ts.?", modifier):
        return modifier[2:].join(words)
    elif span := re.fullmatch(r"\[(-?[1-9]\d?)(?:\.\.(-?[1-9]\d?))?\]", modifier):
        first, last = (int(end) if int(end) > 0 else len(words) + 1 + int(end) for end in (span[1], span[2] or span[1]))
        words = words[max(first, 1) - 1 : max(last, 0)] if first <= last else words[max(last, 1) - 1 : first][::-1]
    elif "=" in modifier and "%" not in modifier:
        old, _, new = modifier.partition("=")
        words = [word.removesuffix(old) + new if word.endswith(old) else word for word in words]
    else:
        raise ModifierError(f"the modifier :{modifier} is beyond patchbot")
    return " ".join(filter(None, words))


def substituted(value: str, kind: str, old: str, new: str, flags: str) -> str:
    """`:S`, whose `old` is a string with optional anchors, and `:C`, whose `old` is a regular expression."""
    words = [value] if "W" in flags else value.split()
    pattern = _literal(old) if kind == "S" else _regular(old, words)

    def replacement(match: re.Match[str]) -> str:
        def piece(token: re.Match[str]) -> str:
            if token[0] == "&":
                return match[0]
            return (match[int(token[1])] or "") if kind == "C" and token[1].isdigit() else token[1]

        return re.sub(r"&|\\([\d&\\])" if kind == "C" else r"&|\\([&\\$^])", piece, new)

    try:
        for index, word in enumerate(words):
            words[index], changes = re.subn(pattern, replacement, word, count=0 if "g" in flags else 1)
            if changes and "1" in flags:
                break
    except (re.error, IndexError, OverflowError) as error:
        raise ModifierError(f"the pattern {old} is not valid") from error
    return " ".join(filter(None, words))


def _literal(old: str) -> str:
    start, end = old.startswith("^"), old.endswith("$") and not old.endswith("\\$")
    middle = re.sub(r"\\([&\\$^])", r"\1", old[start : len(old) - end])
    return "^" * start + re.escape(middle) + "$" * end if old else "(?!)"


def _regular(old: str, words: list[str]) -> str:
    choices = len(re.findall(r"[*+?{|]", old))
    if re.search(r"\)[*+{]|\(\?|\\\d", old) or sum(comb(len(word) + choices, choices) for word in words) > MAX_SEARCH:
        raise ModifierError(f"the pattern {old} could take too long")
    pattern = re.sub(r"\[:(\w+):\]", lambda match: POSIX_CLASSES.get(match[1], match[0]), old)
    if re.search(r"\[\^?\[|--|&&|~~|\|\|", pattern):
        raise ModifierError(f"the pattern {old} is beyond patchbot")
    return pattern
