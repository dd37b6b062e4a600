"""Tries patches on the release that a candidate pins."""

from collections.abc import Sequence

from msgspec import Struct, structs

from patchbot.engine import carry
from patchbot.errors import PatchbotError
from patchbot.project.discovery.candidates import Candidate
from patchbot.report import Status
from patchbot.series import Patch, Series
from patchbot.tree import Tree
from patchbot.upstream import Access, Upstream, open_upstream

STRIPS = (1, 0, 2, 3, 4)


class Fit(Struct, frozen=True):
    names: frozenset[str] = frozenset()
    """Of the patches that apply."""
    strip: int = 1
    problem: str | None = None
    """Why they could not be tried."""


class Trials:
    def __init__(self, tree: Tree, access: Access | None) -> None:
        self._tree, self._access = tree, access
        self._opened: dict[Candidate, Upstream] = {}
        self._problems: dict[Candidate, str] = {}

    def upstream(self, candidate: Candidate) -> Upstream | None:
        """None where it is unknown, or has failed."""
        if self._access is None or candidate.upstream is None or candidate in self._problems:
            return None
        if candidate not in self._opened:
            settings = structs.replace(candidate.upstream, find_history=False)
            self._opened[candidate] = open_upstream(settings, self._tree, self._access)
        return self._opened[candidate]

    def fit(self, candidate: Candidate, patches: Sequence[Patch]) -> Fit:
        """At the first strip level at which any patch finds a file to change."""
        try:
            if candidate.upstream and (upstream := self.upstream(candidate)):
                series = Series("trial", candidate.value, candidate.upstream, tuple(patches))
                return next(filter(None, (_fit(series, upstream, strip) for strip in STRIPS)), Fit())
        except PatchbotError as error:
            self._problems[candidate] = str(error)
        return Fit(problem=self._problems.get(candidate, "its upstream was not asked"))


def _fit(series: Series, upstream: Upstream, strip: int) -> Fit | None:
    # A `series` file may give a patch a level of its own.
    patches = tuple(structs.replace(patch, strip=strip) if patch.strip == 1 else patch for patch in series.patches)
    reports = carry(structs.replace(series, patches=patches), series.version, upstream).patches
    applying = [report for report in reports if report.status is not Status.BROKEN]
    # A patch that only adds files applies to anything, so it is no sign.
    if not upstream.trees([series.version])[series.version].read(path for one in applying for path in one.targets):
        return None
    return Fit(frozenset(report.patch.name for report in applying), strip)
