import socket
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest

from patchbot.errors import UsageError
from patchbot.settings import ReleaseSettings
from tests.upstream.sources import contents, release, tar, upstream

FILES = {"app-1.0.tgz": tar({"top/main.c": b"one"})}
LISTING = b"-rw-r--r-- 1 0 0 120 Jan 01  2020 app-1.0.tgz\r\n"


class Session(StreamRequestHandler):
    """As much of FTP as an anonymous download needs."""

    def handle(self):
        with socket.create_server(("127.0.0.1", 0)) as data:
            high, low = divmod(data.getsockname()[1], 256)
            replies = {"USER": "230 In", "TYPE": "200 OK", "PWD": '257 "/"', "PASV": f"227 (127,0,0,1,{high},{low})"}
            self.reply("220 Ready")
            for line in self.rfile:
                verb, _, name = line.decode().strip().partition(" ")
                if (verb == "RETR" and name in FILES) or verb == "LIST":
                    self.reply("150 Sending")
                    with data.accept()[0] as connection:
                        connection.sendall(FILES.get(name, LISTING))
                    self.reply("226 Sent")
                elif verb == "CWD" and name in (".", "/"):
                    self.reply("250 OK")
                else:
                    self.reply(replies.get(verb, "550 No such file"))

    def reply(self, text):
        self.wfile.write(f"{text}\r\n".encode())


@pytest.fixture
def ftp():
    with ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        server.daemon_threads = True
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"ftp://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_a_missing_file_is_told_from_a_failure(ftp):
    assert contents(release(archive=f"{ftp}/app-{{version}}{{extension}}"), "main.c") == {"main.c": b"one"}
    with pytest.raises(UsageError, match="550 No such file"):
        release("2.0", archive=f"{ftp}/app-{{version}}.tgz")


def test_a_folder_lists_the_releases(ftp):
    assert upstream(archive=f"{ftp}/app-{{version}}.tgz").newest("0.9", ReleaseSettings()) == "1.0"
