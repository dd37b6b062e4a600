"""`debian/watch`, in the one-line form of versions 2 to 4 and the paragraphs of version 5."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from patchbot.errors import UsageError
from patchbot.recipes.debian.control import Paragraph, paragraphs
from patchbot.recipes.origin import with_branch_folders
from patchbot.recipes.text import Text, read_text
from patchbot.templates import expand
from patchbot.tree import Tree

MAX_ENTRY_LENGTH = 4000
OPTIONS = re.compile(r'opt(?:ion)?s\s*=\s*(?:"(.*?)"(?=\s|$)|(\S+))\s*')
BETWEEN_OPTIONS = re.compile(r",\s*(?=[a-z][a-z-]*\s*(?:=|,|$))")
ONE_BRANCH = re.compile(r"\(((?:\d+\\?\.)+)[^|]*?\)")
TEMPLATES = {
    "github": "https://github.com/{owner}/{project}/tags",
    "gitlab": "{dist}/-/tags",
    "pypi": "pypi:{dist}/",
}


class Entry(Struct, frozen=True):
    where: str
    """Its file and line."""
    page: str
    """The page or folder that uscan searches."""
    pattern: str
    """The regular expression that links to releases match."""
    options: dict[str, str]


def entries(tree: Tree, folder: str, package: str) -> list[Entry]:
    if not (watch := read_text(tree, posixpath.join(folder, "watch"))):
        return []
    first = next((line.text for line in watch.lines() if line.text.strip()[:1] not in ("", "#")), "")
    text = Text(watch.path, watch.content.replace("@PACKAGE@", package))
    return list(_from_paragraphs(text, package) if re.match(r"version\s*:", first, re.I) else _from_lines(text))


def main_entry(found: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in found if "component" not in entry.options), None)


def followed_branch(tree: Tree, folder: str, package: str, version: str) -> str | None:
    """`2.2.` where the entry has `(2\\.2\\.\\d+)` or a folder `2.2/`, and the pinned version is of that branch."""
    try:
        main = main_entry(entries(tree, folder, package))
    except UsageError:  # Where the watch file is needed, finding the upstream says what is wrong.
        return None
    if not main:
        return None
    match = ONE_BRANCH.search(main.pattern)
    folders = re.findall(r"\{major\}(?:\.\{minor\})?", with_branch_folders(f"{main.page}/{main.pattern}", version))
    branches = [match[1].replace("\\", "") if match else "", *(f"{expand(folder, version)}." for folder in folders)]
    return max((branch for branch in branches if f"{version}.".startswith(branch)), key=len, default="") or None


def _from_lines(watch: Text) -> Iterator[Entry]:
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
        yield Entry(where, page, pattern, lasting | options)


def _joined_lines(watch: Text) -> Iterator[tuple[int, str]]:
    keeps_indent = re.search(r"^\s*version\s*=\s*[23]\b", watch.content, re.MULTILINE)
    number = 0
    pieces: list[str] = []
    for line in watch.lines():
        text = line.text.rstrip() if pieces and keeps_indent else line.text.strip()
        if not pieces and text[:1] in ("", "#"):
            continue
        number = number if pieces else line.number
        pieces.append(text.removesuffix("\\"))
        if not text.endswith("\\"):
            yield number, "".join(pieces).strip()
            pieces = []
    if pieces:
        yield number, "".join(pieces).strip()


def _from_paragraphs(watch: Text, package: str) -> Iterator[Entry]:
    first, *others = paragraphs(watch) or [Paragraph(1, {})]
    for paragraph in others or [first]:
        fields = _plain_fields(first) | _plain_fields(paragraph)
        where = _where(watch, paragraph.line, "".join(fields.values()))
        if template := fields.get("template"):
            if template.lower() not in TEMPLATES:
                raise UsageError(f"{where}: the template {template} is not supported.")
            values = {name: fields.get(name, "").rstrip("/") for name in ("owner", "project", "dist")}
            page = (
                values["dist"] + "/tags"
                if "://github" in values["dist"]
                else TEMPLATES[template.lower()].format(**values)
            )
            yield Entry(where, page, "", fields)
        elif "source" in fields and "untrackable" not in fields:
            pattern = fields.get("matchingpattern", f"{package}@ANY_VERSION@@ARCHIVE_EXT@")
            yield Entry(where, fields["source"], pattern, fields)


def _plain_fields(paragraph: Paragraph) -> dict[str, str]:
    return {name.replace("-", ""): value.replace("\n", "") for name, value in paragraph.fields.items()}


def _where(watch: Text, number: int, entry: str) -> str:
    where = f"{watch.path}, line {number}"
    if len(entry) > MAX_ENTRY_LENGTH:
        raise UsageError(f"{where}: the entry is longer than the limit of {MAX_ENTRY_LENGTH} characters.")
    return where
