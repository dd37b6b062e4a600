"""Bumps of pkgsrc packages, through the command line."""

import gzip
import hashlib
import subprocess

import pytest

from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import (
    ARCHIVES,
    NEW,
    OLD,
    SAVED_AS,
    archive,
    patch,
    said,
    serve_releases,
    settings,
)
from tests.tools import require_program
from tests.upstream import sources

MAKEFILE = """\
# $NetBSD: Makefile,v 1.9 2024/01/01 00:00:00 packager Exp $

DISTNAME=	demo-1.9
PKGREVISION=	2
CATEGORIES=	devel
MASTER_SITES=	SITE/ \\
		SITE/mirror/

COMMENT=	Démo

.include "../../mk/bsd.pkg.mk"
"""


def pkgsrc_patch(path, inside=""):
    hunks = patch(path).split("\n", 2)[2]
    names = f"--- {inside}{path}.orig\t2024-01-01 00:00:00.000000000 +0000\n+++ {inside}{path}\n"
    return f"$NetBSD: patch,v 1.1 2024/01/01 00:00:00 packager Exp $\n\nWhy it is needed.\n\n{names}{hunks}"


PATCHES = {
    "patch-fuzzy.c": pkgsrc_patch("fuzzy.c"),
    "patch-src_same__file.c": pkgsrc_patch("src/same_file.c"),
    "patch-taken.c": pkgsrc_patch("taken.c"),
}


def distinfo(distfiles, patches):
    """As `make distinfo` writes it."""
    lines = ["$NetBSD$", ""]
    for name, content in distfiles.items():
        lines.append(f"BLAKE2s ({name}) = {hashlib.blake2s(content).hexdigest()}")
        lines.append(f"SHA512 ({name}) = {hashlib.sha512(content).hexdigest()}")
        lines.append(f"Size ({name}) = {len(content)} bytes")
    for name, content in sorted(patches.items()):
        command = r"sed '/\$NetBSD/d' | sha1sum"
        digest = subprocess.run(command, shell=True, input=content, capture_output=True, text=True, check=True)
        lines.append(f"SHA1 ({name}) = {digest.stdout.split()[0]}")
    return "\n".join(lines) + "\n"


server = pytest.fixture(serve_releases, name="server")


@pytest.fixture
def package(tmp_path, server):
    def make(makefile=MAKEFILE, distfiles=None, patches=PATCHES, more="", save=str.encode):
        files = {
            "demo/Makefile": save(makefile.replace("SITE/", f"{server.url}/")),
            "demo/distinfo": save(distinfo(distfiles or {"demo-1.9.tar.gz": ARCHIVES["1.9"]}, patches)),
            **{f"demo/patches/{name}": content for name, content in patches.items()},
        }
        return Repository(tmp_path / "wip").write(files | settings("demo", more.replace("SITE/", f"{server.url}/")))

    return make


def bumped(repository, status=0):
    ran = repository.run("refresh", "--to", "1.10")
    assert ran.status == status, said(ran)
    return said(ran)


def patches_of(repository):
    return {path.name: path.read_text() for path in sorted((repository / "demo/patches").iterdir())}


def build(repository, files, folder):
    """Applies the patches as pkgsrc does, and counts our change in each file."""
    Repository(folder).write(files)
    for content in patches_of(repository).values():
        command = [require_program("patch"), "-F0", "-d", folder, "--forward", "--quiet", "-E", "-p0"]
        subprocess.run(command, input=content, text=True, check=True)
    return [(folder / path).read_text().count("_8 = ours") for path in files]


def test_pkgsrcs_commands_accept_a_bump_that_refreshes_one_patch_and_drops_another(package, tmp_path):
    repository = package()
    makefile = repository.read("demo/Makefile")
    assert "PLIST" in bumped(repository)
    patches = patches_of(repository)
    assert list(patches) == ["patch-fuzzy.c", "patch-src_same__file.c"]
    assert patches["patch-fuzzy.c"].partition("@@")[0] == PATCHES["patch-fuzzy.c"].partition("@@")[0]
    assert repository.read("demo/Makefile") == makefile.replace("demo-1.9\nPKGREVISION=\t2", "demo-1.10")
    assert repository.read("demo/distinfo") == distinfo({"demo-1.10.tar.gz": ARCHIVES["1.10"]}, patches)
    assert build(repository, NEW, tmp_path / "work") == [1, 1, 1]
    after = repository.files()
    bumped(repository)
    assert repository.files() == after


