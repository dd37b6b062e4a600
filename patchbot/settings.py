"""The shape of patchbot.yaml. `project.config` loads it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

SETTINGS_FILE = "patchbot.yaml"


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class UpstreamSettings(Section, frozen=True):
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
    """The address of the PyPI, crate or npm index."""
    signature: str | None = None
    """A template for the URL of the archive's detached OpenPGP signature."""
    key: str | None = None
    """The file, in this repository, with the keys that may sign releases."""


class Location(Section, frozen=True):
    """A value inside another file: the first group of `pattern`, or what stands for its placeholder."""

    file: str
    pattern: str


class ReleaseSettings(Section, frozen=True):
    """Which releases a series moves to by default."""

    range: str | None = None
    ignore: tuple[str, ...] = ()


class PatchSettings(Section, frozen=True):
    keep: bool = False
    """Never advise dropping this patch."""


class SeriesSettings(Section, frozen=True):
    """One entry. Where `path` is a glob, or the recipe has parts with their own sources, it yields many series."""

    name: str
    path: str
    version: str | Location | None = None
    checksum: Location | None = None
    upstream: UpstreamSettings | None = None
    releases: ReleaseSettings = field(default_factory=ReleaseSettings)
    strip: Annotated[int, Meta(ge=0)] | None = None
    variables: dict[str, str] = {}
    """Values for the macros and variables that the recipe cannot tell without being run."""
    patches: dict[str, PatchSettings] = {}
    verify: str | None = None
    verify_timeout: Annotated[int, Meta(gt=0)] = 3600
    """In seconds, for each run of `verify`."""
    merge: Literal["pr", "auto", "push"] | None = None
    """Overrides `forge.merge`."""


class ForgeSettings(Section, frozen=True):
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


class CommitSettings(Section, frozen=True):
    author: str | None = None
    """As `Name <address>`; the token's own account by default."""
    signoff: bool | None = None
    """By default, as is the packaging system's custom."""


class Settings(Section, frozen=True):
    series: tuple[SeriesSettings, ...]
    forge: ForgeSettings | None = None
    github: ForgeSettings | None = None
    """Another name for `forge`."""
    commits: CommitSettings = field(default_factory=CommitSettings)

    @property
    def bot(self) -> ForgeSettings:
        return self.forge or self.github or ForgeSettings()
