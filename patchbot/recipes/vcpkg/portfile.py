"""What a portfile downloads, and which patches it applies to what."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct, field

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.description import Source
from patchbot.recipes.core.ports import HEX, checksums_in, with_commit
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value, joined
from patchbot.recipes.dialects.branches import Choices
from patchbot.recipes.dialects.cmake import CMake, Command
from patchbot.tree import Tree

KEYWORD = lazy.regex(
    "OUT_SOURCE_PATH|SOURCE_PATH|REPO|REF|SHA512|HEAD_REF|FETCH_REF|GITHUB_HOST|GITLAB_URL|AUTHORIZATION_TOKEN|PATCHES"
    "|FILE_DISAMBIGUATOR|USE_TARBALL_API|URLS?|FILENAME|HEADERS|SKIP_SHA512|ALWAYS_REDOWNLOAD|SILENT_EXIT|QUIET|LFS"
    "|ARCHIVE|SOURCE_BASE|BASE_DIRECTORY|WORKING_DIRECTORY|NO_REMOVE_ONE_LEVEL|SKIP_PATCH_CHECK|DISABLE_SSL"
)
FROM = lazy.regex(r"vcpkg_(from|download)_(github|gitlab|bitbucket|sourceforge|git|distfile)")
EXTRACTS = ("vcpkg_extract_source_archive", "vcpkg_extract_source_archive_ex")
APPLIES = ("vcpkg_apply_patches", "z_vcpkg_apply_patches")
HANDLE = lazy.regex(r"<source (\d+)>")
"""Stands for the path of a download, or of the folder that it is unpacked to."""


class Fetch(Struct):
    source: Source
    command: Command
    branch: Value | None = None
    patches: list[Value] = field(default_factory=list)
    is_unpacked: bool = False
    keeps_top: bool = False
    """Whether the archive's top folder stays a part of the paths."""


