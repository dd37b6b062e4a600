"""uscan's regular expressions: read backwards, into the name that a release has, and run as mangling rules."""

import re
from collections.abc import Callable
from itertools import takewhile

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.regexes import MAX_SECONDS, bounded
from patchbot.templates import EXTENSION

SUBSTITUTIONS = {
    "ARCHIVE_EXT": r"(?:\.(?:tar\.xz|tar\.bz2|tar\.gz|tar\.zstd?|zip|tgz|tbz|txz))",
    "ANY_VERSION": r"[-_]?[Vv]?(\d[-+.:~\w]*)",
    "DEB_EXT": r"(?:[+~](debian|dfsg|ds|deb)(\.)?(\d+)?$)",
}
COMPRESSION = lazy.regex(r"\(.*\b(tar\\?\.|gz|xz|bz2|tgz|zip)\b.*\)|@ARCHIVE_EXT@")
MAX_URL_LENGTH = 300

TOKEN = lazy.regex(r"@[A-Z_]+@|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^]])*\]|\((?:\?:)?|\{[\d,]+\}|.")
ANY_FOLDER = lazy.regex(r"(?:\(\?:[][.*+?/=|]+\)\??|\.[*+]\??(?:\\?/|(?=[A-Za-z])))+")
FOLDER_END = lazy.regex(r"\\?/|\(.*/\|?\)")
SEPARATOR = lazy.regex(r"\\?-|\[[-_.\\]+\]|\(\?:\[[-_.\\]+\]v\?\|\)")
NUMBER = lazy.regex(r"\((?:\\d|\[\\d\]|\[0-9\])(?:[*+]|\{[\d,]+\})?\)")
ANY_COMPRESSION = lazy.regex(r"\\?\.tar\\?\.(?:(?:\.|\\w)[*+]|(?:\.|\[\w*g\w*\])z2?\??)$")
RULE = lazy.regex(
    r"""\s*(?P<verb>s|tr|y)(?:(?P<brace>\{)|(?P<mark>[^\w\s{]))
        (?P<pattern>(?:\\.|[^\\])*?) (?(brace)\}\s*\{|(?P=mark))
        (?P<new>(?:\\.|[^\\])*?) (?(brace)\}|(?P=mark))
        (?P<flags>[gi]*)\s*(?:;|$)""",
    re.VERBOSE,
)
PLACEHOLDERS = ["{major}", "{minor}", "{micro}"]
WHOLE_VERSIONS = {".": "{version}", "_": "{version_underscores}", "-": "{version_dashes}"}


def name_template(pattern: str, version: str, where: str) -> tuple[str, bool]:
    """The template of the names that the pattern matches, and whether it allows other spellings than that.

    What is optional is left out, but for a separator. A wildcard besides the version is an error.
    """
    unclear = UsageError(f"{where}: the pattern {pattern} does not tell what a release is called.")
    plain = re.sub(r"^\^|\(\?i\)|\$$", "", pattern)
    atoms = _atoms(ANY_COMPRESSION.sub("@ARCHIVE_EXT@", plain))
    versions = [index for index, (atom, repeat) in enumerate(atoms) if _is_version(atom) and repeat != "?"]
    # uscan joins several groups with dots, so each must be one of the version's numbers.
    is_split = all(NUMBER.fullmatch(atoms[index][0]) for index in versions) and len(versions) == version.count(".") + 1
    if not (len(versions) == 1 or (is_split and len(versions) <= len(PLACEHOLDERS))):
        raise unclear
    placeholders = iter(["{version}"] if len(versions) == 1 else PLACEHOLDERS)
    name, loose = "", False
    for index, (atom, repeat) in enumerate(atoms):
        if index in versions:
            separator = "-" if atom.startswith("@") and name[-1:].isalnum() and not re.search(r"(^|\W)v$", name) else ""
            name += separator + next(placeholders)
        elif COMPRESSION.fullmatch(atom):
            name = re.sub(r"(\.tar)?\.?$", EXTENSION, name, count=1)
        elif SEPARATOR.fullmatch(atom) and repeat in ("", "?"):
            choices = re.findall(r"[-_.]", atom)
            name, loose = name + min(choices), loose or len(choices) > 1 or bool(repeat)
        elif repeat == "?":
            loose = True
        elif not repeat and re.fullmatch(r"\\\W|[^\\[(|^$]", atom):
            name += atom[-1]
        else:
            raise unclear
    for separator, whole in WHOLE_VERSIONS.items():
        name = name.replace(separator.join(PLACEHOLDERS[: len(versions)]), whole)
    return name, loose


