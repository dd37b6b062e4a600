import ssl
import subprocess

import pytest

from patchbot.errors import PatchbotError, UnavailableError, UsageError
from patchbot.upstream import Access, Credentials, Policy, default_cache, list_cache
from patchbot.upstream.access import is_public
from tests.tools import require_program
from tests.upstream.sources import Repository, contents, release, tar

SECRET = "s3cret-t0ken"


def guarded(*servers, **more):
    return Access(default_cache(), policy=Policy(True, frozenset(server.host for server in servers)), **more)


@pytest.fixture(params=["git", "archive"])
def read(request, project):
    """Reads the same release from a server, as either kind of upstream."""

    def read_from(url, access=None):
        path = "/project" if request.param == "git" else "/{version}.tar"
        return contents(release(access=access, **{request.param: url + path}), "main.c") == {"main.c": b"one\n"}

    return read_from


@pytest.fixture
def serve(serve):
    def start(*options):
        server = serve(*options)
        server.pages["/1.0.tar"] = tar({"top/main.c": b"one\n"})
        return server

    return start


@pytest.mark.parametrize("address", ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_public_addresses(address):
    assert is_public(address)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1"),
        *("192.0.0.192", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::7f00:1"),
        *("::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::"),
    ],
)
def test_other_addresses(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    "form",
    ["http://{host}", "https://{host}", "https://localhost:{port}", "ssh://{host}", "git://{host}", "ftp://{host}"],
)
def test_a_private_server_is_not_contacted(read, server, form):
    with pytest.raises(UsageError):
        read(form.format(host=server.host, port=server.server_port), guarded())
    assert server.requests == []


def test_local_files_are_refused(read, server, tmp_path):
    for url in (tmp_path.as_uri(), str(tmp_path)):
        with pytest.raises(UsageError, match="not allowed"):
            read(url, guarded(server))


def test_each_redirect_is_checked(read, serve):
    listed, other = serve(), serve()
    listed.moved["/"] = f"{other.url}/"
    with pytest.raises(UsageError, match="not allowed"):
        read(listed.url, guarded(listed))
    assert other.requests == []
    assert read(listed.url, guarded(listed, other))


def test_a_submodule_is_checked(project, serve, tmp_path):
    listed, other = serve(), serve()
    commit = Repository(tmp_path / "library").commit({"lib.c": b""})
    project.commit({}, "v3.0", submodules={"lib": (f"{other.url}/library", commit)})
    with pytest.raises(UsageError, match="not allowed"):
        release("3.0", guarded(listed), git=f"{listed.url}/project").read(["lib/lib.c"])
    assert other.requests == []


def test_a_redirect_never_reaches_local_files(read, server, tmp_path):
    (tmp_path / "1.0.tar").write_bytes(server.pages["/1.0.tar"])
    server.moved["/"] = f"{tmp_path.as_uri()}/"
    with pytest.raises(PatchbotError):
        read(server.url)


def test_connections_go_to_the_address_that_was_checked(read, serve, tmp_path, monkeypatch):
    """The check is told of the server's address. A second look-up of the name would not be."""
    name, certificate, key = "upstream.localhost", tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = f"req -x509 -newkey ed25519 -nodes -subj /CN=upstream -addext subjectAltName=DNS:{name}".split()
    subprocess.run([require_program("openssl"), *command, "-out", certificate, "-keyout", key], capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = serve(tls, "127.0.0.2")
    monkeypatch.setattr("patchbot.upstream.access.resolve", lambda host, port: ["127.0.0.2"])
    monkeypatch.setattr("patchbot.upstream.access.is_public", lambda address: True)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    monkeypatch.setenv("GIT_SSL_CAINFO", str(certificate))
    assert read(f"https://{name}:{server.server_port}", guarded())
    assert {headers["Host"] for _, headers, _ in server.requests} == {f"{name}:{server.server_port}"}
    with pytest.raises(UnavailableError, match="certificate"):
        read(f"https://other.localhost:{server.server_port}", guarded())


def stored_anywhere(text):
    return any(text.encode() in path.read_bytes() for path in default_cache().rglob("*") if path.is_file())


@pytest.mark.parametrize("public_only", [False, True])
class TestCredentials:
    @pytest.fixture
    def access(self, public_only):
        return lambda *servers, **more: guarded(*servers, **more) if public_only else Access(default_cache(), **more)

    def test_a_token_serves_its_own_server(self, read, server, access):
        server.login = f"x-access-token:{SECRET}".encode()
        with pytest.raises(UnavailableError):
            read(server.url, access(server))
        assert read(server.url, access(server, credentials=Credentials(server.url, lambda: SECRET)))
        assert not stored_anywhere(SECRET)

    def test_a_token_goes_nowhere_else(self, read, serve, access):
        own, other = serve(), serve()
        own.moved["/"], other.login = f"{other.url}/", b"nobody:knows"
        for url in (own.url, other.url, f"http://packager:{SECRET}@{own.host}"):
            with pytest.raises(UnavailableError):
                read(url, access(own, other, credentials=Credentials(own.url, lambda: SECRET)))
        assert {headers["Authorization"] for _, headers, _ in other.requests} == {None}

    def test_a_login_in_the_url_is_neither_printed_nor_stored(self, read, server, access):
        url = f"http://packager:{SECRET}@{server.host}"
        server.login = b"packager:other"
        with pytest.raises(UnavailableError) as refusal:
            read(url, access(server))
        assert SECRET not in str(refusal.value)
        server.login = f"packager:{SECRET}".encode()
        assert read(url, access(server))
        assert not stored_anywhere(SECRET)


def test_a_malformed_login_is_not_printed(read, server):
    with pytest.raises(UsageError, match="not a valid URL") as refusal:
        read(f"http://packager:{SECRET}/x@{server.host}")
    assert SECRET not in str(refusal.value)


def test_caches_share_nothing(project, server, tmp_path):
    url, commit = f"{server.url}/project", project.git("rev-parse", "HEAD")
    server.login = f"x-access-token:{SECRET}".encode()
    owner = Access(default_cache(), credentials=Credentials(server.url, lambda: SECRET))
    assert release(commit, owner, git=url).read(["main.c"])
    with pytest.raises(UnavailableError):
        release(commit, Access(tmp_path / "stranger"), git=url)
    assert len(list_cache(default_cache())) == 1
