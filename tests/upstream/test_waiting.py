"""The deadline of a series, and asking each upstream once in a run."""

import socket
import time
from contextlib import suppress
from threading import Thread

import pytest

from patchbot.errors import UnavailableError
from patchbot.rebase.parallel import in_processes
from patchbot.settings import ReleaseSettings
from patchbot.upstream import Access, default_cache
from tests.upstream.sources import release, tar, upstream


@pytest.fixture
def slow():
    """A server that sends its first words at once, and then a byte now and then until the client has gone."""
    listener = socket.create_server(("127.0.0.1", 0))

    def start(first, drop=b"x"):
        def serve():
            with suppress(OSError), listener.accept()[0] as connection:
                connection.sendall(first)
                for _ in range(600):
                    connection.sendall(drop)
                    time.sleep(0.05)

        Thread(target=serve, daemon=True).start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    with listener:
        yield start


STARTS = {
    "silent": (b"", b""),
    "headers": (b"HTTP/1.1 200 OK\r\nEndless: ",),
    "body": (b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n",),
    "body of any length": (b"HTTP/1.0 200 OK\r\n\r\n",),
}


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize(("kind", "path"), [("git", "/app"), ("archive", "/{version}.tar")])
def test_a_slow_server_is_named(slow, start, kind, path):
    url = slow(*STARTS[start])
    with pytest.raises(UnavailableError, match=rf"{url}/\S+ is too slow: the series has waited 0.3 s"):
        release(access=Access(default_cache(), timeout=0.3), **{kind: url + path})


def test_only_waiting_counts(server):
    server.pages["/1.0"] = tar({"a": b""})
    source = upstream(archive=f"{server.url}/{{version}}", timeout=2)
    time.sleep(2)
    assert source.release_download("1.0")


def test_one_listing_serves_every_series_of_a_run(remote, server):
    with Access(default_cache()).one_run() as access:
        found = in_processes(
            lambda _: upstream(access, git=remote.url).newest("2.0", ReleaseSettings()), range(4), 2, None
        )
    assert found == ["2.0"] * 4
    assert sum("info/refs" in path for path, *_ in server.requests) == 1


def test_silence_is_waited_for_once_in_a_run(slow, monkeypatch):
    url = slow(b"", b"")
    with Access(default_cache()).one_run() as access:
        for seconds in (0.3, 20):
            monkeypatch.setattr("patchbot.upstream.git.remote.LISTING_SECONDS", seconds)
            with pytest.raises(UnavailableError, match=r"did not answer within 0\.3 s"):
                release(access=access, git=f"{url}/app")