def without_any_folder(pattern: str) -> str:
    """Less a start such as `.*/`, with which a link may lead anywhere."""
    start = ANY_FOLDER.match(pattern.removeprefix("^"))
    return start.string[start.end() :] if start else pattern


def file_pattern(pattern: str) -> str:
    """What follows the last folder."""
    atoms = reversed(_atoms(without_any_folder(pattern)))
    return "".join(map("".join, reversed([*takewhile(lambda atom: not FOLDER_END.fullmatch(atom[0]), atoms)])))


def mangle(rules: str, text: str, where: str) -> str:
    """Applies Perl's `s/…/…/` and `tr/…/…/` rules."""
    position = 0
    while position < len(rules.rstrip()):
        if not (rule := RULE.match(rules, position)):
            raise UsageError(f"{where}: cannot read the rule {rules[position:].strip()}.")
        try:
            text = _substitute(rule, text) if rule["verb"] == "s" else _translate(rule, text)
        except (UsageError, IndexError) as error:
            raise UsageError(f"{where}: cannot apply the rule {rule[0].strip()}: {error}.") from None
        position = rule.end()
    return text


def expanded(pattern: str) -> str:
    return re.sub(r"@(\w+)@", lambda name: SUBSTITUTIONS.get(name[1], name[0]), pattern)


def _substitute(rule: re.Match[str], text: str) -> str:
    def filled(groups: Callable[[int], str | None]) -> str:
        return re.sub(r"\$\{?(\d)\}?|\\(.)", lambda part: part[2] or groups(int(part[1])) or "", rule["new"])

    if len(text) > MAX_URL_LENGTH:
        raise UsageError(f"its input is longer than the limit of {MAX_URL_LENGTH} characters")
    with bounded("(?i)" * ("i" in rule["flags"]) + expanded(rule["pattern"])) as pattern:
        return pattern.sub(lambda match: filled(match.group), text, "g" not in rule["flags"], timeout=MAX_SECONDS)


def _translate(rule: re.Match[str], text: str) -> str:
    """Where the second list is the shorter, its last character is repeated."""

    def characters(written: str) -> str:
        return re.sub(
            r"\\(.)|([ -~])-([ -~])",
            lambda found: found[1] or "".join(map(chr, range(ord(found[2]), ord(found[3]) + 1))),
            written,
        )

    old = characters(rule["pattern"])
    new = characters(rule["new"]) or old
    return text.translate(str.maketrans(old, new.ljust(len(old), new[-1])[: len(old)]))


def _atoms(pattern: str) -> list[tuple[str, str]]:
    """Each character, class or whole group, with the repeat that follows it."""
    atoms: list[tuple[str, str]] = []
    depth = 0
    for token in TOKEN.findall(pattern):
        if depth:
            atoms[-1] = atoms[-1][0] + token, ""
        elif atoms and (token in ("?", "*", "+") or token[0] == "{"):
            atoms[-1] = atoms[-1][0], atoms[-1][1] + token
        else:
            atoms.append((token, ""))
        depth += (token[0] == "(") - (token == ")" and depth > 0)
    return atoms


def _is_version(atom: str) -> bool:
    is_group = atom.startswith("(") and not atom.startswith("(?")
    return atom.endswith("VERSION@") or (is_group and bool(re.search(r"[*+]|\\d|\[", atom)))
