"""What all systems share: which file's checksum is written, and the signature that vouches for it."""

import hashlib

import pytest

from tests.cli.packaging import Repository
from tests.recipes import test_debian, test_easybuild, test_pkgsrc
from tests.recipes.easybuild_and_pkgsrc import (
    ARCHIVES,
    NEW,
    OLD,
    archive,
    patch,
    said,
    serve_releases,
    settings,
    sha256,
)
from tests.recipes.test_rpm_reading import spec
from tests.upstream.test_signatures import MAINTAINER, STRANGER, gpg, sign  # noqa: F401

server = pytest.fixture(serve_releases, name="server")


def easyconfig(site):
    urls = f"source_urls = ['{site}']\n" if site else ""
    lists = f"sources = [SOURCE_TAR_GZ]\npatches = ['a.patch']\nchecksums = ['{sha256(ARCHIVES['1.9'])}']\n"
    return "demo-1.9.eb", {"demo-1.9.eb": test_easybuild.HEAD + urls + lists, "a.patch": patch("fuzzy.c")}


def makefile(site):
    patches = {"patch-fuzzy.c": test_pkgsrc.PATCHES["patch-fuzzy.c"]}
    return "demo", {
        "demo/Makefile": f"DISTNAME= demo-1.9\nMASTER_SITES= {site}\n",
        "demo/distinfo": test_pkgsrc.distinfo({"demo-1.9.tar.gz": ARCHIVES["1.9"]}, patches),
        "demo/patches/patch-fuzzy.c": patches["patch-fuzzy.c"],
    }


def rpm(site, tags="", prep=""):
    source = f"{site}demo-%{{version}}.tar.gz"
    return "demo.spec", {
        "demo.spec": spec(f"{tags}Patch: a.patch", f"{prep}%autosetup -p1", version="1.9", source=source),
        "sources": f"SHA512 (demo-1.9.tar.gz) = {hashlib.sha512(ARCHIVES['1.9']).hexdigest()}\n",
        "a.patch": patch("fuzzy.c"),
    }


def signed_rpm(site, key):
    tags = f"Source1: {site}demo-%{{version}}.tar.gz.asc\nSource2: key.asc\n"
    prep = "%{gpgverify} --keyring='%{SOURCE2}' --signature='%{SOURCE1}' --data='%{SOURCE0}'\n"
    path, files = rpm(site, tags, prep)
    return path, files | {"key.asc": key}


def signed_debian(site, key):
    return "debian", {
        "debian/changelog": test_debian.entry("1.9-1"),
        "debian/watch": f"version=4\nopts=pgpsigurlmangle=s/$/.asc/ {site}demo-(.*)@ARCHIVE_EXT@\n",
        "debian/upstream/signing-key.asc": key,
        "debian/patches/series": "a.patch\n",
        "debian/patches/a.patch": patch("fuzzy.c"),
    }


def package(tmp_path, recipe, upstream=""):
    path, files = recipe
    return Repository(tmp_path / "repo").write(files | settings(path, f"    upstream: {{{upstream}}}\n"))


def has_checksum_of(repository, content):
    written = b"".join(repository.files().values()).decode()
    return any(hashlib.new(name, content).hexdigest() in written for name in ("sha256", "sha512"))


def folders(repository):
    releases = {"1.9": OLD, "1.10": NEW}
    return repository.write({f"up/{v}/{path}": text for v, files in releases.items() for path, text in files.items()})


@pytest.mark.parametrize("recipe", [easyconfig, makefile, rpm])
class TestWhereASettingNamesTheUpstream:
    def test_a_namesake_of_the_recipes_file_is_not_hashed_in_its_place(self, tmp_path, server, recipe):
        for version, files in (("1.9", OLD), ("1.10", NEW)):
            server.pages[f"/other/demo-{version}.tar.gz"] = archive(version, files | {"configure": ""})
        repository = package(
            tmp_path, recipe(f"{server.url}/"), f"archive: '{server.url}/other/demo-{{version}}.tar.gz'"
        )
        assert repository.run("refresh", "--to", "1.10").status == 0
        assert has_checksum_of(repository, ARCHIVES["1.10"])

    @pytest.mark.parametrize("has_address", [True, False])
    def test_a_mirror_is_known_by_the_pinned_checksum(self, tmp_path, server, recipe, has_address):
        server.pages |= {f"/mirror/{version}.tgz": content for version, content in ARCHIVES.items()}
        site = f"{server.url}/gone/" if has_address else ""
        repository = package(tmp_path, recipe(site), f"archive: '{server.url}/mirror/{{version}}.tgz'")
        assert repository.run("refresh", "--to", "1.10").status == 0
        assert has_checksum_of(repository, ARCHIVES["1.10"])

    def test_without_archives_the_recipes_own_file_is_hashed(self, tmp_path, server, recipe):
        repository = folders(package(tmp_path, recipe(f"{server.url}/"), "directory: 'up/{version}'"))
        assert "demo-1.10.tar.gz was not verified" in said(repository.run("refresh"))
        assert has_checksum_of(repository, ARCHIVES["1.10"])


def test_a_spec_with_a_dead_address_leaves_its_source_to_a_person(tmp_path, server):
    repository = folders(package(tmp_path, rpm(f"{server.url}/gone/"), "directory: 'up/{version}'"))
    assert "sources, line 1: put the checksum of demo-1.10.tar.gz there" in said(repository.run("refresh"))
    assert "Version: 1.10" in repository.read("demo.spec")


def test_a_tarball_that_is_made_by_hand_does_not_get_upstreams_checksum(tmp_path, server):
    repository = package(tmp_path, rpm(""), f"archive: '{server.url}/demo-{{version}}.tar.gz'")
    repository.write({"sources": f"SHA512 (demo-1.9.tar.gz) = {hashlib.sha512(b'repacked').hexdigest()}\n"})
    assert "put the checksum of demo-1.10.tar.gz" in said(repository.run("refresh", "--to", "1.10"))
    assert not has_checksum_of(repository, ARCHIVES["1.10"])


@pytest.mark.parametrize("recipe", [signed_rpm, signed_debian])
@pytest.mark.parametrize("repeats_archive", [False, True])
def test_a_release_must_be_signed_by_the_recipes_key(tmp_path, server, gpg, recipe, repeats_archive):  # noqa: F811
    upstream = f"archive: '{server.url}/demo-{{version}}.tar.gz'" if repeats_archive else ""
    repository = package(tmp_path, recipe(f"{server.url}/", gpg("--armor", "--export", MAINTAINER)), upstream)
    before = repository.files()
    for signature, complaint in [
        (sign(gpg, "--armor", data=ARCHIVES["1.10"], user=STRANGER), "which is not in"),
        (sign(gpg, "--armor", data=ARCHIVES["1.9"]), "is not a good signature"),
    ]:
        server.pages["/demo-1.10.tar.gz.asc"] = signature
        assert complaint in said(repository.run("refresh", "--to", "1.10"))
        assert repository.files() == before
    server.pages["/demo-1.10.tar.gz.asc"] = sign(gpg, "--armor", data=ARCHIVES["1.10"])
    ran = repository.run("refresh", "--to", "1.10")
    assert (ran.status, "not verified" in said(ran)) == (0, False)
    assert repository.files() != before
