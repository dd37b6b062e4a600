"""Upstream tarballs, and bumps made without the engine, for the tests of RPM and Debian."""

import hashlib
import io
import tarfile
from datetime import UTC, datetime

from patchbot.download import Download
from patchbot.recipes import read_recipes
from patchbot.recipes.protocol import Author, Bump
from patchbot.report import Failure, PatchReport, Status
from patchbot.settings import SeriesSettings
from patchbot.templates import expand
from patchbot.upstream import folder_tree

PACKAGER = Author("Packager", "packager@example.org")
DATE = datetime(2030, 3, 5, 12, 30, tzinfo=UTC)


def tarball(path, top, files):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


def read(repository, path, **settings):
    [recipe] = read_recipes(folder_tree(repository.root), SeriesSettings(name="demo", path=path, **settings))
    return recipe


def reason(recipe):
    assert isinstance(recipe, Failure), recipe.series
    return recipe.message


class Addresses:
    """Downloads whose content is their own address."""

    def __init__(self, archive):
        self.archive = archive

    def release_download(self, version):
        return self.archive and self.download(expand(self.archive, version))

    def download(self, url):
        digests = {name: hashlib.new(name, url.encode()).hexdigest() for name in ("md5", "sha256", "sha512")}
        return Download(url, url.rpartition("/")[2], len(url), digests)


def bump(recipe, version=None, drop=()):
    dropped = tuple(PatchReport(patch, Status.UPSTREAMED, "") for patch in recipe.series.patches if patch.name in drop)
    assert {report.patch.name for report in dropped} == set(drop)
    downloads = Addresses(recipe.series.upstream.archive)
    return recipe.rewrite(Bump(version or recipe.series.version, (), dropped, downloads, PACKAGER, DATE))


def as_people_save_it(text):
    lines = text.splitlines()
    return {
        "BOM": "\ufeff" + text,
        "CRLF": text.replace("\n", "\r\n"),
        "no final newline": text.rstrip("\n"),
        "blank lines": f"\n\n{text}\n\n",
        "trailing spaces": "".join(f"{line}{'' if line.endswith(chr(92)) else '  '}\n" for line in lines),
    }
