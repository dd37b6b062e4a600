import gzip
import hashlib
import io
import random
import subprocess
import tarfile
import zipfile

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from patchbot.errors import PatchbotError, UnavailableError, UsageError
from patchbot.series import Patch
from patchbot.settings import ReleaseSettings
from patchbot.tree import SYMLINK, File
from patchbot.upstream import Access, default_cache
from patchbot.upstream.archives import archive as archive_module
from patchbot.upstream.archives import releases
from patchbot.upstream.archives.members import open_members
from patchbot.upstream.downloads import measure_file
from patchbot.upstream.files import blob_id
from tests.tools import require_program
from tests.upstream.sources import contents, release, tar, upstream, write

FILES = {"app-1.0/main.c": b"one\r\n", "app-1.0/doc/é é": random.Random(0).randbytes(2000), "app-1.0/last": b"z"}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


FORMATS = {kind or "tar": tar(FILES, kind) for kind in ("", "gz", "bz2", "xz")}
FORMATS |= {"zst": zstandard.compress(tar(FILES, ""), 1), "zip": zipped(FILES)}


@pytest.fixture
def opened(tmp_path):
    def open_archive(content):
        (tmp_path / "the app-1.0").write_bytes(content)
        return release(archive=f"{tmp_path.as_uri()}/the%20app-{{version}}")

    return open_archive


@pytest.mark.parametrize("kind", FORMATS)
def test_formats(opened, kind):
    tree = opened(FORMATS[kind])
    assert contents(tree, "main.c", "doc", "absent", "app-1.0/last") == {"main.c": b"one\r\n"}
    assert contents(tree, "last", "doc/é é") == {"last": b"z", "doc/é é": FILES["app-1.0/doc/é é"]}
    assert tree.paths() == ["doc/é é", "last", "main.c"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["./top/a", "./top/b/c"], ["a", "b/c"]),
        (["top/a", "other/a"], ["other/a", "top/a"]),
        (["top/a", "README"], ["README", "top/a"]),
        (["only"], ["only"]),
        (["app-1.0/a", "cmake/a", "cmake/b", "NOTICE"], ["a"]),
        (["app-1.0.src/a", ".DS_Store"], ["a"]),
        (["top/a", "._top", "__MACOSX/top/._a"], ["a"]),
    ],
)
def test_top_folder(opened, names, expected):
    assert opened(tar(dict.fromkeys(names, b""))).paths() == expected


def test_links_empty_folders_and_times(opened, tmp_path):
    extra = [
        {"name": "app-1.0/twin", "type": tarfile.LNKTYPE, "linkname": "./app-1.0/main.c"},
        {"name": "app-1.0/link", "type": tarfile.SYMTYPE, "linkname": "main.c"},
        {"name": "app-1.0/m4", "type": tarfile.DIRTYPE},
        {"name": "app-1.0/pipe", "type": tarfile.FIFOTYPE},
        {"name": "app-1.0/.git/config"},
    ]
    tree = opened(tar(FILES, extra=extra))
    assert tree.read(["twin", "link", "pipe"]) == {"twin": File(b"one\r\n"), "link": File(b"main.c", SYMLINK)}
    tree.export(out := tmp_path / "out")
    assert sorted(path.name for path in out.iterdir()) == ["doc", "last", "link", "m4", "main.c", "twin"]
    assert (out / "twin").read_bytes() == (out / "link").read_bytes() == b"one\r\n"
    assert (out / "main.c").stat().st_mtime == 1_000_000_000