def test_a_patch_with_only_an_offset_is_left_alone(package, server):
    server.pages["/demo-1.10.tar.gz"] = archive("1.10", {path: "\n\n" + content for path, content in OLD.items()})
    repository = package()
    bumped(repository)
    assert patches_of(repository) == PATCHES


def test_a_patch_is_renamed_with_its_target(package, server, tmp_path):
    moved = {path.replace("src/same_file", "a_lib/same"): content for path, content in NEW.items()}
    server.pages["/demo-1.10.tar.gz"] = release = archive("1.10", moved)
    repository = package()
    bumped(repository)
    assert list(patches_of(repository)) == ["patch-a__lib_same.c", "patch-fuzzy.c"]
    assert repository.read("demo/distinfo") == distinfo({"demo-1.10.tar.gz": release}, patches_of(repository))
    assert build(repository, moved, tmp_path / "work") == [1, 1, 1]


@pytest.mark.parametrize("way", SAVED_AS)
def test_files_keep_the_way_in_which_they_were_saved(package, way):
    repository = package()
    bumped(repository)
    makefile, checksums = repository.read("demo/Makefile"), repository.read("demo/distinfo")
    bumped(package(save=SAVED_AS[way]))
    assert (repository / "demo/Makefile").read_bytes() == SAVED_AS[way](makefile)
    assert repository.read("demo/distinfo").lstrip("\ufeff").split() == checksums.split()


def test_the_build_unpacks_no_patch(package):
    repository = package().write({"demo/patches/patch-taken.c": gzip.compress(PATCHES["patch-taken.c"].encode())})
    assert repository.run("check", "--to", "1.10", "--json").statuses["patch-taken.c"] == "broken"


def test_a_conflict_stays_pending(package, server):
    server.pages["/demo-1.10.tar.gz"] = archive(
        "1.10", NEW | {"taken.c": OLD["taken.c"].replace("taken_8 = default_8\n", "rewrite(everything);\n")}
    )
    repository = package()
    bumped(repository, status=1)
    assert repository.run("check", "--to", "1.10", "--json").statuses["patch-taken.c"] in ("conflict", "superseded")


def test_a_drop_at_the_pinned_version_keeps_the_revision(package):
    repository = package()
    makefile = repository.read("demo/Makefile")
    assert "Raise PKGREVISION" in said(repository.run("refresh", "--to", "1.9", "--drop", "patch-taken.c"))
    assert repository.read("demo/Makefile") == makefile
    assert repository.read("demo/distinfo") == distinfo({"demo-1.9.tar.gz": ARCHIVES["1.9"]}, patches_of(repository))


def test_every_distfile_that_moves_is_hashed_and_the_others_follow_their_folder(package, server):
    server.pages["/mirror/doc-1.10.txt"] = b"new"
    lines = "DIST_SUBDIR= ${PKGNAME_NOREV}\nDISTFILES= ${DEFAULT_DISTFILES} fixed.txt\n"
    lines += ".if ${PKG_OPTIONS:Mdoc}\nDISTFILES+= doc-${PKGVERSION_NOREV}.txt\n.endif\n"

    def distfiles(version, doc):
        files = {f"demo-{version}.tar.gz": ARCHIVES[version], f"doc-{version}.txt": doc, "fixed.txt": b"fixed"}
        return {f"demo-{version}/{name}": content for name, content in files.items()}

    repository = package(lines + MAKEFILE, distfiles("1.9", b"old"))
    bumped(repository)
    assert repository.read("demo/distinfo") == distinfo(distfiles("1.10", b"new"), patches_of(repository))


def test_a_distfile_that_is_named_after_the_release_moves_though_it_spells_the_version_out(package, server):
    server.pages["/mirror/demo_1.10-docs.txt"] = b"new"

    def distfiles(version, docs):
        return {f"demo-{version}.tar.gz": ARCHIVES[version], f"demo_{version}-docs.txt": docs}

    repository = package("DISTFILES= ${DEFAULT_DISTFILES} demo_1.9-docs.txt\n" + MAKEFILE, distfiles("1.9", b"old"))
    bumped(repository)
    assert repository.read("demo/distinfo") == distinfo(distfiles("1.10", b"new"), patches_of(repository))


