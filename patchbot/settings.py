"""The shape of patchbot.yaml. `project.config` loads it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

SETTINGS_FILE = "patchbot.yaml"


class SettingsSection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class UpstreamSettings(SettingsSection, frozen=True):
    """Where releases come from. `tag`, `archive` and `directory` are templates that hold `{version}`.

    `{major}`, `{minor}` and `{micro}` stand for the version's first three parts.
    """

    git: str | None = None
    tag: str | None = None
    branch: str | None = None
    """Follow this branch of `git` instead of its tags. The pin is then a commit."""
    archive: str | None = None
    pypi: str | None = None
    crate: str | None = None
    npm: str | None = None
    directory: str | None = None
    index: str | None = None
    """The address of the PyPI, crate or npm index; or, with `archive`, the page that links to the archives."""
    npmrc: str | None = None
    """The `.npmrc` in this repository that names the registry for `npm`; by default the one at the top."""
    signature: str | None = None
    """A template for the URL of the archive's detached OpenPGP signature."""
    key: str | None = None
    """The file, in this repository, with the keys that may sign releases."""
    export: bool = False
    """Read each tag as `git archive` writes it, following .gitattributes, as the archives of a forge do."""
    timeout: Annotated[int, Meta(gt=0)] = 900
    """In seconds: how long one series may wait for the network, in all."""
    find_history: bool = True
    """Without `git`, look for the repository in the release, and in the links of the patches."""
    links: tuple[str, ...] = ()
    """Addresses that may lead to the repository, such as a home page. Recipes supply them."""


class Location(SettingsSection, frozen=True):
    """A value inside `file`, at the placeholder or first group of `pattern`; or the commit of a `submodule`."""

    file: str = ""
    pattern: str = ""
    every: bool = False
    """All of the identical lines that `pattern` matches belong to this project."""
    submodule: str | None = None

    @property
    def path(self) -> str:
        return self.submodule or self.file


Locations = Location | tuple[Location, ...]
PinKind = Literal["version", "commit", "checksum"]


class ReleaseSettings(SettingsSection, frozen=True):
    """Which releases a series moves to by default."""

    range: str | None = None
    ignore: tuple[str, ...] = ()


class PatchSettings(SettingsSection, frozen=True):
    keep: bool = False
    """Never advise dropping this patch."""


class SeriesSettings(SettingsSection, frozen=True):
    """One entry. Where `path` is a glob, or the recipe has parts with their own sources, it yields many series."""

    name: str
    path: str
    listed_in: str | None = None
    """The build's file that lists the patches. It gives their order, and loses a dropped patch's line."""
    subfolders: tuple[str, ...] = ()
    """Folders in `path`, such as one platform's, whose patches the build applies after those of `path` itself."""
    version: str | Locations | None = None
    commit: Locations | None = None
    """Where the build has the release's commit id. Without `version`, that is the pin."""
    checksum: Locations | None = None
    unrelated: tuple[str | Location, ...] = ()
    """Files, globs or lines that mention the old release, but that a bump is to leave alone."""
    upstream: UpstreamSettings | None = None
    releases: ReleaseSettings = field(default_factory=ReleaseSettings)
    strip: Annotated[int, Meta(ge=0)] | None = None
    applied_with: Literal["patch", "git apply", "git am"] = "patch"
    """The program with which the build applies a folder of patches."""
    ignore_whitespace: bool = False
    """Whether the build gives that program `--ignore-whitespace`."""
    renumber: bool | None = None
    """Whether to rewrite a patch if only its line numbers moved. By default, as is the packaging system's custom."""
    variables: dict[str, str] = {}
    """Values for the macros and variables that the recipe cannot tell without being run."""
    patches: dict[str, PatchSettings] = {}
    verify: str | None = None
    verify_timeout: Annotated[int, Meta(gt=0)] = 3600
    """In seconds, for each run of `verify`."""
    resolve_with: str | None = None
    """A merge tool or coding agent that `run --verify` lets try each pending patch, as `resolve --with` does."""
    merge: Literal["pr", "auto", "push"] | None = None
    """Overrides `forge.merge`."""

    @property
    def locations(self) -> list[tuple[PinKind, Location]]:
        given: dict[PinKind, object] = {"version": self.version, "commit": self.commit, "checksum": self.checksum}
        return [
            (kind, location)
            for kind, value in given.items()
            for location in (value if isinstance(value, tuple) else [value])
            if isinstance(location, Location)
        ]

    @property
    def files(self) -> list[str]:
        """The build's files and submodules that these settings point at."""
        return [*(location.path for _, location in self.locations), *filter(None, [self.listed_in])]


class ForgeSettings(SettingsSection, frozen=True):
    merge: Literal["pr", "auto", "push"] = "pr"
    """What happens to a bump that needs no person: a ready pull request, auto-merge, or a direct push."""
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    max_open: Annotated[int, Meta(ge=0)] = 10
    bases: tuple[str, ...] = ()
    """The branches to look after; the default branch when empty."""
    dashboard: bool = True
    builds: tuple[str, ...] = ()
    """The checks that build the patched source. Without a passed `verify`, auto-merge needs one of them."""
    fix: tuple[str, ...] = ()
    """The authors, such as `renovate[bot]`, whose pull requests get their patches repaired unasked."""


class CommitSettings(SettingsSection, frozen=True):
    author: str | None = None
    """As `Name <address>`; the token's own account by default."""
    signoff: bool | None = None
    """By default, as is the packaging system's custom."""
    squash: bool = False
    """One commit for the whole update, for projects in which every commit must build."""


class Settings(SettingsSection, frozen=True):
    series: tuple[SeriesSettings, ...]
    forge: ForgeSettings | None = None
    github: ForgeSettings | None = None
    """Another name for `forge`."""
    commits: CommitSettings = field(default_factory=CommitSettings)

    @property
    def bot(self) -> ForgeSettings:
        return self.forge or self.github or ForgeSettings()
