"""Looks through Dockerfiles, Makefiles and scripts for the release that a folder of patches is applied to."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct, structs

from patchbot.errors import UsageError
from patchbot.project.locations import Kind, locate
from patchbot.recipes.text import Line, Text, read_text
from patchbot.settings import Location, SeriesSettings, UpstreamSettings
from patchbot.tree import Tree

BUILD_FILE = re.compile(
    r"(Dockerfile|Containerfile|(GNU)?[Mm]akefile|[Jj]ustfile|PKGBUILD|APKBUILD|CMakeLists\.txt|build|.*VERSIONS?|version)"
    r"(\..*)?|.*\.(sh|bash|mk|env|cmake|[Dd]ockerfile)"
)
NUMBER = r"[0-9]+(?:[._][0-9]+)+(?:[a-z][0-9]*|-?(?:rc|alpha|beta)[0-9]*)?"
ASSIGNMENT = re.compile(
    r"""\s*(?:(?:ARG|ENV|export|readonly|local)\s+|set\()?(?P<name>[A-Za-z_]\w*)(?:\s*[:?]{0,2}=\s*|\s+)["']?"""
    r"""(?:\$\{(?P=name):?[-=])?(?P<value>[^\s"']+?)\}?["']?\)?\s*(?:\\|#.*)?$"""
)
VERSION_NAME = re.compile(r"(ver|version|tag|release|ref)$", re.IGNORECASE)
LONGEST_LINE = 2000
REFERENCE = re.compile(r"\$[{(]?(\w+)(?:(?<=\w)[})])?")
URL = re.compile(r"""(?:https?|git|ssh|file)://(?:\$\(\w+\)|[^\s"'|;&<>()\\])+""")
ARCHIVE = re.compile(r"\.(tar(\.\w+)?|tgz|tbz2?|txz|zip)$")
CLONED_TAG = re.compile(
    r"""(?:--branch[= ]|-b |git (?:-C \S+ )?checkout (?:-q )?|GIT_TAG )\s*["']?([^\s"')]*\{version\}[^\s"')]*)"""
)
DIGEST = re.compile(r"\b(?:[0-9a-f]{128}|[0-9a-f]{64})\b")


class Pin(Struct, frozen=True):
    """A version in a build file, and the download that uses it."""

    name: str
    value: str
    location: Location
    upstream: UpstreamSettings | None


def find_pin(
    tree: Tree, files: Sequence[str], entry: SeriesSettings, *, alone: bool
) -> tuple[SeriesSettings, list[str]]:
    """The entry with what the build tells, and notes. It guesses only where one version stands out."""
    texts = list(_build_files(tree, files, entry.path))
    pins = [pin for text in texts for pin in _pins(tree, text, texts)]
    named = [pin for pin in pins if entry.name and entry.name.lower() in f"{pin.name} {pin.upstream}".lower()]
    # Where there are other folders, a version at the top may as well be theirs.
    own = [pin for pin in pins if alone or "/" in pin.location.file]
    likely = named or [pin for pin in own if pin.upstream] or [pin for pin in own if not _package(pin)]
    if len(likely) != 1:
        seen = ", ".join(f"{pin.name or pin.value} in {pin.location.file}" for pin in likely or pins)
        doubt = f"it could be {seen}" if seen else "no build file names it"
        return entry, [f"{entry.path}: fill in `version` and `upstream`. The release is unknown: {doubt}."]
    (pin,) = likely
    file = pin.location.file
    holder = next(text for text in texts if text.path == file)
    checksums = list(_checksums(tree, holder)) if pin.upstream and pin.upstream.archive else []
    notes = [f"the version is {pin.value}, in {file}. Check that the build patches that release."]
    if not pin.upstream:
        notes.append("fill in `upstream`.")
    if len(checksums) > 1:
        notes.append(f"{file} has several checksums. Point `checksum` at the archive's.")
    found = structs.replace(
        entry,
        name=entry.name or _package(pin) or _project(pin.upstream),
        version=pin.location,
        checksum=checksums[0] if len(checksums) == 1 else None,
        upstream=pin.upstream,
    )
    return found, [f"{entry.path}: {note}" for note in notes]


def _build_files(tree: Tree, files: Sequence[str], folder: str) -> Iterator[Text]:
    """Those at the top, in or beside the folder, and those that mention it."""
    beside = {"", posixpath.dirname(folder), folder}
    for path in files:
        home, name = posixpath.split(path)
        if BUILD_FILE.fullmatch(name) and not name.endswith((".patch", ".diff")):
            with suppress(UsageError):  # Too large, or a link that leads outside.
                text = read_text(tree, path)
                if text and text.path == path and (home in beside or folder in text.content):
                    yield text


def _code(text: Text) -> list[Line]:
    return [line for line in text.lines() if not line.text.lstrip().startswith("#") and len(line.text) < LONGEST_LINE]


def _pins(tree: Tree, text: Text, texts: Sequence[Text]) -> Iterator[Pin]:
    for line in dict.fromkeys(line.text.strip() for line in _code(text)):
        pin = _assigned(line, text, texts) or _alone_in_its_file(line, text) or _in_a_url(line, text)
        if pin and (location := _usable(tree, pin.location, "version")):
            yield structs.replace(pin, location=location)


def _assigned(line: str, text: Text, texts: Sequence[Text]) -> Pin | None:
    assigned = ASSIGNMENT.match(line)
    if not (assigned and VERSION_NAME.search(assigned["name"])):
        return None
    if not (value := re.fullmatch(rf"([\w-]*?)({NUMBER})", assigned["value"])):
        return None
    spelt = value[1] + "{version}"
    upstreams = (_upstream(_expanded(user, {assigned["name"]: spelt})) for user in [text, *texts])
    location = Location(file=text.path, pattern=line[: assigned.start("value")] + spelt)
    return Pin(assigned["name"], value[2], location, next(filter(None, upstreams), None))


def _alone_in_its_file(line: str, text: Text) -> Pin | None:
    if re.fullmatch(NUMBER, line) and "version" in posixpath.basename(text.path).lower():
        return Pin("", line, Location(file=text.path, pattern="^{version}$"), None)
    return None


def _in_a_url(line: str, text: Text) -> Pin | None:
    for number in re.findall(NUMBER, line)[::-1]:
        spelt = line.replace(number, "{version}")
        if upstream := _upstream([spelt]):
            word = next(word for word in spelt.split() if "{version}" in word)
            return Pin("", number, Location(file=text.path, pattern=word), upstream)
    return None


def _expanded(text: Text, known: dict[str, str]) -> list[str]:
    """The file's lines, with the variables that it plainly assigns filled in and `{version}` for the pin."""
    values, lines = dict(known), []
    for line in _code(text):
        lines.append(REFERENCE.sub(lambda use: values.get(use[1], use[0]), line.text)[:LONGEST_LINE])
        if assigned := ASSIGNMENT.match(lines[-1]):
            values.setdefault(assigned["name"], assigned["value"])
    return lines


def _upstream(lines: Sequence[str]) -> UpstreamSettings | None:
    urls = [url for line in lines for url in URL.findall(line) if "$" not in url and "@" not in url]
    if archives := [url for url in urls if "{version}" in url and ARCHIVE.search(url)]:
        return UpstreamSettings(archive=archives[0])
    tags = [tag for line in lines for tag in CLONED_TAG.findall(line) if "$" not in tag]
    cloned = {url for line in lines if re.search("git clone|GIT_REPOSITORY", line) for url in urls if url in line}
    repositories = cloned or {url for url in urls if url.endswith(".git")}
    return UpstreamSettings(git=repositories.pop(), tag=tags[0]) if tags and len(repositories) == 1 else None


def _checksums(tree: Tree, text: Text) -> Iterator[Location]:
    for line in _code(text):
        if (digest := DIGEST.search(line.text)) and "@sha256:" not in line.text:  # That pins an image, not a download.
            lead = re.sub(NUMBER, "{version}", line.text[: digest.start()].lstrip())
            if location := _usable(tree, Location(file=text.path, pattern=lead + "{checksum}"), "checksum"):
                yield location


def _usable(tree: Tree, location: Location, kind: Kind) -> Location | None:
    """The location, anchored to the start of a line where that makes it unambiguous."""
    for candidate in (location, structs.replace(location, pattern=f"^{location.pattern}")):
        try:
            locate(tree, candidate, kind)
        except UsageError:
            continue
        return candidate
    return None


def _package(pin: Pin) -> str:
    """OPENSSH_VERSION names openssh; VERSION and pkgver name nothing."""
    return re.sub(r"^(upstream|pkg|src|source)_?|_?(version|ver|tag|release|ref)$", "", pin.name.lower()).strip("_")


def _project(upstream: UpstreamSettings | None) -> str:
    url = (upstream.archive or upstream.git or "") if upstream else ""
    found = re.search(r"([^/]+)/(?:archive|releases)/|([^/]+?)(?:[-_]v?\{version\}[^/]*|\.git)?$", url)
    return (found[1] or found[2]) if found and "{" not in (found[1] or found[2]) else ""