def test_a_version_in_a_common_makefile_moves_there(package):
    makefile = '.include "../../wip/common/Makefile.common"\n' + MAKEFILE.replace("demo-1.9", "demo-${VERSION}")
    repository = package(makefile).write({"common/Makefile.common": "VERSION= 1.9 # after 1.9\nOTHER= 1.9\n"})
    assert "Other packages that include common/Makefile.common" in bumped(repository)
    assert repository.read("common/Makefile.common") == "VERSION= 1.10 # after 1.9\nOTHER= 1.9\n"


def test_submodules_move_with_the_release_and_are_patched(package, server, tmp_path):
    inner, outer = (sources.Repository(tmp_path / "account" / f"{name}.git") for name in ("inner", "demo"))
    commits = {}
    for version, files in (("1.9", OLD), ("1.10", NEW)):
        commits[version] = inner.commit({path: content.encode() for path, content in files.items()})
        module = {"third_party/inner": (f"{server.url}/account/inner.git", commits[version])}
        outer.commit({"README": version.encode()}, tag=f"v{version}", submodules=module)
    server.pages["/account/demo/archive/v1.10.tar.gz"] = b"outer 1.10"
    server.pages[f"/account/inner/archive/{commits['1.10']}.tar.gz"] = b"inner 1.10"

    def makefile(version):
        return (
            f"DISTNAME= demo-{version}\nMASTER_SITES= ${{MASTER_SITE_GITHUB:=account/}}\n"
            f"GITHUB_TAG= v${{PKGVERSION_NOREV}}\nGITHUB_SUBMODULES+= account inner \\\n\t{commits[version]} "
            "third_party/inner\n"
        )

    def distfiles(version):
        names = {"outer": f"demo-{version}.tar.gz", "inner": f"account-inner-{commits[version]}.tar.gz"}
        return {name: f"{part} {version}".encode() for part, name in names.items()}

    patches = {f"patch-{path}": pkgsrc_patch(path, "third_party/inner/") for path in ("fuzzy.c", "taken.c")}
    repository = package(makefile("1.9"), distfiles("1.9"), patches, "    variables: {MASTER_SITE_GITHUB: 'SITE/'}\n")
    ran = repository.run("refresh", "--json")
    assert ran.statuses == {"patch-fuzzy.c": "fuzz", "patch-taken.c": "upstreamed"}, ran
    assert repository.read("demo/Makefile") == makefile("1.10")
    assert repository.read("demo/distinfo") == distinfo(distfiles("1.10"), patches_of(repository))


def test_init_finds_the_package_and_not_its_patches_as_a_folder(package):
    repository = package()
    (repository / "patchbot.yaml").unlink()
    repository.run("init")
    assert repository.read("patchbot.yaml").count("path:") == 1
    assert len(repository.run("check", "--to", "1.10", "--json").statuses) == 3


@pytest.mark.parametrize(
    ("makefile", "distfile", "reason"),
    [
        (MAKEFILE + "PKGNAME= demo-19\n", "demo-1.9.tar.gz", "line 12: the name does not follow the version"),
        (MAKEFILE + "DISTFILES= demo.tar.gz\n", "demo.tar.gz", "the build would fetch the old release"),
        (MAKEFILE + "EXTRACT_SUFX= .zip\n", "demo-1.9.tar.gz", "distinfo does not list demo-1.9.zip"),
        (MAKEFILE + "DISTFILES= ${DEFAULT_DISTFILES} ${X}\n", "doc-1.9.txt", "doc-1.9.txt seems to go by the version"),
    ],
    ids=range(4),
)
def test_a_bump_that_cannot_be_made_right_is_refused(package, makefile, distfile, reason):
    more = "    version: '1.9'\n    upstream: {archive: 'SITE/demo-{version}.tar.gz'}\n"
    repository = package(makefile, {"demo-1.9.tar.gz": b"", distfile: b""}, more=more)
    before = repository.files()
    assert reason in bumped(repository, status=2)
    assert repository.files() == before
