"""Builds the patched new release and the patched pinned one: only the difference is the bump's fault."""

from collections.abc import Sequence

from patchbot.engine import Releases
from patchbot.errors import BadPatchError
from patchbot.report import Report, Verification
from patchbot.series import Patch
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree
from patchbot.verify.build import ACCIDENTS, Build, Builder


def verify(report: Report, entry: SeriesSettings, releases: Releases) -> Verification:
    if not entry.verify:
        return Verification("skipped", "The series has no verify command.")
    if report.pending:
        return Verification("skipped", "Some patches are unsettled.")

    old, new = report.series.build_with(), report.carried.build_with()
    trees = releases.trees({old.version, new.version})
    builder = Builder(entry.verify, entry.verify_timeout, old)
    after = builder.build(trees[new.version], new.patches)
    if after.spurious:
        return _spurious(after, new.version)
    unchanged = (old.version, old.patches) == (new.version, new.patches)
    before = after if unchanged else _baseline(builder, trees[old.version], old.patches)

    if after.passed:
        if before and not before.passed and not before.spurious:
            return Verification("fixed", f"It passes on {new.version}, and failed on {old.version}.")
        return Verification("passed", f"It passes on {new.version}.")
    if before and before.spurious:
        return _spurious(before, old.version)
    if before and not before.passed:
        again = "" if unchanged else f", as it did on {old.version}"
        return Verification("already-failing", f"It fails on {new.version}{again}.", after.excerpt)

    baseline = f"passed on {old.version}" if before else f"the patches do not apply to {old.version} for comparison"
    upstream_fails, culprit, blame = _blame(builder, trees[new.version], new.patches)
    reason = f"It fails on {new.version}, and {baseline}. {blame}"
    return Verification("regressed", reason, after.excerpt, upstream_fails, culprit)


def _spurious(build: Build, version: str) -> Verification:
    reason = f"On {version} it {ACCIDENTS[build.cause]}, even when retried, which says nothing about the patches."
    return Verification("spurious", reason, build.excerpt)


def _baseline(builder: Builder, release: Tree, patches: Sequence[Patch]) -> Build | None:
    """None where the series does not apply to its pin, as when a pending patch is only now being dropped."""
    try:
        return builder.build(release, patches)
    except BadPatchError:
        return None


def _blame(builder: Builder, release: Tree, patches: Sequence[Patch]) -> tuple[bool | None, str | None, str]:
    """Whether upstream alone fails, or else the patch at which a bisection first fails; and that as a sentence."""
    unpatched = builder.build(release, ()) if patches else Build("build")
    if unpatched.spurious:
        return None, None, f"Without patches it {ACCIDENTS[unpatched.cause]}."
    if not unpatched.passed:
        return True, None, "Unpatched upstream fails too."
    good, bad = 0, len(patches)
    while bad - good > 1:
        middle = (good + bad) // 2
        build = builder.build(release, patches[:middle])
        if build.spurious:
            return False, None, f"Unpatched upstream passes; the search for the patch {ACCIDENTS[build.cause]}."
        good, bad = (middle, bad) if build.passed else (good, middle)
    culprit = patches[bad - 1].name
    return False, culprit, f"Unpatched upstream passes; {culprit} is the first patch that breaks it."
