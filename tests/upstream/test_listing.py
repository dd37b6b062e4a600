"""Releases listed by a download folder or a download page."""

import pytest

from patchbot.errors import UsageError
from patchbot.settings import ReleaseSettings
from tests.upstream.sources import tar, upstream, write

ANY = ReleaseSettings()
ARCHIVE = tar({"app/a": b""})


def page(*links):
    return "".join(f"<tr><td><A HREF='{link}'>file</A>" for link in ("?C=N;O=D", "../", "http://[", *links)).encode()


def publish(server, folder, *names):
    server.pages |= {folder + name: ARCHIVE for name in names} | {folder: page(*names)}


def test_a_folders_index_page(server):
    names = "app-1.9.tar.gz app-1.10.tar.gz app-1.10.tar.gz.sig app-2.0rc1.tar.gz app-doc-3.0.tar.gz other-4.0.tar.gz"
    publish(server, "/pub/", *names.split())
    source = upstream(archive=f"{server.url}/pub/app-{{version}}.tar.gz")
    assert source.newest("1.9", ANY) == "1.10"
    assert source.notes == ["Passed over 2.0rc1 (a pre-release)."]


def test_versions_that_may_be_decimal_fractions_are_named(server):
    publish(server, "/", *(f"app-{version}.tar.gz" for version in ("1.114", "1.115", "1.25")))
    source = upstream(archive=f"{server.url}/app-{{version}}.tar.gz")
    assert source.newest("1.114", ANY) == "1.115"
    assert source.notes == ["Passed over 1.25 (newer only if versions are decimal fractions)."]
    assert not source.is_older("1.25", "1.114") and source.is_older("1.114", "1.115")


@pytest.mark.parametrize(("extension", "expected"), [("{extension}", "2.0"), (".tar.gz", "1.0")])
def test_a_change_of_compression_is_followed_or_named(server, extension, expected):
    publish(server, "/", "app-1.0.tar.gz", "app-2.0.tar.xz")
    source = upstream(archive=f"{server.url}/app-{{version}}{extension}")
    assert source.newest("1.0", ANY) == expected
    assert bool(source.notes) == (expected == "1.0")


def test_folders_named_after_the_versions_start(server):
    server.pages["/app/"] = page("v1.9/", "v2.9/", "/app/v2.10/", "v2.11/")
    publish(server, "/app/v2.9/", "app-2.9.1.tar.xz")
    publish(server, "/app/v2.10/", "app-2.10.2.tar.xz")
    publish(server, "/app/v2.11/", "app-2.11.0-rc1.tar.xz")
    template = server.url + "/app/v{major}.{minor}/app-{version}.tar.xz"
    assert upstream(archive=template).newest("2.9.1", ANY) == "2.10.2"
    assert "/app/v1.9/" not in [path for path, *_ in server.requests]


def test_a_folder_on_disk_for_each_release(tmp_path):
    write(tmp_path, {"1.0/app.tar": ARCHIVE, "1.1/app.tar": ARCHIVE, "1.2/README": b""})
    assert upstream(archive=f"{tmp_path.as_uri()}/{{version}}/app.tar").newest("1.0", ANY) == "1.1"


def test_a_page_elsewhere_links_to_the_archives(server):
    publish(server, "/files/1.0/", "app-1.0.tar.gz")
    publish(server, "/files/1.1/", "app-1.1.tar.gz")
    server.pages["/download.html"] = page("files/1.1/app-1.1.tar.gz?from=page&amp;x", "file:///app-9.tar.gz")
    server.pages |= {f"/files/{name}/app-{name}.tar.gz?from=page&x": ARCHIVE for name in ("1.0", "1.1")}
    source = upstream(archive="app-{version}{extension}", index=f"{server.url}/download.html")
    assert source.newest("1.0", ANY) == "1.1"
    assert [tree.paths() for tree in source.trees(["1.0", "1.1"]).values()] == [["a"], ["a"]]


def test_a_page_without_archives_is_not_up_to_date(server):
    server.pages["/"] = page("login")
    with pytest.raises(UsageError, match=r"no index page lists.*--to"):
        upstream(archive=f"{server.url}/app-{{version}}.tar.gz").newest("1.0", ANY)


def test_what_may_be_decimal_versions_is_no_update(server):
    publish(server, "/", "App-1.115.tar.gz", "App-1.20.tar.gz", "App-1.25.tar.gz")
    assert upstream(archive=f"{server.url}/App-{{version}}.tar.gz").newest("1.20", ANY) == "1.25"


def publish_in_order(server, versions, times=None):
    times = times or range(10**9, 2 * 10**9, 10**6)
    names = [f"app-{version}.tar.gz" for version in versions.split()]
    server.pages["/"] = page(*names)
    server.pages |= {f"/{name}": tar({"app/a": b""}, modified=time) for name, time in zip(names, times, strict=False)}
    return upstream(archive=f"{server.url}/app-{{version}}.tar.gz")


@pytest.mark.parametrize(
    ("released", "pin", "expected"),
    [
        ("1.2.115 1.2.20", "1.2.20", "1.2.20"),
        ("1.2.114 1.2.115 1.2.20 1.2.90", "1.2.20", "1.2.90"),
        ("1.2.115 1.2.20 1.2.215", "1.2.20", "1.2.215"),
        ("1.41 1.5", "1.5", "1.5"),
        ("1.2.3.115 1.2.3.20", "1.2.3.20", "1.2.3.20"),
        ("1.2.20 1.2.115", "1.2.20", "1.2.115"),
        ("2.0.0 1.9.5", "1.9.5", "2.0.0"),  # An old branch may have the latest release.
        ("1.10 1.9", "1.9", "1.10"),
        ("1.2.115 1.2.20", "1.2.115", "1.2.115"),  # An old release may have been packed again.
    ],
)
def test_the_files_dates_tell_a_smaller_decimal_from_a_leap(server, released, pin, expected):
    source = publish_in_order(server, released)
    assert source.newest(pin, ANY) == expected
    assert not source.is_older(expected, pin)
    assert source.notes or expected != pin


@pytest.mark.parametrize("times", [(10**9, 0), (10**9, 315532800), (2**33, 10**9)])
def test_a_made_up_date_holds_up_no_update(server, times):
    assert publish_in_order(server, "1.2.20 1.2.115", times).newest("1.2.20", ANY) == "1.2.115"


@pytest.mark.parametrize("pin", ["1.2.115", "1.3.0"])
def test_no_archive_is_fetched_for_a_date_that_cannot_matter(server, pin):
    assert publish_in_order(server, "1.2.20 1.2.115 1.3.0").newest(pin, ANY) == "1.3.0"
    assert not {"/app-1.2.20.tar.gz", "/app-1.2.115.tar.gz"} & {path for path, *_ in server.requests}
