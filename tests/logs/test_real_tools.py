"""Logs that the real tools write for one small release and its patches."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from patchbot.logs import read_log
from tests.tools import require_program

HUNKS = {
    "clean.patch": "@@ -1,3 +1,3 @@\n line 1\n-line 2\n+two\n line 3\n",
    "décalé.patch": "@@ -5,3 +5,3 @@\n line 10\n-line 11\n+eleven\n line 12\n",
    "offset.patch": "@@ -5,3 +5,3 @@\n line 10\n-line 11\n+eleven\n line 12\n",
    "fuzz.patch": "@@ -20,3 +20,3 @@\n changed\n-line 21\n+twenty-one\n line 22\n",
    "taken.patch": "@@ -30,3 +30,3 @@\n line 30\n-bug\n+line 31\n line 32\n",
    "conflict.patch": "@@ -40,3 +40,3 @@\n line 40\n-old\n+new\n line 42\n",
    "damaged.patch": "@@ -1,3 +1,3 @@\nno sign\n",
}


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "demo-1.0").mkdir()
    (tmp_path / "demo-1.0/a.txt").write_text("".join(f"line {number}\n" for number in range(1, 60)))
    shutil.make_archive(tmp_path / "demo-1.0", "gztar", tmp_path, "demo-1.0")
    for name, hunk in HUNKS.items():
        (tmp_path / name).write_text(f"--- a/a.txt\n+++ b/a.txt\n{hunk}")
    (tmp_path / "gone.patch").write_text("--- a/gone.txt\n+++ b/gone.txt\n@@ -1 +1 @@\n-old\n+new\n")
    return tmp_path


def output_of(program, *arguments, cwd, **variables):
    return subprocess.run(
        [require_program(program), *arguments],
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C.UTF-8", **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout


def findings(text):
    log = read_log([text])
    return log.cause, {report.patch.name: report.status for report in log.patches}


def write_series(sources, folder, names):
    folder.mkdir(parents=True)
    (folder / "series").write_text("".join(f"{name}\n" for name in names))
    for name in names:
        if (sources / name).exists():
            shutil.copy(sources / name, folder)


def quilt_log(sources, *names):
    write_series(sources, sources / "demo-1.0/patches", names)
    return output_of("quilt", "--quiltrc", "-", "push", "-a", cwd=sources / "demo-1.0")


def rpm_log(sources, prep, *names, build="true"):
    declared = "".join(f"Patch{number}: {name}\n" for number, name in enumerate(names))
    (sources / "demo.spec").write_text(
        "Name: demo\nVersion: 1.0\nRelease: 1\nSummary: Demo\nLicense: MIT\nSource: demo-1.0.tar.gz\n"
        f"{declared}%description\nDemo\n%prep\n{prep}\n%build\n{build}\n"
    )
    defines = [f"--define=_topdir {sources}/rpm", f"--define=_sourcedir {sources}"]
    return output_of("rpmbuild", "-bc", *defines, "demo.spec", cwd=sources)


def test_quilt_gives_each_hunks_drift(sources):
    log = read_log([quilt_log(sources, "clean.patch", "offset.patch", "fuzz.patch")])

    assert log.cause == "none"
    assert [(report.status, [(h.file, h.line, h.offset, h.fuzz) for h in report.hunks]) for report in log.patches] == [
        ("clean", []),
        ("offset", [("a.txt", 10, 5, 0)]),
        ("fuzz", [("a.txt", 20, 0, 1)]),
    ]


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("taken.patch", "upstreamed"),
        ("conflict.patch", "conflict"),
        ("gone.patch", "conflict"),
        ("damaged.patch", "broken"),
        ("missing.patch", "broken"),
    ],
)
def test_quilt_failures(sources, name, status):
    assert findings(quilt_log(sources, "clean.patch", name)) == ("patch", {"clean.patch": "clean", name: status})


@pytest.mark.parametrize(
    ("name", "status"), [("taken.patch", "upstreamed"), ("fuzz.patch", "conflict"), ("gone.patch", "conflict")]
)
def test_dpkg_source(sources, name, status):
    debian = sources / "demo-1.0/debian"
    write_series(sources, debian / "patches", ["clean.patch", name])
    (debian / "source").mkdir()
    (debian / "source/format").write_text("3.0 (quilt)\n")
    (debian / "control").write_text("Source: demo\n\nPackage: demo\nArchitecture: all\n")
    (debian / "changelog").write_text(
        "demo (1.0-1) unstable; urgency=low\n\n  * Demo.\n\n"
        " -- Packager <packager@example.org>  Mon, 01 Jan 2024 00:00:00 +0000\n"
    )

    text = output_of("dpkg-source", "--before-build", ".", cwd=debian.parent)

    assert findings(text) == ("patch", {"clean.patch": "clean", name: status})


@pytest.mark.parametrize(
    ("prep", "moved"),
    [
        ("%autosetup -p1", "clean"),
        ("%autosetup -v -p1", "offset"),
        ("%autosetup -S git -p1", "offset"),
        ("%setup -q\n%patch -P0 -p1\n%patch -P1 -p1\n%patch -P2 -p1", "offset"),
    ],
)
def test_rpmbuild(sources, prep, moved):
    text = rpm_log(sources, prep, "clean.patch", "offset.patch", "conflict.patch")

    expected = ("patch", {"clean.patch": "clean", "offset.patch": moved, "conflict.patch": "conflict"})
    assert findings(text) == expected
    assert findings(" ".join(text.split())) == expected, "as pasted from a web page"
    assert findings("".join(f"2026-01-01T00:00:00Z {line}\n" for line in text.splitlines())) == expected, "from CI"


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        ("true", "none"),
        ("false", "build"),
        ("cp a.txt /dev/full", "disk"),
        ("cp a.txt /dev/full || true", "none"),
    ],
)
def test_rpmbuild_past_its_patches(sources, build, cause):
    text = rpm_log(sources, "%autosetup -p1", "clean.patch", build=build)

    assert findings(text) == (cause, {"clean.patch": "clean"})


def test_easybuild(sources):
    names = ["clean.patch", "décalé.patch", "fuzz.patch", "taken.patch"]
    (sources / "demo-1.0.eb").write_text(
        "easyblock = 'Tarball'\nname = 'demo'\nversion = '1.0'\nhomepage = 'https://example.org'\n"
        f"description = 'Demo'\ntoolchain = SYSTEM\nsources = ['demo-1.0.tar.gz']\npatches = {names}\n"
    )
    require_program("eb")

    text = output_of(
        "eb",
        "demo-1.0.eb",
        f"--prefix={sources}/eb",
        f"--sourcepath={sources}",
        f"--tmpdir={sources}",
        "--modules-tool=EnvironmentModules",
        "--module-syntax=Tcl",
        "--allow-use-as-root-and-accept-consequences",
        "--stop=patch",
        "--logtostdout",
        cwd=sources,
        MODULES_CMD=str(next(Path("/usr/lib").glob("*/modulecmd.tcl"), "modulecmd.tcl")),
    )

    assert findings(text) == ("patch", dict(zip(names, ["clean", "offset", "fuzz", "upstreamed"], strict=True)))


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ("cc -c broken.c", "build"),
        ("cc -S fine.c -o /dev/full", "disk"),
        ("kill -9 $$$$", "memory"),
        ("timeout 0.01 sleep 5", "timeout"),
        (f"{sys.executable} -c 'bytes(2**60)'", "memory"),
        ("-cp fine.c /dev/full\n\tcc -c fine.c", "none"),
        ("cc '-DFULL=\"No space left on device\"' -DTIMEOUT=5 -Werror=format -c broken.c", "build"),
        ("cc -c quoting.c", "build"),
    ],
)
def test_make(tmp_path, recipe, cause):
    require_program("cc")
    (tmp_path / "Makefile").write_text(f"all:\n\t{recipe}\n")
    (tmp_path / "fine.c").write_text("int fine;\n")
    (tmp_path / "broken.c").write_text("int broken = missing;\n")
    (tmp_path / "quoting.c").write_text('char *full = "write: No space left on device" + missing;\n')

    assert findings(output_of("make", cwd=tmp_path)) == (cause, {})


@pytest.mark.parametrize("options", [["--verbose"], ["--verbose", "--index"]])
@pytest.mark.parametrize(("name", "status"), [("conflict", "conflict"), ("gone", "conflict"), ("damaged", "broken")])
def test_git_apply_fails(sources, options, name, status):
    release = sources / "demo-1.0"
    output_of("git", "init", cwd=release)
    output_of("git", "add", ".", cwd=release)

    cause, patches = findings(output_of("git", "apply", *options, sources / f"{name}.patch", cwd=release))

    assert (cause, list(patches.values())) == ("patch", [status])
