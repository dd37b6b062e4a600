"""A checksum or a commit that changes beside an unchanged version."""

import hashlib
from importlib import import_module

import pytest

from patchbot.rebase.leftovers.digests import as_base64, as_nix
from tests.cli.packaging import Repository, entry, settings
from tests.recipes import easybuild_and_pkgsrc as served
from tests.recipes.tagged import tagged
from tests.recipes.test_conformance import NAMES, Package, Release

server = pytest.fixture(served.serve_releases, name="server")
PIN = '{file: Dockerfile, pattern: "VERSION={version}"}'
WRONG = "is not the one of 1.9 as it was checked"


def verdict(project, *command):
    ran = project.run(*command or ("check", "--pinned"))
    return ran.status, WRONG in served.said(ran)


def with_other_digests(package):
    for kind in "md5", "sha256", "sha512", "blake2s":
        right, other = (Release(version, "").digest(kind) for version in ("1.9", "1.10"))
        package.write({path: package.read(path).replace(right, other) for path in package.written})
    return package


@pytest.mark.parametrize("name", [name for name in NAMES if name != "debian"])
def test_a_recipes_checksum_needs_no_history(name, tmp_path, server):
    package = Package(tmp_path / "packages", import_module(f"tests.recipes.samples.{name}"), server.url)
    before = with_other_digests(package).files()
    assert [verdict(package), verdict(package, "refresh", "--to", "1.9")] == [(1, True)] * 2
    assert package.files() == before


@pytest.mark.parametrize("committed", [False, True])
def test_behind_a_mirror_it_must_have_fitted_before(tmp_path, server, committed):
    server.pages["/mirror/1.9.tar.gz"] = served.ARCHIVES["1.9"]
    package = Package(tmp_path / "packages", import_module("tests.recipes.samples.buildroot"), server.url)
    package.write(
        served.settings("package/demo", f"    upstream: {{archive: '{server.url}/mirror/{{version}}.tar.gz'}}\n")
    )
    assert verdict(package.commit()) == (0, False)
    if with_other_digests(package) and committed:
        package.commit().write({"README": "More\n"}).commit()
    assert verdict(package) == (1, True)


def test_a_recipes_commit(tmp_path):
    address, commits = tagged(tmp_path)
    source = f"git://{address.removeprefix('file://')};protocol=file;branch=main"
    text = f'PV = "1.9"\nSRC_URI = "{source} file://a.patch"\nSRCREV = "{commits["1.9"]}"\n'
    layer = Repository(tmp_path / "layer").write(
        {"demo_git.bb": text, "files/a.patch": served.patch("src/same_file.c")}
    )
    assert verdict(layer.write(served.settings("demo_git.bb"))) == (0, False)
    assert verdict(layer.edit("demo_git.bb", commits["1.9"], commits["1.10"])) == (1, True)
    assert verdict(layer.edit("demo_git.bb", '"1.9', '"1.9+git')) == (0, False)  # The commit is now the pin.


def downloading(project, tmp_path, digest, more=""):
    upstream = f'{{archive: "{tmp_path.as_uri()}/demo-{{version}}.tar.gz"}}'
    build = {"Dockerfile": f"ARG VERSION=1.9\nARG SUM={digest}\n"}
    return project.write(build | settings(entry(version=PIN, upstream=upstream, more=more)))


def test_a_checksum_that_the_settings_name(small, archives, tmp_path):
    right, checksum = (
        hashlib.sha256(archives[0]).hexdigest(),
        '    checksum: {file: Dockerfile, pattern: "SUM={checksum}"}\n',
    )
    assert verdict(downloading(small, tmp_path, right.upper(), checksum)) == (0, False)
    assert verdict(downloading(small, tmp_path, "ab" * 32, checksum)) == (1, True)


@pytest.mark.parametrize("spell", [str.lower, as_nix, lambda digest: f"sha256-{as_base64(digest)}="])
def test_a_checksum_that_they_do_not(small, archives, tmp_path, spell):
    right, other = (spell(hashlib.sha256(archive).hexdigest()) for archive in archives)
    downloading(small, tmp_path, right).commit().edit("Dockerfile", right, other)
    assert [verdict(small), verdict(small.commit())] == [(1, True)] * 2
    assert verdict(small.edit("Dockerfile", other, right)) == (0, False)


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("ARG REF={next}", 1),
        ("ARG REF=main  # For now", 1),
        ("ARG REF={pinned:.9}", 0),
        ("ARG REF=v1.9", 0),
        ("ARG REF={pinned}\nARG REF={next}", 0),
        ("ARG OTHER_REF={next}", 0),
    ],
)
def test_a_commit_that_they_do_not(small, commits, line, status):
    small.write({"Dockerfile": f"ARG VERSION=1.9\nARG REF={commits[0]}\n"})
    small.write(settings(entry(version=PIN, upstream="{git: ../demo}"))).commit()
    small.edit("Dockerfile", f"ARG REF={commits[0]}", line.format(pinned=commits[0], next=commits[1]))
    assert verdict(small) == (status, bool(status))
    assert verdict(
        small.write(
            {"patchbot.yaml": small.read("patchbot.yaml") + "    unrelated: [{file: Dockerfile, pattern: REF}]\n"}
        )
    ) == (0, False)