@pytest.mark.parametrize(
    "extra",
    [
        [{"name": "app-1.0/../../escape"}],
        [{"name": "/escape"}],
        [{"name": "app-1.0/twin", "type": tarfile.LNKTYPE, "linkname": "../escape"}],
        [{"name": "app-1.0/up", "type": tarfile.SYMTYPE, "linkname": ".."}, {"name": "app-1.0/up/a/escape"}],
    ],
)
def test_members_that_lead_outside_are_refused(opened, extra):
    with pytest.raises(UsageError, match=r"outside|both as a folder"):
        opened(tar(FILES, extra=extra)).paths()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_truncated_archive_never_looks_like_missing_files(opened, kind):
    whole = FORMATS[kind]
    for length in {0, 100, 512, 1024, 2048, min(len(whole), 5000) - 30}:
        with pytest.raises(UnavailableError, match="damaged, cut short"):
            opened(whole[:length]).read(["last"])


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.sampled_from(sorted(FORMATS)), st.lists(st.tuples(st.integers(-600, 2000), st.integers(0, 255)), max_size=3))
def test_damage_gives_a_clear_error_or_every_file(opened, kind, damage):
    content = bytearray(FORMATS[kind])
    for position, byte in damage:
        if not (kind == "tar" and position in range(1536, 2048)):  # No checksum covers a plain tar's pax record.
            content[position] = byte
    try:
        tree = opened(content)
        files = tree.read(tree.paths())
    except PatchbotError:
        return
    assert len(files) == len(FILES)


def test_a_zip_entry_that_swallows_the_next(opened):
    content = bytearray(FORMATS["zip"])
    comment_length = content.index(b"PK\1\2") + 32
    content[comment_length] = 255
    with pytest.raises(UnavailableError, match="members are missing"):
        opened(content).paths()


@pytest.mark.parametrize(("kind", "message"), [(tarfile.REGTYPE, "expands past"), (tarfile.XHDTYPE, "impossible size")])
def test_a_huge_member_is_refused_before_it_is_read(opened, kind, message):
    header = tarfile.TarInfo("huge")
    header.size, header.type = 2**32, kind
    with pytest.raises(PatchbotError, match=message):
        opened(gzip.compress(header.tobuf() + bytes(4096))).paths()


def test_a_file_past_the_limit_matters_only_if_it_is_read(opened, monkeypatch):
    monkeypatch.setattr("patchbot.upstream.files.MAX_FILE_SIZE", 1000)
    monkeypatch.setattr("patchbot.upstream.archives.contents.MAX_FILE_SIZE", 1000)
    monkeypatch.setattr("patchbot.upstream.archives.contents.LARGEST_READ", 100)
    tree = opened(FORMATS["gz"])
    assert tree.read(["main.c"])
    with pytest.raises(UsageError, match="larger than"):
        tree.read(["doc/é é"])


@pytest.mark.parametrize(
    ("old", "new", "patched", "expected"),
    [
        (["package/a"], ["package/a", "stray"], "a", ["a"]),
        (["package/a", "stray"], ["package/a", "stray"], "a", ["a"]),
        (["src/a", "README"], ["src/a", "README"], "src/a", ["README", "src/a"]),
        (["src/a", "README"], ["src/a"], "src/a", ["src/a"]),
        (["src/a"], ["src/a", "cmake/b"], "src/a", ["cmake/b", "src/a"]),
        (["app/app/a"], ["app/app/a"], "app/a", ["app/a"]),
        (["a", "src/b", "src/c"], ["src/a", "src/b", "z"], "a", ["src/a", "src/b", "z"]),
    ],
)
def test_the_patches_and_the_old_release_tell_the_top_folder(tmp_path, old, new, patched, expected):
    write(tmp_path, {"1.0": tar(dict.fromkeys(old, b"")), "2.0": tar(dict.fromkeys(new, b""))})
    patch = Patch("fix", "fix", f"--- a/{patched}\n+++ b/{patched}\n@@ -0,0 +1 @@\n+new\n".encode())
    trees = upstream(archive=f"{tmp_path.as_uri()}/{{version}}", patches=[patch]).trees(["1.0", "2.0"])
    assert trees["2.0"].paths() == expected


def test_an_archive_is_read_once_until_it_changes(tmp_path, monkeypatch):
    passes = []
    monkeypatch.setattr(archive_module, "open_members", lambda *given: passes.append(given) or open_members(*given))
    for content, expected in ((b"one", 1), (b"one", 1), (b"two", 2)):
        (tmp_path / "1.0").write_bytes(tar({"a": content, "large": bytes(9 * 2**20), "z": content}, ""))
        tree = release(archive=f"{tmp_path.as_uri()}/{{version}}")
        assert [contents(tree, path)[path] for path in ("z", "a")] == [content] * 2
        assert contents(tree, "large")["large"] == bytes(9 * 2**20)
        assert tree.listing()["large"] == blob_id(bytes(9 * 2**20))
        assert len(passes) == expected


