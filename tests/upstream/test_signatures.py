import gzip
import subprocess
import tempfile
from pathlib import Path

import pytest

from patchbot.errors import UsageError
from tests.tools import require_program
from tests.upstream.sources import tar, upstream

ARCHIVE = tar({"top/main.c": b"one"})
MAINTAINER, STRANGER = "maintainer@example.org", "stranger@example.org"


@pytest.fixture(scope="module")
def gpg():
    require_program("gpgv")
    with tempfile.TemporaryDirectory() as home:

        def run(*arguments, data=None):
            command = [require_program("gpg"), "--homedir", home, "--batch", "--quiet", "--passphrase", ""]
            return subprocess.check_output([*command, *arguments], input=data, stderr=subprocess.DEVNULL)

        for user in (MAINTAINER, STRANGER):
            run("--quick-generate-key", user, "ed25519", "sign")
        run.home = Path(home)
        yield run
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


@pytest.fixture
def verified(gpg, server, tmp_path):
    server.pages["/app-1.0.tar.gz"] = ARCHIVE
    (tmp_path / "key").write_bytes(gpg("--armor", "--export", MAINTAINER))
    settings = {"downstream": tmp_path, "archive": f"{server.url}/app-{{version}}.tar.gz", "key": "key"}
    return lambda **more: upstream(**settings, **more).release_download("1.0").verified


def sign(gpg, *options, data=ARCHIVE, user=MAINTAINER):
    return gpg("--local-user", user, "--detach-sign", *options, data=data)


def test_the_usual_places(gpg, server, verified):
    signatures = {
        "/app-1.0.tar.gz.asc": sign(gpg, "--armor"),
        "/app-1.0.tar.gz.sig": sign(gpg, "--local-user", STRANGER),
        "/app-1.0.tar.sign": sign(gpg, data=gzip.decompress(ARCHIVE)),
    }
    for path, signature in signatures.items():
        server.pages[path] = signature
        fingerprint = verified().removeprefix("a signature by ")
        assert MAINTAINER.encode() in gpg("--list-keys", fingerprint)
        del server.pages[path]


def test_keys_as_people_save_them(gpg, server, verified, tmp_path):
    server.pages["/1.0.sig"] = sign(gpg)
    armoured = [gpg("--armor", "--comment", "a: b", "--export", user) for user in (STRANGER, MAINTAINER)]
    untidy = b"\xef\xbb\xbfOur keys\n" + b"\n".join(armoured).replace(b"\n", b" \r\n").rstrip()
    for key in (gpg("--export"), untidy):
        (tmp_path / "key").write_bytes(key)
        assert verified(signature=f"{server.url}/{{version}}.sig")


def test_anything_but_a_good_signature_is_an_error(gpg, server, verified):
    with pytest.raises(UsageError, match="no signature beside"):
        verified()
    for signature, message in [
        (sign(gpg, data=b"other"), "not a good signature"),
        (gpg("--local-user", MAINTAINER, "--clearsign", data=b"a signed message"), "not a good signature"),
        (b"<html>", "not a good signature"),
        (sign(gpg, user=STRANGER), "which is not in key"),
    ]:
        server.pages["/app-1.0.tar.gz.asc"] = signature
        with pytest.raises(UsageError, match=message):
            verified()


@pytest.mark.parametrize(("expiry", "is_revoked"), [("1d", False), ("never", True), ("1d", True)])
def test_a_key_may_have_expired_but_not_be_revoked(gpg, server, verified, tmp_path, expiry, is_revoked):
    user = f"{expiry}-{is_revoked}@example.org"
    gpg("--faked-system-time=20200101T000000", "--quick-generate-key", user, "ed25519", "sign", expiry)
    server.pages["/app-1.0.tar.gz.sig"] = sign(gpg, "--faked-system-time=20200101T010000", user=user)
    (tmp_path / "key").write_bytes(gpg("--export", user))
    if not is_revoked:
        assert verified().startswith("a signature by")
        return
    (certificate,) = (path for path in gpg.home.glob("openpgp-revocs.d/*") if user in path.read_text())
    gpg("--import", data=certificate.read_bytes().replace(b":-----BEGIN", b"-----BEGIN"))
    (tmp_path / "key").write_bytes(gpg("--export", user))
    with pytest.raises(UsageError, match="which was revoked"):
        verified()


def test_an_archive_of_whichever_kind_upstream_has(gpg, server, verified, tmp_path):
    server.pages |= {"/app-1.1.tgz": ARCHIVE, "/signed/1.1.tgz": sign(gpg)}
    urls = {"archive": "/app-{version}{extension}", "signature": "/signed/{version}{extension}"}
    source = upstream(downstream=tmp_path, key="key", **{name: server.url + url for name, url in urls.items()})
    assert [source.release_download("1.1").filename, *source.trees(["1.0"])["1.0"].paths()] == ["app-1.1.tgz", "main.c"]
    with pytest.raises(UsageError, match=r"app-1\.2\{extension\} for any of \.tar\.gz"):
        source.trees(["1.2"])
