"""The releases that a build fetches: each a pin, and the upstream that it is a pin of."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from patchbot import lazy
from patchbot.project.discovery.buildfiles import REFERENCE, BuildFiles, Statement, Variable
from patchbot.settings import SETTINGS_FILE, Location, UpstreamSettings

NUMBER = r"[0-9]+(?:[._][0-9]+)+(?:[a-z][0-9]*|-?(?:rc|alpha|beta)[0-9]*)?"
VERSION = lazy.regex(rf"(?P<prefix>[\w-]*?)(?P<number>{NUMBER})")
COMMIT = lazy.regex(r"[0-9a-f]{40}")
SHORT_COMMIT = lazy.regex(r"[0-9a-f]{7,40}")
PIN = lazy.regex(f"{VERSION.pattern}|{COMMIT.pattern}")
DIGEST = lazy.regex(r"\b(?:[0-9a-f]{128}|[0-9a-f]{64})\b")
PIN_NAME = lazy.regex(r"[_-]?(version|ver|tag|release|ref|commit|rev|revision|sha)$", re.IGNORECASE)
URL = lazy.regex(r"""(?:https?|git|ssh|file)://[^\s"'|;&<>()\\#]+""")
ARCHIVE = lazy.regex(r"\.(tar(\.\w+)?|tgz|tbz2?|txz|zip)$")
CLONE = lazy.regex(r"\bgit\b.* (clone|remote add|fetch)\b|GIT_REPOSITORY|\bremote\s*=|\.git\b|\bgit\+")
ADDRESS_KEY = lazy.regex(r"""\b(url|repo|repository|source|git)["']?\s*[:=]|^ADD .*#""")
"""It names a repository only where something is checked out beside it."""
REPOSITORY_VARIABLE = lazy.regex(r"^(\w+_)?REPO(SITORY)?(_URL)?\s*=")
CHECKOUT = lazy.regex(
    r"""(?:--branch[= ]|-b |\b(?:checkout|reset|switch|fetch)(?: +(?:-[\w-]+|origin|[0-9]+))* |GIT_TAG """
    r"""|(?<=\w)#(?=v?[0-9])"""
    r"""|\b(?:branch|tag|commit|rev|revision|ref)["']?\s*[:=])\s*["']?(?:refs/tags/|tags/)?([^\s"'),;]+)"""
)


class Candidate(Struct, frozen=True):
    """A release that patches may be meant for."""

    names: tuple[str, ...]
    """What the build calls the project, the best name first."""
    value: str
    places: tuple[Location, ...] = ()
    upstream: UpstreamSettings | None = None
    source: Statement | None = None
    """The line that fetches it, or else the one that pins it."""
    submodule: str | None = None
    commits: tuple[Location, ...] = ()
    checksums: tuple[Location, ...] = ()

    @property
    def holder(self) -> str:
        return self.places[0].path if self.places else SETTINGS_FILE

    @property
    def label(self) -> str:
        return f"{self.names[0] if self.names else 'version'} {self.value[:16]} in {self.holder}"


def find_candidates(build: BuildFiles) -> list[Candidate]:
    lines = {line: build.expanded(line, PIN) for statements in build.statements.values() for line in statements}
    found: list[Candidate] = []
    unpinned: dict[str, Statement] = {}
    for line, text in lines.items():
        is_clone = CLONE.search(text) or REPOSITORY_VARIABLE.search(text)
        for url in (url for url in URL.findall(text) if "@" not in url):
            if ARCHIVE.search(url):
                found += _downloaded(build, line, url)
            elif (is_clone or ADDRESS_KEY.search(text)) and "$" not in url:
                cloned = list(_cloned(build, line, url, lines))
                found += cloned
                unpinned |= {} if cloned or not is_clone else {url: line}
    used = {place.file + place.pattern for one in found for place in (*one.places, *one.commits)}
    for variable in build.variables:
        if VERSION.fullmatch(variable.value) and PIN_NAME.search(variable.name):
            pin = _pinned(build, variable, variable.statement, None)
            if pin.holder + pin.places[0].pattern not in used:
                found += list(_paired(pin, variable, unpinned)) or [pin]
    return _joined(list(map(_by_git, found)))


