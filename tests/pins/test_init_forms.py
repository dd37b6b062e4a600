"""More ways in which a build says what it fetches. `init` needs no help with any."""

import pytest

from tests.cli.packaging import MOVES
from tests.cli.test_init import host, initialised  # noqa: F401


@pytest.mark.parametrize(
    "files",
    [
        {"snap/snapcraft.yaml": "parts:\n  zed:\n    source: URL\n    source-tag: v2.0\n    pull: cat patches/*\n"},
        {"VERSION": "2.0\n", "build.sh": 'GLIBC_VERSION=2.31\ngit clone URL src\ngit checkout "v$(cat VERSION)"\n'},
        {".zed-version": "v2.0\n", "Makefile": "TAG := $(shell cat .zed-version)\nall:\n\tgit clone -b $(TAG) URL\n"},
        {"build.py": 'TAG = "v2.0"\nREPO = "URL"\nrun(["git", "clone", "--branch", TAG, REPO])\n'},
        {"build.sh": ': "${ZED_VERSION:=2.0}"\ngit clone -b "v$ZED_VERSION" URL\n'},
        {"Dockerfile": "ADD URL#v2.0 /src\n"},
        {"Makefile": "TAG ?= v2.0\nSHA ?= COMMIT\nall:\n\tgit clone URL src\n\tgit checkout $(SHA)\n"},
        {"template": 'pkgname=zed\nversion=2.0\ndistfiles="HOST/${pkgname}-${version}.tar.gz"\n'},
    ],
)
def test_the_first_file_holds_the_version(empty, host, files):  # noqa: F811
    host.archive("zed-2.0")
    (host.root / "zed").symlink_to("zed.git")
    for word, value in {"COMMIT": host.commit("zed", "v2.0"), "URL": f"{host.url}/zed", "HOST": host.url}.items():
        files = {path: text.replace(word, value) for path, text in files.items()}
    (found,) = initialised(empty, files | {"patches/a.patch": MOVES})
    assert (found["name"], found["version"]["file"]) == ("zed", next(iter(files)))
    assert empty.run("check", "--json").series[0]["from"] == "2.0"
