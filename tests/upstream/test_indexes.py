import hashlib
import json
import re

import pytest

from patchbot.errors import UnavailableError, UsageError
from patchbot.settings import ReleaseSettings
from patchbot.upstream.archives import crates
from tests.upstream.sources import contents, release, tar, upstream, write

ARCHIVE = tar({"top/lib.txt": b"text"})
SHA256 = hashlib.sha256(ARCHIVE).hexdigest()


@pytest.fixture(params=["html", "json"])
def pypi(request, server):
    names = ["My_Lib-1.9.tar.gz", "my_lib-1.10.zip", "my_lib-1.10.tar.gz", "my_lib-1.11.tar.gz", "my_lib-2.0b.tar.gz"]
    names.append("my_lib-3.0-py3-none-any.whl")
    files = [
        {"filename": name, "url": f"{server.url}/files/{name}", "hashes": {"sha256": SHA256}, "yanked": "1.11" in name}
        for name in names
    ]
    if request.param == "json":
        page = json.dumps({"meta": {"api-version": "1.0"}, "name": "my-lib", "files": files})
    else:
        page = "".join(
            f'<a href="{file["url"]}#sha256={SHA256}" {"data-yanked" * file["yanked"]}>{file["filename"]}</a>'
            for file in files
        )
    headers = {"Content-Type": f"application/vnd.pypi.simple.v1+{request.param}"}
    server.pages = {f"/files/{name}": ARCHIVE for name in names} | {"/simple/my-lib/": (200, headers, page.encode())}
    return {"pypi": "My.Lib", "index": f"{server.url}/simple"}


@pytest.fixture
def crate(server):
    versions = ["1.9.0", "1.10.0+zlib.1.3", "1.11.0", "2.0.0-1"]
    lines = [
        {"name": "My_Lib", "vers": version, "cksum": SHA256, "yanked": version == "1.11.0"} for version in versions
    ]
    server.pages = {f"/api/My_Lib/{version}/download": ARCHIVE for version in versions}
    server.pages["/index/my/_l/my_lib"] = "".join(json.dumps(line) + "\n" for line in lines).encode()
    server.pages["/index/config.json"] = json.dumps({"dl": f"{server.url}/api"}).encode()
    return {"crate": "my_lib", "index": f"sparse+{server.url}/index/"}


def test_pypi_skips_wheels_pre_releases_and_yanked_releases(pypi):
    source = upstream(**pypi)
    assert source.newest("1.9", ReleaseSettings()) == "1.10"
    assert source.notes == ["Passed over 2.0b0 (a pre-release)."]
    download = source.release_download("1.10")
    assert (download.filename, download.verified) == ("my_lib-1.10.tar.gz", "the index's checksum")
    assert contents(release("1.11", **pypi), "lib.txt") == {"lib.txt": b"text"}
    with pytest.raises(UsageError, match=r"no sdist of version 3\.0"):
        source.trees(["3.0"])


def test_another_projects_sdist(pypi):
    assert upstream(pypi="first", index=pypi["index"]).sdist_download("my-lib", "1.9").digests["sha256"] == SHA256


def test_a_wrong_checksum_is_refused_and_a_right_one_saves_the_download(pypi, server):
    server.pages["/files/My_Lib-1.9.tar.gz"] = tar({"top/lib.txt": b"tampered"})
    with pytest.raises(UnavailableError, match="checksum"):
        release("1.9", **pypi)
    server.pages["/files/My_Lib-1.9.tar.gz"] = ARCHIVE
    release("1.9", **pypi)
    del server.pages["/files/My_Lib-1.9.tar.gz"]
    assert contents(release("1.9", **pypi), "lib.txt") == {"lib.txt": b"text"}


def test_pips_index_with_its_login(pypi, server, monkeypatch):
    server.login = b"packager:s/cret"
    monkeypatch.setenv("PIP_INDEX_URL", f"http://packager:s%2Fcret@{server.host}/simple/")
    monkeypatch.setattr("patchbot.upstream.archives.pypi.PYPI_SIMPLE_ENDPOINT", f"{server.url}/unused")
    assert upstream(pypi="my-lib").release_download("1.9").url == f"{server.url}/files/My_Lib-1.9.tar.gz"


