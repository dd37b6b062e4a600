"""Whether the checksums and the commit that someone wrote into the build are those of the release that is checked."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec import structs

from patchbot.errors import UsageError
from patchbot.project.locations import locate_all
from patchbot.project.tracking import Tracked
from patchbot.rebase import pins
from patchbot.rebase.context import Context
from patchbot.rebase.leftovers.digests import ANY_SPELLING, Digested, Digests, FoundDigest
from patchbot.rebase.leftovers.scope import Scope, texts_in
from patchbot.recipes.origin import mention, url_template
from patchbot.recipes.protocol import Identifier, Identifying, Recipe
from patchbot.recipes.text import Text
from patchbot.series import Series
from patchbot.upstream import Upstream

MISMATCH = "{}: this {} is not the one of {} as it was checked, which is {}."


def with_mismatches(tracked: Tracked, context: Context, upstream: Upstream) -> Tracked:
    """For a run that stays at the pin: a bump writes them all anew."""
    if tracked.mismatches or tracked.has_other_upstream:
        return tracked
    found = tuple(_named(tracked, context, upstream)) or tuple(_replaced(tracked, context, upstream))
    return structs.replace(tracked, mismatches=tuple(dict.fromkeys(found)))


def wrong_identifiers(
    recipe: Identifying, series: Series, before: Recipe | None, former: str, upstream: Upstream
) -> dict[Identifier, str]:
    """Each with a sentence. `before` is the recipe ahead of its move from `former`."""
    version = series.version

    def is_same_source(now: Identifier) -> bool:
        """Where patchbot has the release from another address than the build, the two must have agreed before."""
        archive = None if now.is_commit else upstream.release_download(version, verify=False)
        if now.addresses is None or (archive.url if archive else series.upstream.git) in now.addresses:
            return True
        if not isinstance(before, Identifying):
            return False
        alike = (one for one in before.identifiers() if _source(one, former) == _source(now, version))
        return any(one.fits(upstream.identifiers(former, one.kind)) for one in alike)

    return {
        one: MISMATCH.format(one.where, one.kind, version, true[0])
        for one in recipe.identifiers()
        if (true := upstream.identifiers(version, one.kind)) and not one.fits(true) and is_same_source(one)
    }


def _source(identifier: Identifier, version: str) -> list[str]:
    return [identifier.kind, *(url_template(address, version) for address in identifier.addresses or ())]


def _named(tracked: Tracked, context: Context, upstream: Upstream) -> Iterator[str]:
    """Those that the recipe or the settings point at. `pins.lagging` has a former release's, and a `commit`."""
    pin = tracked.series.version
    if isinstance(tracked.recipe, Identifying):
        yield from wrong_identifiers(tracked.recipe, tracked.series, None, pin, upstream).values()
    for place in locate_all(context.tree, tracked.entry):
        archive = upstream.release_download(pin, verify=False) if place.kind == "checksum" else None
        if archive and not _is_current_or_former(place.value.lower(), tracked, upstream):
            alike = (digest for digest in archive.digests.values() if len(digest) == len(place.value))
            yield MISMATCH.format(pins.where(place), "checksum", pin, next(alike, archive.digests["sha256"]))


def _replaced(tracked: Tracked, context: Context, upstream: Upstream) -> Iterator[str]:
    """Any other shows in the history: a line had the pinned release's, and now has another word in its place."""
    pin, scope = tracked.series.version, Scope(tracked, context)
    texts = {text.path: text for text in texts_in(context.tree, tracked.pin_files)}
    for earlier in sorted(_earlier(texts, context) - {*texts.values()}, key=structs.astuple):
        now = list(scope.lines(texts[earlier.path]))
        had, has = (Counter(code.strip() for _, code in lines) for lines in (scope.lines(earlier), now))
        for old, found in ((code, one) for code in had - has for one in _found_in(code, pin, upstream)):
            alike = re.compile(rf"{re.escape(old[: found.start])}([\w+/.-]+){re.escape(old[found.end :])}")
            for line, code in now:
                new = alike.fullmatch(code.strip()) if has[code.strip()] > had[code.strip()] else None
                if not new or mention(pin).search(new[1]) or scope.is_unrelated(earlier.path, line):
                    continue
                if not _is_current_or_former(new[1], tracked, upstream):
                    where = f"{earlier.path}, line {line.number}"
                    yield MISMATCH.format(where, found.kind, pin, old[found.start : found.end])


def _earlier(paths: Collection[str], context: Context) -> set[Text]:
    """These files as the base branch and the recent commits have them."""
    texts = set(texts_in(context.trusted, paths) if context.trusted else ())
    if paths and context.repository:
        with context.repository.past() as past:
            commits = past and past.deep_enough(lambda: past.before_changes(paths, context.recently(past)))
            texts |= {text for commit in commits or () if past for text in texts_in(past.tree(commit), paths)}
    return texts


def _is_current_or_former(value: str, tracked: Tracked, upstream: Upstream) -> bool:
    return any(_found_in(value, release, upstream) for release in (tracked.series.version, *tracked.former))


def _found_in(code: str, release: str, upstream: Upstream) -> list[FoundDigest]:
    """The release's commit and digests. Upstream is asked only for what the code may hold."""
    digests = Digests()
    for commit in upstream.identifiers(release, "commit") if re.search(r"\b[0-9a-f]{7,40}\b", code) else ():
        digests.add_commit(commit, "", release)
    with suppress(UsageError):
        if re.search(ANY_SPELLING, code) and (archive := upstream.release_download(release, verify=False)):
            digests.add(archive.digests, Digested(release, lambda: None))
    return list(digests.find(code))
