"""The very file that a build will download, which is the only one whose checksum may be written."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct, structs

from patchbot import lazy
from patchbot.download import Download
from patchbot.errors import PatchbotError
from patchbot.recipes.origin import index_upstream
from patchbot.recipes.protocol import Bump
from patchbot.series import Series
from patchbot.settings import UpstreamSettings

DIGEST = lazy.regex(r"[0-9a-f]{32,}")


class Wanted(Struct, frozen=True):
    """A source, as the bumped recipe names it."""

    urls: Sequence[str]
    """Its mirrors."""
    filename: str
    version: str
    """Of the project that it is a release of."""

    @property
    def index(self) -> UpstreamSettings | None:
        return index_upstream(self.urls[0]) if self.urls else None

    def is_respelt(self, download: Download) -> bool:
        """As an sdist is when its project starts to normalise its name."""
        names = (name.rpartition("/")[2] for name in (self.filename, *self.urls))
        return bool(self.index and self.index.pypi) and download.filename not in names


def fetch_release(series: Series, bump: Bump, wanted: Wanted, old_checksum: str) -> Download | None:
    """The main source. `old_checksum` is any text that holds the recipe's digests of the pinned release."""
    release = bump.downloads.release_download(bump.version)
    if release is None or wanted.filename.endswith(".whl"):
        return fetch(bump, wanted)
    index, upstream = wanted.index, series.upstream
    if release.url in wanted.urls or (index and (index.pypi, index.crate) == (upstream.pypi, upstream.crate)):
        return release
    # A setting names the archive. It is a mirror's if the recipe's checksum fits it; a name alone proves less.
    if recorded := DIGEST.findall(old_checksum.lower()):
        pinned = bump.downloads.release_download(series.version)
        is_mirror = pinned is not None and not set(recorded).isdisjoint(pinned.digests.values())
    else:
        is_mirror = release.filename == wanted.filename
    return structs.replace(release, filename=wanted.filename) if is_mirror else fetch(bump, wanted)


def fetch(bump: Bump, wanted: Wanted) -> Download | None:
    """None where it has no address, or only an index's and is no sdist."""
    if (index := wanted.index) and index.pypi and not wanted.filename.endswith(".whl"):
        return bump.downloads.sdist_download(index.pypi, wanted.version)
    if not wanted.urls or "://" not in wanted.urls[-1]:
        return None
    *mirrors, last = wanted.urls
    for url in mirrors:
        with suppress(PatchbotError):
            return bump.downloads.download(url)
    return bump.downloads.download(last)