class Portfile(CMake):
    def __init__(
        self, tree: Tree, path: str, name: str, version: Value, given: Mapping[str, str], choices: Choices | None = None
    ) -> None:
        super().__init__(tree, given, choices)
        self.fetches: list[Fetch] = []
        self.licences: list[str] = []
        """Each starts with a `HANDLE`."""
        self.values = {"PORT": Value(name), "VERSION": version, "CURRENT_PORT_DIR": Value("/", path.rpartition("/")[0])}
        if not (text := self.open(path)):
            raise UsageError(f"{path} is missing.")
        for command in self.run(text):
            if FROM.fullmatch(command.name) or command.name in (*EXTRACTS, *APPLIES):
                self._read(command)
            elif command.name == "vcpkg_install_copyright" or re.search(r"[/\s\"]copyright\b", command.span.text):
                self.licences += [item.shown for item in self.items(*self.arguments(command)) if item.known]
            elif any(token.text == "PATCHES" for token in command.tokens) and not self.fetches:
                raise command.span.error(f"patchbot does not know what {command.name} downloads")

    def undefined(self, name: str) -> Value:
        """A name that the port never sets is empty, unless it may be vcpkg's own or come from an included script."""
        is_external = re.match("VCPKG_|CMAKE_|CURRENT_|ENV|FEATURES|DOWNLOADS|TARGET_|HOST_", name)
        may_be_set = any(command.name in ("include", "function", "macro") for command in self.commands)
        self.budget.spend(len(self.commands))
        return self.unknown(name) if is_external or may_be_set else Value()

    def fetch_of(self, path: Value) -> Fetch | None:
        found = HANDLE.match(path.shown)
        return next(iter(self.fetches[int(found[1][:9]) :]), None) if found else None

    def token_of(self, item: Value) -> tuple[Command, Span] | None:
        """The argument in which a list's item is written. It may start with a folder from elsewhere."""
        ends = [fragment.span for fragment in item.fragments if fragment.span][-1:]
        self.budget.spend(len(self.commands))
        commands = (command for command in self.commands for end in ends if command.span.overlaps(end))
        return next(((each, token) for each in commands for token in each.tokens if token.overlaps(ends[0])), None)

    def _read(self, command: Command) -> None:
        options = self._options(command)

        def one(*keywords: str) -> Value:
            return self.whole(joined(";", next((options[each] for each in keywords if each in options), [])))

        fetch: Fetch | None
        if kind := FROM.fullmatch(command.name):
            urls = self.items(*options.get("URLS", ()))
            source = _source(kind[2], {keyword: one(keyword) for keyword in options}, urls)
            self.fetches.append(fetch := Fetch(source, command, one("HEAD_REF"), is_unpacked=kind[1] == "from"))
            handle = Value(f"<source {len(self.fetches) - 1}>")
        else:
            handle = one("ARCHIVE", "SOURCE_PATH")
            if fetch := self.fetch_of(handle):
                fetch.is_unpacked = True
        patches = options.get("PATCHES", [])
        if fetch:
            fetch.patches += self.items(*patches) if self.is_reached else ()
            fetch.keeps_top |= "NO_REMOVE_ONE_LEVEL" in options
            if patches:
                self.note_branch()
        elif patches and self._choices is None and not any(each.patches for each in self.fetches):
            raise command.span.error("only the build can tell which source these patches are for")
        self.values[one("OUT_SOURCE_PATH", "").shown] = handle

    def _options(self, command: Command) -> dict[str, list[Value]]:
        """By keyword. What comes before the first is under the empty one."""
        starts_with_name = command.name.startswith("vcpkg_download") or command.name == EXTRACTS[0]
        options: dict[str, list[Value]] = {"": []}
        keyword = ""
        for argument in self._split_at_keywords(self.arguments(command)):
            # A variable may be called as a keyword is: OUT_SOURCE_PATH SOURCE_PATH.
            is_name = not options[keyword] and (keyword == "OUT_SOURCE_PATH" if keyword else starts_with_name)
            if KEYWORD.fullmatch(argument.shown) and not is_name:
                options.setdefault(keyword := argument.shown, [])
            else:
                options[keyword].append(argument)
        return options

    def _split_at_keywords(self, arguments: Sequence[Value]) -> Iterator[Value]:
        for argument in arguments:
            holds_keyword = any(map(KEYWORD.fullmatch, argument.shown.split(";")))
            yield from self.items(argument) if holds_keyword else [argument] * bool(argument)


def _source(kind: str, options: Mapping[str, Value], urls: Sequence[Value]) -> Source:
    repo, ref, name, digest = (options.get(key, Value()) for key in ("REPO", "REF", "FILENAME", "SHA512"))
    if kind == "git":
        is_commit = HEX.fullmatch(ref.shown)
        return Source(git=options.get("URL"), commit=ref if is_commit else None, tag=None if is_commit else ref)
    if kind == "github":
        urls = [Value(options.get("GITHUB_HOST", "https://github.com"), "/", repo, "/archive/", ref, ".tar.gz")]
    elif kind == "gitlab":
        project = repo[repo.shown.rfind("/") + 1 :]
        site = options.get("GITLAB_URL", Value()).strip("/")
        urls = [Value(site, "/", repo, "/-/archive/", ref, "/", project, "-", ref, ".tar.gz")]
    elif kind == "bitbucket":
        urls = [Value("https://bitbucket.org/", repo, "/get/", ref, ".tar.gz")]
    elif kind == "sourceforge":
        urls = [joined("/", filter(None, (Value("https://downloads.sourceforge.net/project"), repo, ref, name)))]
    # An archive from GitHub's API has another top folder, and so another digest.
    made_by = "vcpkg install --only-downloads" if "USE_TARBALL_API" in options else None
    return with_commit(Source(urls=urls, name=name or None, checksums=checksums_in("sha512", digest), made_by=made_by))
