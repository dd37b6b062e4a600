"""Whether the checksums and the commit that someone wrote into a recipe are those of the release that is checked."""

from patchbot.recipes.origin import url_template
from patchbot.recipes.protocol import Identifier, Recipe, Resumable
from patchbot.series import Series
from patchbot.upstream import Upstream


def wrong_identifiers(
    recipe: Resumable, series: Series, before: Recipe | None, former: str, upstream: Upstream
) -> dict[Identifier, str]:
    """Each with a sentence. `before` is the recipe ahead of its move from `former`."""
    version = series.version

    def is_same_source(now: Identifier) -> bool:
        """Where patchbot has the release from another address than the build, the two must have agreed before."""
        archive = None if now.is_commit else upstream.release_download(version, verify=False)
        if (archive.url if archive else series.upstream.git) in now.addresses:
            return True
        if not isinstance(before, Resumable):
            return False
        alike = (one for one in before.identifiers() if _source(one, former) == _source(now, version))
        return any(one.fits(upstream.identifiers(former, one.kind)) for one in alike)

    return {
        one: f"{one.where}: this {one.kind} is not the one of {version} as it was checked, which is {true[0]}."
        for one in recipe.identifiers()
        if (true := upstream.identifiers(version, one.kind)) and not one.fits(true) and is_same_source(one)
    }


def _source(identifier: Identifier, version: str) -> list[str]:
    return [identifier.kind, *(url_template(address, version) for address in identifier.addresses)]