class TestDownloads:
    @pytest.fixture
    def url(self, server):
        server.pages["/app-1.0.tar.gz"] = FORMATS["gz"]
        return f"{server.url}/app-{{version}}.tar.gz"

    def test_digests_and_progress(self, url):
        reports, content = [], FORMATS["gz"]
        access = Access(default_cache(), progress=lambda *report: reports.append(report))
        download = upstream(access, archive=url).release_download("1.0")
        assert (download.filename, download.size, download.verified) == ("app-1.0.tar.gz", len(content), None)
        names = ("md5", "sha1", "sha256", "sha384", "sha512", "blake2b", "blake2s")
        assert download.digests == {name: hashlib.new(name, content).hexdigest() for name in names}
        assert reports[-1] == (download.url, len(content), len(content))

    def test_are_cached_but_never_stale(self, server, url):
        for _ in range(2):
            assert contents(release(archive=url), "main.c") == {"main.c": b"one\r\n"}
        server.pages["/app-1.0.tar.gz"] = tar({"top/main.c": b"rolled again"})
        assert contents(release(archive=url), "main.c") == {"main.c": b"rolled again"}
        assert [status for *_, status in server.requests] == [200, 304, 200]

    def test_a_gzip_content_encoding_is_left_alone(self, server, url):
        server.pages["/app-1.0.tar.gz"] = (200, {"Content-Encoding": "gzip"}, FORMATS["gz"])
        assert upstream(archive=url).release_download("1.0").size == len(FORMATS["gz"])

    @pytest.mark.parametrize("length", [len(FORMATS["gz"]), None])
    def test_one_cut_short_is_not_kept(self, server, url, length):
        headers = {"Content-Length": length, "ETag": f'"{hash(FORMATS["gz"])}"'}
        server.pages["/app-1.0.tar.gz"] = (200, headers, FORMATS["gz"][:1000])
        with pytest.raises(UnavailableError):
            upstream(archive=url).release_download("1.0")
        server.pages["/app-1.0.tar.gz"] = FORMATS["gz"]
        assert release(archive=url).read(["last"])

    @pytest.mark.parametrize(
        ("page", "error", "message"),
        [
            ((404, {}, b""), UsageError, "HTTP status 404"),
            ((503, {}, b""), UnavailableError, "HTTP status 503"),
            (b"<html>Sign in</html>", UnavailableError, "no tar or zip"),
            ((200, {"Content-Length": 2**40}, bytes(2**21)), UsageError, "limit for a download"),
            ((302, {"Location": "/app-1.0.tar.gz"}, b""), UnavailableError, "redirects more than"),
        ],
        ids=["missing", "failing", "web page", "endless", "loop"],
    )
    def test_failures(self, server, url, page, error, message):
        server.pages["/app-1.0.tar.gz"] = page
        with pytest.raises(error, match=message):
            upstream(archive=url).release_download("1.0")

    def test_an_archive_without_an_index_page_lists_no_releases(self, url):
        with pytest.raises(UsageError, match="--to"):
            upstream(archive=url).newest("1.0", ReleaseSettings())

    def test_a_url_must_tell_versions_apart(self, server):
        with pytest.raises(UsageError, match="apart"):
            upstream(archive=f"{server.url}/{{major}}.tar").trees(["1.0", "1.1"])

    def test_git_gives_the_releases_and_history(self, url, project, server):
        server.pages["/app-2.0.tar.gz"] = FORMATS["gz"]
        source = upstream(archive=url, git=project.url, tag="v{version}")
        assert source.newest("1.0", ReleaseSettings()) == "2.0"
        assert contents(source.trees(["1.0"])["1.0"], "main.c") == {"main.c": b"one\r\n"}
        assert len(source.history("1.0", "2.0").commits(["main.c"])) == 1
        assert source.history("0.9", "2.0") is None
        assert contents(source.trees(["1.0", "main"])["main"], "main.c") == {"main.c": b"two\n"}

    def test_git_must_be_reachable_only_if_its_tag_is_set(self, url, tmp_path):
        absent = (tmp_path / "absent").as_uri()
        assert upstream(archive=url, git=absent).history("1.0", "2.0") is None
        with pytest.raises(UnavailableError):
            upstream(archive=url, git=absent, tag="v{version}").history("1.0", "2.0")

    @pytest.mark.parametrize(
        "path",
        [
            "archive/v{version}.tar.gz",
            "archive/refs/tags/v{version}.zip",
            "archive/v{version}/app-{version}.tar.gz",
            "releases/download/v{version}/app-{version}.tar.xz",
        ],
    )
    def test_github_urls_imply_their_repository(self, server, project, tmp_path, monkeypatch, path):
        project.git("tag", "other-9.0")
        (tmp_path / "owner").mkdir()
        project.path.rename(tmp_path / "owner" / "app.git")
        monkeypatch.setenv("GITHUB_SERVER_URL", server.url)
        server.pages[f"/owner/app/{path.format(version='2.0')}"] = FORMATS["gz"]
        assert upstream(archive=f"{server.url}/owner/app/{path}").newest("1.0", ReleaseSettings()) == "2.0"