def typed_candidate(candidate: Candidate, address: str) -> Candidate:
    """With the upstream that a person has named."""
    template = address.replace(candidate.value, "{version}")
    upstream = UpstreamSettings(archive=template) if ARCHIVE.search(address) else UpstreamSettings(git=address)
    return structs.replace(candidate, names=(*candidate.names, *_names_in(template)), upstream=upstream)


def _downloaded(build: BuildFiles, line: Statement, url: str) -> Iterator[Candidate]:
    names = set(REFERENCE.findall(url))
    if len(names) == 1 and (variable := build.variable(names.pop(), line.file)) and PIN.fullmatch(variable.value):
        yield _pinned(build, variable, line, UpstreamSettings(archive=REFERENCE.sub(_spelt(variable.value), url)))
    elif "$" not in url and (numbers := re.findall(f"{COMMIT.pattern}|{NUMBER}", posixpath.basename(url))):
        yield _written_out(build, line, numbers[-1], UpstreamSettings(archive=url.replace(numbers[-1], "{version}")))


def _cloned(build: BuildFiles, line: Statement, url: str, lines: dict[Statement, str]) -> Iterator[Candidate]:
    """What is checked out on the line itself, else below it up to the next address, else just above it."""
    paragraph = build.paragraph(line)
    at = paragraph.index(line)
    for run in (paragraph[at:], paragraph[at::-1][:4]):
        for other in run:
            if other != line and URL.search(lines[other]):
                break
            for ref in CHECKOUT.findall(lines[other]):
                used = REFERENCE.search(ref)
                variable = build.variable(used[1], other.file) if used else None
                if variable and PIN.fullmatch(variable.value):
                    yield _pinned(build, variable, line, _git(url, REFERENCE.sub(_spelt(variable.value), ref)))
                    return
                if variable and (version := _version_beside(build, variable)):
                    yield _pinned(build, version, line, UpstreamSettings(git=url))
                    return
                if pin := PIN.fullmatch(ref):
                    yield _written_out(build, other, pin["number"] or ref, _git(url, _spelt(ref)))
                    return


def _paired(pin: Candidate, variable: Variable, unpinned: dict[str, Statement]) -> Iterator[Candidate]:
    """A tag that a script reads from a data file may be that of any repository which it clones without one."""
    if pin.commits or variable.name.lower() == "tag":
        for url, line in unpinned.items():
            upstream = _git(url, _spelt(variable.value))
            yield structs.replace(pin, names=(*pin.names, *_names_in(url)), upstream=upstream, source=line)


def _by_git(candidate: Candidate) -> Candidate:
    """The archive of a commit cannot tell which commit or release is newer, but its repository can."""
    upstream = candidate.upstream
    forge = re.match(r"(.+?)/(?:-/)?archive/\{version\}", upstream.archive or "") if upstream else None
    if upstream and forge and COMMIT.fullmatch(candidate.value):
        return structs.replace(candidate, upstream=structs.replace(upstream, git=f"{forge[1]}.git"))
    return candidate


def _git(url: str, tag: str) -> UpstreamSettings:
    return UpstreamSettings(git=url, tag=tag if tag != "{version}" else None)


def _spelt(value: str) -> str:
    """`v1.2` as `v{version}`."""
    version = VERSION.fullmatch(value)
    return (version["prefix"] if version else "") + "{version}"


def _pinned(build: BuildFiles, variable: Variable, source: Statement, upstream: UpstreamSettings | None) -> Candidate:
    if COMMIT.fullmatch(variable.value) and upstream and upstream.git and (version := _version_beside(build, variable)):
        variable, upstream = version, UpstreamSettings(git=upstream.git)
    pin, file = PIN.fullmatch(variable.value), variable.statement.file
    assert pin
    pattern = variable.lead + _spelt(variable.value) if variable.lead else f"^{_spelt(variable.value)}$"
    kin = [other for other in _same_project(build, variable) if other.lead]
    commits = [other for other in kin if _is_commit(other)] if pin["number"] else []
    digests = [other.statement for other in kin if DIGEST.search(other.value)] or _digests_near(build, source)
    return Candidate(
        tuple(
            filter(None, (_project(variable.name), *_names_in(upstream.archive or upstream.git if upstream else "")))
        ),
        pin["number"] or variable.value,
        (Location(file=file, pattern=pattern),),
        upstream,
        source,
        commits=tuple(Location(file=other.statement.file, pattern=other.lead + "{commit}") for other in commits),
        checksums=tuple(map(_digest_place, digests)) if upstream and upstream.archive else (),
    )


