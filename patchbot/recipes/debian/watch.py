"""`debian/watch`, in the one-line form of versions 2 to 4 and the paragraphs of version 5."""

import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.debian.control import paragraphs
from patchbot.recipes.debian.patterns import expanded, mangle
from patchbot.recipes.origin import with_branch_folders
from patchbot.recipes.text import Text, TextLine, read_text
from patchbot.regexes import is_match
from patchbot.templates import expand
from patchbot.tree import Tree

MAX_ENTRY_LENGTH = 4000
OPTIONS = lazy.regex(r'opt(?:ion)?s\s*=\s*(?:"(.*?)"(?=\s|$)|(\S+))\s*')
BETWEEN_OPTIONS = lazy.regex(r",\s*(?=[a-z][a-z-]*\s*(?:=|,|$))")
ONE_BRANCH = lazy.regex(r"\(((?:\d+\\?\.)+)[^|]*?\)")
AUTO_RULES = {
    "dversionmangle": "s/@DEB_EXT@//",
    "uversionmangle": r"s/(\d)[-_.+]?((?:RC|rc|pre|dev|beta|alpha)\d*)$/$1~$2/",
}


class WatchEntry(Struct, frozen=True):
    where: str
    """Its file and line."""
    page: str
    """The page or folder that uscan searches."""
    pattern: str
    """The regular expression that links to releases match."""
    options: dict[str, str]

    def mangled(self, kind: str, version: str) -> str:
        """`dversionmangle` is for the package's version and `uversionmangle` for upstream's."""
        rules = self.options.get(kind) or self.options.get("versionmangle", "")
        return mangle(AUTO_RULES[kind] if rules == "auto" else rules, version, self.where)


def entries(tree: Tree, folder: str, package: str) -> list[WatchEntry]:
    """The main tarball's comes first."""
    watch = read_text(tree, posixpath.join(folder, "watch")) or Text(posixpath.join(folder, "watch"), "")
    first = next((line.text for line in watch.lines() if line.text.strip()[:1] not in ("", "#")), "")
    text = Text(watch.path, watch.content.replace("@PACKAGE@", package))
    found = _from_paragraphs(text, package) if re.match(r"version\s*:", first, re.I) else _from_lines(text)
    ordered = sorted(found, key=lambda entry: "component" in entry.options)
    if not ordered or "component" in ordered[0].options:
        raise UsageError(f"{watch.path} is missing, or names no upstream.")
    return ordered


def followed_range(main: WatchEntry, version: str) -> str | None:
    """`2.2.x` where the entry has `(2\\.2\\.\\d+)` or a folder `2.2/`, and the pinned version is of that branch."""
    if (custom := re.search(r"\((?!\?).*\)", expanded(main.options.get("customversion", "")))) and is_match(
        custom[0], version
    ):
        return f"/{custom[0]}/"
    match = ONE_BRANCH.search(main.pattern)
    folders = re.findall(r"\{major\}(?:\.\{minor\})?", with_branch_folders(f"{main.page}/{main.pattern}", version))
    branches = [match[1].replace("\\", "") if match else "", *(f"{expand(folder, version)}." for folder in folders)]
    return max(
        (f"{branch}x" for branch in branches if branch and f"{version}.".startswith(branch)), key=len, default=None
    )


def _from_lines(watch: Text) -> Iterator[WatchEntry]:
    lasting: dict[str, str] = {}
    for number, line in _joined_lines(watch):
        where = _where(watch, number, line)
        if re.fullmatch(r"version\s*=\s*\d+", line):
            continue
        given = OPTIONS.match(line)
        listed = BETWEEN_OPTIONS.split(given[1] or given[2] or "") if given else []
        pairs = (option.partition("=") for option in listed)
        options = {name.strip(): value.strip().rstrip(",") for name, _, value in pairs}
        if not (words := line[given.end() if given else 0 :].split()):
            lasting |= options
            continue
        page, _, last = words[0].rpartition("/")
        is_pattern = re.search(r"\(.*\)|@\w*VERSION@", last) or len(words) == 1
        page, pattern = (f"{page}/", last) if is_pattern else words[:2]
        yield WatchEntry(where, page, pattern, lasting | options)


def _joined_lines(watch: Text) -> Iterator[tuple[int, str]]:
    keeps_indent = re.search(r"^\s*version\s*=\s*[23]\b", watch.content, re.MULTILINE)
    number, pieces = 0, list[str]()
    for line in [*watch.lines(), TextLine(0, 0, 0, "")]:  # The last line may end in a backslash.
        text = line.text.rstrip() if pieces and keeps_indent else line.text.strip()
        if pieces or text[:1] not in ("", "#"):
            number = number if pieces else line.number
            pieces.append(text.removesuffix("\\"))
            if not text.endswith("\\"):
                yield number, "".join(pieces).strip()
                pieces = []


def _from_paragraphs(watch: Text, package: str) -> Iterator[WatchEntry]:
    first, *others = list(paragraphs(watch)) or [(1, {})]
    for number, own in others or [first]:
        fields = {name.replace("-", ""): value.replace("\n", "") for name, value in (first[1] | own).items()}
        where = _where(watch, number, "".join(fields.values()))
        template, dist = fields.get("template", "").lower(), fields.get("dist", "").rstrip("/")
        if template in ("github", "gitlab"):
            project = dist or f"https://github.com/{fields.get('owner')}/{fields.get('project')}"
            tags = fields.get("customversion", fields.get("matchingpattern", "") if template == "gitlab" else "")
            yield WatchEntry(where, project, tags, {"mode": template} | fields)
        elif template == "pypi":
            yield WatchEntry(where, f"pypi:{dist}/", "", fields)
        elif template:
            raise UsageError(f"{where}: the template {fields['template']} is not supported.")
        elif "source" in fields and "untrackable" not in fields:
            # These modes match tags, which are not named as archives are.
            default = "" if fields.get("mode") in ("github", "gitlab") else f"{package}@ANY_VERSION@@ARCHIVE_EXT@"
            yield WatchEntry(where, fields["source"], fields.get("matchingpattern", default), fields)


def _where(watch: Text, number: int, entry: str) -> str:
    where = f"{watch.path}, line {number}"
    if len(entry) > MAX_ENTRY_LENGTH:
        raise UsageError(f"{where}: the entry is longer than the limit of {MAX_ENTRY_LENGTH} characters.")
    return where
