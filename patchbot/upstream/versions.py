"""Reads and orders versions as projects write them, which no one standard covers."""

import re
from collections.abc import Collection
from operator import eq, ge, gt, le, lt, ne

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.regexes import is_match
from patchbot.series import COMMIT_ID

TOKEN = lazy.regex(r"([\W_]*)([0-9]{1,100}|[^\W_0-9]+)")
EARLY_WORDS = {
    **dict.fromkeys(["dev", "devel", "snapshot", "snap", "nightly", "canary", "test"], 0),
    **dict.fromkeys(["alpha", "a"], 1),
    **dict.fromkeys(["beta", "b", "milestone", "m"], 2),
    **dict.fromkeys(["pre", "preview", "prerelease"], 3),
    **dict.fromkeys(["rc", "cr", "c"], 4),
}
LATE_WORDS = {"p", "pl", "patch", "post", "r", "rev", "u", "update"}
IDLE_WORDS = {"final", "release", "stable", "ga", "lts"}
COMPARISONS = {"<=": le, ">=": ge, "==": eq, "!=": ne, "<": lt, ">": gt, "=": eq, "": eq}

# What may follow the same numbers, in order: 1.0-foo, 1.0rc1, 1.0, 1.0p1, 1.0.1.
UNKNOWN, EARLY, END, LATE, NUMBER = range(5)
Part = tuple[int, int, str]


def looks_like_version(name: str) -> bool:
    """Unlike `main`, `2.x` or a commit id."""
    return name[:1].isdecimal() and not name.endswith(".x") and not COMMIT_ID.fullmatch(name)


def lead(version: str) -> str:
    """What stands before the first digit, as in v1.2 or R2024a."""
    return re.split(r"\d", version, maxsplit=1)[0]


def is_named_like(pin: str, version: str) -> bool:
    """The pin v1.0 is followed by v1.1, and by 1.2 once upstream drops the v."""
    return lead(version) in (lead(pin), lead(pin).removesuffix("v"))


def tokens(version: str) -> tuple[str, ...]:
    """The same for every spelling of one version, such as 9.2p1 and 9_2_P1."""
    return tuple(token for _, token in TOKEN.findall(version.lower()))


def order(version: str) -> tuple[Part, ...]:
    """A key to sort by. What follows a `+` counts last: 1.0 < 1.0+8 < 1.0+10 < 1.0.1."""
    release, _, build = version.lower().partition("+")
    found = TOKEN.findall(re.sub(r"^\D+", "", release))
    parts: list[Part] = []
    for index, (separator, token) in enumerate(found):
        if token.isdecimal():
            parts.append((NUMBER, int(token), ""))
        elif token not in IDLE_WORDS:
            is_letter_release = separator in ("", ".") and index == len(found) - 1 and re.fullmatch("z?[a-z]", token)
            parts = [*without_zeros(parts), (LATE, 0, token) if is_letter_release else word_part(token)]
    builds = ((NUMBER, int(token), "") if token.isdecimal() else (UNKNOWN, 0, token) for token in tokens(build))
    return (*without_zeros(parts), (END, 0, ""), *builds)


def highest(versions: Collection[str]) -> str | None:
    """Of v4 and v4.0.0, the one that says more."""
    return max(versions, key=lambda version: ("." in version, order(version), len(version)), default=None)


def word_part(word: str) -> Part:
    if word in EARLY_WORDS:
        return EARLY, EARLY_WORDS[word], ""
    return LATE if word in LATE_WORDS else UNKNOWN, 0, word


def without_zeros(parts: list[Part]) -> list[Part]:
    while parts and parts[-1] == (NUMBER, 0, ""):
        parts = parts[:-1]
    return parts


def numbers(version: str) -> list[int]:
    return [int(token) for token in tokens(version) if token.isdecimal()]


def in_range(version: str, allowed: str) -> bool:
    """`allowed` is one or more of `2.x`, `2.4`, `<3` or `>=2.1`, with commas between; or a `/regular expression/`."""
    if len(allowed) > 1 and allowed[0] == allowed[-1] == "/":
        return is_match(allowed[1:-1], version)
    verdicts = []
    for clause in allowed.split(","):
        match = re.fullmatch(r"\s*([<>=!]=|[<>=]?)\s*v?(\d[\w.+-]*?)((?:\.[xX*])*)\s*", clause)
        if not match:
            raise UsageError(f"releases.range {allowed!r} is not understood; write it like 2.x, <3 or >=2.1,<3")
        operator, bound, wildcard = match.groups()
        if wildcard or not operator:
            prefix = numbers(bound)
            verdicts.append(COMPARISONS[operator]((numbers(version) + [0] * len(prefix))[: len(prefix)], prefix))
        else:
            verdicts.append(
                COMPARISONS[operator](order(version if "+" in bound else version.partition("+")[0]), order(bound))
            )
    return all(verdicts)


def respell(version: str, example: str, spelt: str) -> str:
    """Writes `version` as `spelt` writes `example`: given 9_2_P1 and 9.2p1, 10_0_P1 becomes 10.0p1."""
    if example == spelt:
        return version.replace("_", ".") if "." in spelt and "." not in version else version
    separators = {} if "_" in spelt else {("_", True, True): "."}
    separators |= zip(joints(example), (separator for separator, _ in TOKEN.findall(spelt)), strict=False)
    written = "".join(
        separators.get(joint, separator) + token
        for joint, (separator, token) in zip(joints(version), TOKEN.findall(version), strict=True)
    )
    return written.upper() if spelt.isupper() else written.lower()


def joints(version: str) -> list[tuple[str, bool, bool]]:
    """Each separator, with whether a number stands before it and after it."""
    found = TOKEN.findall(version)
    before = ["", *(token for _, token in found)]
    return [(separator, before[index].isdecimal(), token.isdecimal()) for index, (separator, token) in enumerate(found)]


def near(wanted: str, names: Collection[str]) -> str:
    """The end of a message about a missing name."""
    from difflib import get_close_matches

    closest = get_close_matches(wanted, names, n=4, cutoff=0)
    return f"; the nearest are {', '.join(closest)}" if closest else ""