@pytest.mark.parametrize("kind", ["gnu", "pax"])
def test_sparse_files_and_long_names_as_gnu_tar_writes_them(opened, tmp_path, kind):
    files = {"n" * 200: b"long", "holes": bytes(2**17) + b"end"}
    write(tmp_path / "top", files)
    with (tmp_path / "top/holes").open("wb") as file:
        file.seek(2**17)
        file.write(b"end")
    archive = subprocess.check_output([require_program("tar"), "-cS", f"--format={kind}", "-C", tmp_path, "top"])
    assert contents(opened(archive), *files) == files


def test_large_archives_are_read_side_by_side_and_damage_is_still_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(releases, "LARGE", 0)
    write(tmp_path, {"1.0": FORMATS["xz"], "2.0": FORMATS["xz"][:-30]})
    old, new = upstream(archive=f"{tmp_path.as_uri()}/{{version}}").trees(["1.0", "2.0"]).values()
    (tmp_path / "1.0").unlink()
    assert contents(old, "last") == {"last": b"z"}
    with pytest.raises(UnavailableError, match="damaged"):
        new.paths()


def test_a_file_that_is_damaged_in_the_cache_is_refused_and_then_read_anew(opened):
    tree = opened(tar({"a": (content := random.Random(0).randbytes(5000))}, "gz"))
    assert tree.paths() == ["a"]
    (pack,) = default_cache().rglob("*.pack-*")
    with pack.open("r+b") as file:
        file.seek(2000)
        file.write(b"damage")
    with pytest.raises(UnavailableError, match="damaged"):
        tree.read(["a"])
    assert opened(tar({"a": content}, "gz")).read(["a"]) == {"a": File(content)}


def test_a_pack_of_an_earlier_release_is_replaced(opened):
    assert opened(FORMATS["gz"]).paths()
    (pack,) = default_cache().rglob("*.pack-*")
    pack.rename(pack.with_suffix(".pack-1"))
    assert opened(FORMATS["gz"]).read(["main.c"])
    assert list(default_cache().rglob("*.pack-*")) == [pack]


def test_a_local_archive_is_measured_once_until_it_changes(tmp_path, monkeypatch):
    passes = []
    monkeypatch.setattr(archive_module, "measure_file", lambda path: passes.append(path) or measure_file(path))
    for content, expected in ((FORMATS["gz"], 1), (FORMATS["gz"], 1), (FORMATS["xz"], 2)):
        (tmp_path / "1.0").write_bytes(content)
        download = upstream(archive=f"{tmp_path.as_uri()}/{{version}}").release_download("1.0")
        assert (download.digests["sha512"], len(passes)) == (hashlib.sha512(content).hexdigest(), expected)


def test_a_local_archive_that_is_replaced_after_it_was_checked_gets_no_checksum(tmp_path):
    (tmp_path / "1.0").write_bytes(tar({"a": b"checked"}, ""))
    source = upstream(archive=f"{tmp_path.as_uri()}/{{version}}")
    assert source.trees(["1.0"])["1.0"].paths() == ["a"]
    (tmp_path / "1.0").write_bytes(tar({"a": b"another"}, "gz"))
    with pytest.raises(UnavailableError, match="changed while it was being read"):
        source.release_download("1.0")