def _written_out(build: BuildFiles, line: Statement, value: str, upstream: UpstreamSettings) -> Candidate:
    """A version with no variable. It stands in the address, and often in the unpacked folder's name as well."""
    names = _names_in(upstream.archive or upstream.git)
    folder = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})-{re.escape(value)}(?!\.?[0-9])")
    # A word that is only the version, or its tag, needs the word before it to be found again.
    words = re.findall(rf"""(?:\S+\s+(?=["']?v?{re.escape(value)}))?\S*{re.escape(value)}\S*""", line.text)
    words = [word if " " in word else word.strip("\"',") for word in words]
    others = [one.text for one in build.paragraph(line) if one != line and folder.search(one.text)]
    patterns = dict.fromkeys(text.replace(value, "{version}") for text in (*words, *others))
    places = (Location(file=line.file, pattern=pattern) for pattern in patterns)
    checksums = tuple(map(_digest_place, _digests_near(build, line))) if upstream.archive else ()
    return Candidate(names, value, tuple(places), upstream, line, checksums=checksums)


def _same_project(build: BuildFiles, variable: Variable) -> Iterator[Variable]:
    """APP_COMMIT and APP_URL_SHA256 beside APP_VERSION, but not APP_PLUGIN_COMMIT."""
    rest = (
        r"(_?(url|src|source|tarball|archive|git|pkg|commit|rev|revision|ref|sha\d*|hash|checksum|sums?|version|tag))+"
    )
    same = re.compile(re.escape(_project(variable.name)) + rest, re.IGNORECASE)
    for other in build.variables:
        if other != variable and other.statement.file == variable.statement.file and same.fullmatch(other.name):
            yield other


def _is_commit(variable: Variable) -> bool:
    return bool((SHORT_COMMIT if re.search("(?i)commit|_rev", variable.name) else COMMIT).fullmatch(variable.value))


def _version_beside(build: BuildFiles, variable: Variable) -> Variable | None:
    others = _same_project(build, variable) if _is_commit(variable) else ()
    return next((other for other in others if VERSION.fullmatch(other.value)), None)


def _digests_near(build: BuildFiles, source: Statement) -> list[Statement]:
    """Those of a paragraph that fetches nothing else. `@sha256:` pins an image, not a download."""
    paragraph = build.paragraph(source)
    files = {posixpath.basename(url) for line in paragraph for url in URL.findall(line.uniform) if ARCHIVE.search(url)}
    return [line for line in paragraph if DIGEST.search(line.text) and "@sha256:" not in line.text and len(files) == 1]


def _digest_place(line: Statement) -> Location:
    lead = DIGEST.split(line.text)[0]
    return Location(file=line.file, pattern=re.sub(NUMBER, "{version}", lead) + "{checksum}")


def _project(variable: str) -> str:
    """OPENSSH_VERSION names openssh; VERSION and pkgver name nothing."""
    return re.sub(r"^(upstream|pkg|src|source)_?", "", PIN_NAME.sub("", variable).lower()).strip("_")


def _names_in(url: str | None) -> tuple[str, ...]:
    """The repository's, and the archive's own."""
    repository = re.search(r"([^/]+)/(?:-/)?(?:archive|releases)/", url or "")
    last = re.sub(r"[-_]?v?\{version\}.*|\.git$", "", posixpath.basename((url or "").rstrip("/")))
    return tuple(dict.fromkeys(filter(None, (repository and repository[1], last))))


def _joined(candidates: Sequence[Candidate]) -> list[Candidate]:
    """One release that several files pin is one candidate, and a pin's second address is a mirror."""
    joined: dict[object, Candidate] = {}
    for one in candidates:
        archived = (other.places for other in joined.values() if other.upstream and other.upstream.archive)
        if not one.places or one.places in archived:
            continue
        key = (one.upstream or one.names or one.places, one.value)
        first = joined.get(key, one)
        joined[key] = structs.replace(
            first,
            places=tuple(dict.fromkeys((*first.places, *one.places))),
            commits=tuple(dict.fromkeys((*first.commits, *one.commits))),
            checksums=tuple(dict.fromkeys((*first.checksums, *one.checksums))),
        )
    return list(joined.values())
