"""What an easyconfig builds from sources of its own: the package itself, an extension, or a bundle's component."""

import ast
import posixpath
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from patchbot.recipes.easybuild.templates import CONSTANTS, fill
from patchbot.recipes.easybuild.terms import Term
from patchbot.recipes.origin import PYPI


class SourceFile(Struct, frozen=True):
    term: Term
    """What spells the downloaded file's name; the extension's version where that name is the default."""
    filename: str
    download_name: str
    urls: tuple[str, ...] = ()
    repository: str | None = None
    tag: str | None = None
    """With `repository`, from `git_config`. It may be a commit."""

    @property
    def address(self) -> str:
        """What decides the file's content."""
        return self.tag or next(iter(self.urls), self.download_name)


class ListedFile(Struct, frozen=True):
    """One item of `patches`."""

    item: Term
    name_term: Term
    name: str
    level: int | None = None
    sourcepath: Term | None = None
    copied: bool = False
    alt_location: str | None = None
    options: str = ""
    after_install: bool = False


class Part(Struct, frozen=True):
    kind: Literal["package", "extension", "component"]
    name: str
    version: Term
    parameters: Mapping[str, Term]
    templates: Mapping[str, str]
    on_pypi: bool
    """Whether its easyblock looks on PyPI where there are no `source_urls`."""
    own: Term | None = None
    """The dictionary of a member's own parameters."""
    package: "Part | None" = None
    """What a member is part of."""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    def fill(self, term: Term) -> str:
        return fill(term, self.templates)

    def inherits(self, term: Term) -> bool:
        """Whether a member has the term from the defaults that it shares with others."""
        own = self.own.origin if self.own else None
        return self.kind != "package" and not (own and term.node in ast.walk(own))

    def listed(self, parameter: str) -> list[Term]:
        term = self.parameters.get(parameter)
        return term.items() if term and term.known() is not None else []

    def entries(self) -> list[ListedFile]:
        """In the order of their checksums."""
        late = self.listed("postinstallpatches") or self.listed("post_install_patches")  # A member may use either.
        return [*(self._entry(item, False) for item in self.listed("patches")), *(self._entry(i, True) for i in late)]

    def sources(self) -> list[SourceFile]:
        """EasyBuild goes by a file's name, so one that the package has fetched is not fetched again for a member."""
        fetched = {source.filename: source for source in self.package.sources()} if self.package else {}
        return [fetched.get(source.filename, source) for source in self._own_sources()]

    def _own_sources(self) -> list[SourceFile]:
        if self.kind != "extension":
            return [self._source(item) for item in self.listed("sources")]
        if "nosource" in self.parameters and self.parameters["nosource"].known():
            return []
        if term := self.parameters.get("sources") or self.parameters.get("source_tmpl"):
            return [self._source(item) for item in (term.items() if isinstance(term.value, list) else [term])]
        filename = fill(self.version, self.templates, CONSTANTS["SOURCE_TAR_GZ"])
        return [SourceFile(self.version, filename, filename, self._urls(filename, []))]

    def first_patch_slot(self) -> int:
        """Checksums go by position: sources, crates, patches."""
        return 1 if self.kind == "extension" else len(self.listed("sources")) + len(self.listed("crates"))

    def _entry(self, item: Term, after_install: bool) -> ListedFile:
        match item.known():
            case str():
                fields = {"name": item}
            case [name, second] if isinstance(second.known(), int):
                fields = {"name": name, "level": second}
            case [name, second]:
                fields = {"name": name, "sourcepath" if name.string().endswith(".patch") else "copy": second}
            case {"name": _}:
                fields = item.fields()
            case _:
                raise item.error("this is no form of a patch entry")
        given = {key: term for key, term in fields.items() if term.known() is not None}
        level = given["level"].expect(int, "a strip level") if "level" in given else None
        if level and level < 0:
            raise item.error("a strip level cannot be negative")
        return ListedFile(
            item,
            fields["name"],
            self.fill(fields["name"]),
            level,
            given.get("sourcepath"),
            "copy" in fields,
            self.fill(given["alt_location"]) if "alt_location" in given else None,
            given["opts"].string() if "opts" in given else "",
            after_install,
        )

    def _source(self, item: Term) -> SourceFile:
        fields = {"filename": item} if isinstance(item.known(), str) else item.fields()
        if "filename" not in fields:
            raise item.error("this source has no filename")
        term = fields.get("download_filename", fields["filename"])
        filename, download_name = self.fill(fields["filename"]), self.fill(term)
        if "://" in filename:
            return SourceFile(term, posixpath.basename(filename), posixpath.basename(filename), (filename,))
        if "git_config" in fields:
            git = fields["git_config"].fields()
            if not ({"url", "repo_name"} <= git.keys() and (tag := git.get("tag") or git.get("commit"))):
                raise item.error("git_config needs a url, a repo_name, and a tag or commit")
            repository = f"{self.fill(git['url']).rstrip('/')}/{self.fill(git['repo_name'])}.git"
            return SourceFile(tag, filename, filename, repository=repository, tag=self.fill(tag))
        own = fields["source_urls"].items() if "source_urls" in fields else []
        return SourceFile(term, filename, download_name, self._urls(download_name, own))

    def _urls(self, download_name: str, own: list[Term]) -> tuple[str, ...]:
        sites = [*own, *self.listed("source_urls")]
        if not sites and self.on_pypi:
            return (f"{PYPI}{self.name[:1]}/{self.name}/{download_name}",)
        # A mirror that is unknown does no harm beside one that is known.
        known = [site for site in sites if isinstance(site.value, str | tuple)] or sites
        return tuple(self._url(site, download_name) for site in known)

    def _url(self, site: Term, download_name: str) -> str:
        if isinstance(site.value, tuple):
            start, *end = map(self.fill, site.items() or [site])
            return "/".join([start, download_name, *end])
        start = self.fill(site)
        return start + download_name if start.endswith(("/", "=")) else f"{start}/{download_name}"
