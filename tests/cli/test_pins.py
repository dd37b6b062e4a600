"""Versions and checksums that live in the build's own files."""

import hashlib
import shutil

import pytest
import yaml

from tests.cli.packaging import NEW, OLD, Repository, entry, settings


def pinned_in(small, content, pattern):
    return small.write({"build": content} | settings(entry(version=f"{{file: build, pattern: '{pattern}'}}")))


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        ("FROM debian:12\nARG VERSION=1.9\n", "ARG VERSION={version}"),
        ("GO_VERSION=1.22\nVERSION=1.9\n", "VERSION={version}"),
        ("\ufeffV  :=  1.9 \r\nX = 2\r\n", r"^V\s*:=\s*(\S+)$"),
        ("ARG DEMO_V=1.9\nFROM build\nARG DEMO_V=1.9", "ARG DEMO_V={version}"),
        ("get demo/1.9/demo-1.9.tar.gz\n", "demo/{version}/demo-{version}.tar.gz"),
        ("GO_V = 1.22\nV\t= 1.9\n", r"V\s*=\s*{version}"),
        ("ENV V=1.9\n", r"(ARG|ENV) V=([\d.]+)"),
        ("py3 V=1.9\n", r"(py3) V=(?P<version>\S+)"),
        ("V=1.9\n", r"V=(?<currentValue>\S+)"),
        ("V=1.9\n", r"(?<=V=)[\d.]+"),
        ('set(V "1.9")\n', 'set(V "{version}")'),
    ],
)
def test_the_version_moves_where_the_build_has_it(small, content, pattern):
    assert pinned_in(small, content, pattern).run("refresh").status == 0
    assert small.read("build") == content.replace("1.9", "1.10")


@pytest.mark.parametrize(
    ("content", "pattern", "message"),
    [
        ("A=1.9\n", "B={version}", "build has no version that matches `B={version}`"),
        ("A_V=1.9\nB_V=1.9\n", "V=(.*)", "matches on lines 1, 2"),
        ("V=$OTHER\n", "V=(.*)", "build, line 1: `$OTHER` is no version"),
        ("V=1.9\nFROM other\nV=1.9\n", "V={version}", "lines 1, 3, which may belong to different projects"),
        ("V=1.9\n", r"V=(\d\.\d)", "would not find all of 1.10"),
        ("V=1.9\n", "V=.*", "needs {version}, or a group"),
        ("V=1.9\n", "V=(", "is no regular expression"),
    ],
)
def test_nothing_is_dropped_unless_the_version_can_move(small, content, pattern, message):
    before = pinned_in(small, content, pattern).files()
    ran = small.run("refresh")
    assert (ran.status, small.files()) == (2, before)
    assert message in ran.err


@pytest.fixture
def tagged(small, tmp_path):
    """The same releases as the tags of a repository beside the project."""
    upstream = Repository(tmp_path / "upstream")
    for version, content in (("1.9", OLD), ("1.10", NEW)):
        upstream.write({"f.txt": content}).commit().git("tag", f"v{version}")
    return upstream


@pytest.mark.parametrize(
    ("pin", "tag", "to", "written"),
    [("1.9", "", "v1.10", "1.10"), ("1.9", "v{version}", "v1.10", "1.10"), ("v1.9", "", "1.10", "v1.10")],
)
def test_a_release_is_written_as_the_pin_is(small, tagged, pin, tag, to, written):
    small.write(settings(entry(version=pin, upstream=f"{{git: ../upstream, tag: '{tag}'}}")))
    assert small.run("refresh", "--to", to, folder="patches").status == 0
    assert yaml.safe_load(small.read("patchbot.yaml"))["series"][0]["version"] == written


@pytest.mark.parametrize("to_a_commit", [False, True])
def test_a_pinned_commit_moves_on(small, tagged, to_a_commit):
    old, new = tagged.git("rev-parse", "v1.9", "v1.10").split()
    to = new if to_a_commit else "1.10"
    small.write(settings(entry(version=f'"{old}"', upstream="{git: ../upstream}")))
    assert small.run("refresh", "--to", to).status == 0
    assert f'version: "{to}"' in small.read("patchbot.yaml")


def test_another_mention_of_the_old_version_is_pointed_out(small):
    ran = pinned_in(small, "V=1.9\necho at 1.9\nneeds 1.9.5 or 11.9\n", "V={version}").run("refresh", "--json")
    assert ran.series[0]["todo"] == ["build still mentions 1.9 on line 2."]


@pytest.fixture
def dockerfile(small, tmp_path):
    """The Dockerfile for each release, whose archive is on disk."""

    def text(version):
        archive = tmp_path / f"demo-{version}.tar.gz"
        shutil.make_archive(tmp_path / f"demo-{version}", "gztar", small / "up", version)
        return (
            f"FROM debian@sha256:{'0' * 64}\nARG GO_VERSION=1.22.1\nARG DEMO_VERSION={version}\n"
            f"ARG DEMO_SHA256={hashlib.sha256(archive.read_bytes()).hexdigest()}\n"
            f"RUN curl -O {tmp_path.as_uri()}/demo-${{DEMO_VERSION}}.tar.gz\nCOPY patches /patches\n"
        )

    (small / "patchbot.yaml").unlink()
    texts = {version: text(version) for version in ("1.9", "1.10")}
    shutil.rmtree(small / "up")
    small.write({"Dockerfile": texts["1.9"]})
    return texts


def test_from_init_to_a_dockerfile_with_the_new_version_and_checksum(small, dockerfile):
    assert small.run("init").status == 0
    ran = small.run("refresh", "--to", "1.10", "--json")
    assert (ran.status, ran.series[0]["name"], small.read("Dockerfile")) == (0, "demo", dockerfile["1.10"])
    (todo,) = ran.series[0]["todo"]
    assert todo.startswith("demo-1.10.tar.gz was not verified")


def test_a_checksum_of_something_else_is_not_overwritten(small, dockerfile):
    small.run("init")
    small.write({"Dockerfile": dockerfile["1.10"].replace("VERSION=1.10", "VERSION=1.9")})
    ran = small.run("refresh", "--to", "1.10")
    assert ran.status == 2
    assert "The checksum in Dockerfile is not that of demo-1.9.tar.gz" in ran.err