def test_only_a_local_index_may_point_to_local_files(server, tmp_path):
    page = f'<a href="{tmp_path.as_uri()}/lib-1.0.tar.gz">lib-1.0.tar.gz</a>'.encode()
    write(tmp_path, {"lib-1.0.tar.gz": ARCHIVE, "simple/lib/index.html": page})
    assert release(pypi="lib", index=f"{tmp_path.as_uri()}/simple").paths() == ["lib.txt"]
    server.pages["/lib/"] = page
    with pytest.raises(UsageError, match="may not use this machine's files"):
        release(pypi="lib", index=server.url)


def test_crate_skips_pre_releases_and_yanked_releases(crate):
    source = upstream(**crate)
    assert source.newest("1.9.0", ReleaseSettings()) == "1.10.0+zlib.1.3"
    download = source.release_download("1.9.0")
    assert (download.filename, download.verified) == ("My_Lib-1.9.0.crate", "the index's checksum")


def test_crate_download_template_and_checksum(crate, server):
    template = server.url + "/{prefix}/{lowerprefix}/{crate}-{version}/{sha256-checksum}"
    server.pages["/index/config.json"] = json.dumps({"dl": template}).encode()
    server.pages[f"/My/_L/my/_l/My_Lib-1.9.0/{SHA256}"] = ARCHIVE + b"\0"
    with pytest.raises(UnavailableError, match="checksum"):
        release("1.9.0", **crate)


@pytest.mark.parametrize("how", ["file", "variables"])
def test_cargos_own_registry(crate, server, tmp_path, monkeypatch, how):
    if how == "file":
        config = f'[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "{crate["index"]}"\n'
        write(tmp_path, {"cargo/config.toml": config.encode()})
    else:
        monkeypatch.setenv("CARGO_REGISTRY_DEFAULT", "our-own")
        monkeypatch.setenv("CARGO_REGISTRIES_OUR_OWN_INDEX", crate["index"])
    assert release("1.9.0", crate="my_lib").paths() == ["lib.txt"]


def test_a_crate_with_no_index_comes_from_the_public_registry(crate, monkeypatch):
    assert re.fullmatch(r"https://index\.[\w.]+", crates.public_index())
    monkeypatch.setattr(crates, "public_index", lambda: crate["index"])
    assert release("1.9.0", crate="my_lib").paths() == ["lib.txt"]


def test_an_index_says_what_is_a_pre_release(crate):
    source = upstream(**crate)
    assert source.newest("1.10.0+zlib.1.3", ReleaseSettings()) == "1.10.0+zlib.1.3"
    assert source.notes == ["Passed over 2.0.0-1 (a pre-release)."]
    assert source.is_older("2.0.0-p1", "2.0.0")


@pytest.mark.parametrize(("kind", "path"), [("pypi", "/lib/"), ("crate", "/3/l/lib")])
def test_unknown_names_and_damaged_pages(server, kind, path):
    with pytest.raises(UsageError, match="404"):
        release(index=server.url, **{kind: "lib"})
    with pytest.raises(UsageError, match="name"):
        release(index=server.url, **{kind: "../lib"})
    server.pages[path] = (200, {"Content-Type": "application/json"}, b'{"cut": ')
    with pytest.raises(UnavailableError, match="is not a page"):
        release(index=server.url, **{kind: "lib"})


@pytest.mark.parametrize(("year", "expected"), [(2019, "1.2.20"), (2021, "1.2.115")])
def test_the_time_of_upload_tells_a_smaller_decimal_from_a_leap(server, year, expected):
    files = [
        {"filename": name, "url": name, "hashes": {"sha256": SHA256}, "upload-time": f"{uploaded}-01-01T00:00:00Z"}
        for name, uploaded in (("lib-1.2.20.tar.gz", 2020), ("lib-1.2.115.tar.gz", year))
    ]
    page = json.dumps({"meta": {"api-version": "1.1"}, "name": "lib", "files": files}).encode()
    server.pages["/simple/lib/"] = 200, {"Content-Type": "application/vnd.pypi.simple.v1+json"}, page
    assert upstream(pypi="lib", index=f"{server.url}/simple").newest("1.2.20", ReleaseSettings()) == expected
