"""Real repositories, archives and loopback servers for upstreams to read."""

import base64
import io
import os
import subprocess
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from patchbot.settings import UpstreamSettings
from patchbot.upstream import Access, default_cache, folder_tree, open_upstream


def upstream(access=None, downstream=Path(os.devnull), patches=(), **settings):
    access = access or Access(default_cache())
    return open_upstream(UpstreamSettings(**settings), folder_tree(downstream), access, patches)


def release(version="1.0", access=None, **settings):
    return upstream(access, **settings).trees([version])[version]


def contents(tree, *paths):
    return {path: file.content for path, file in tree.read(paths).items()}


def write(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            (root / path).unlink()
        else:
            (root / path).write_bytes(content)


class Repository:
    def __init__(self, path, *init_options):
        self.path, self.url = path, path.as_uri()
        path.mkdir(parents=True)
        self.git("init", "-q", "-b", "main", *init_options)
        self.git("config", "uploadpack.allowFilter", "true")

    def git(self, *arguments):
        return subprocess.check_output(["git", "-C", self.path, *arguments], text=True).strip()

    def commit(self, files, tag=None, message="Change", submodules=None):
        """`submodules` gives a URL and a commit by path."""
        write(self.path, files)
        for path, (url, _) in (submodules or {}).items():
            self.git("config", "-f", ".gitmodules", f"submodule.the {path}.path", path)
            self.git("config", "-f", ".gitmodules", f"submodule.the {path}.url", url)
        self.git("add", "-A")
        for path, (_, commit) in (submodules or {}).items():
            self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        if tag:
            self.git("tag", "-f", "-a", "-m", tag, tag)
        return self.git("rev-parse", "HEAD")


def tar(files, compression="gz", extra=(), modified=1_000_000_000):
    """`extra` holds the attributes of members that have no content."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in files.items():
            header = tarfile.TarInfo(name)
            header.size, header.mtime = len(content), modified
            archive.addfile(header, io.BytesIO(content))
        for attributes in extra:
            header = tarfile.TarInfo()
            for name, value in attributes.items():
                setattr(header, name, value)
            archive.addfile(header)
    return buffer.getvalue()


class Server(ThreadingHTTPServer):
    """Serves `pages` by path, and the repositories under `root` through git's own backend."""

    def __init__(self, root, tls=None, address="127.0.0.1"):
        super().__init__((address, 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.root = root
        self.host = f"{address}:{self.server_port}"
        self.url = f"http://{self.host}"
        self.pages = {}
        """A body, or a status, headers and body."""
        self.moved = {}
        """Where paths that start with each key are redirected."""
        self.login = None
        self.speaks_version_2 = True
        self.is_smart = True
        self.requests = []
        """The path, headers and status of each."""
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = self.answer()
        self.server.requests.append((self.path, self.headers, status))
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def answer(self):
        server = self.server
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if server.login and self.headers["Authorization"] != "Basic " + base64.b64encode(server.login).decode():
            return 401, {"WWW-Authenticate": 'Basic realm="upstream"'}, b""
        for old, new in server.moved.items():
            if self.path.startswith(old):
                return 302, {"Location": new + self.path.removeprefix(old)}, b""
        if server.is_smart and "git-upload-pack" in self.path:
            return self.git_answer(request)
        page = server.pages.get(self.path.removesuffix("?service=git-upload-pack"), (404, {}, b""))
        if isinstance(page, tuple):
            return page
        tag = f'"{hash(page)}"'
        return (304, {}, b"") if self.headers["If-None-Match"] == tag else (200, {"ETag": tag}, page)

    def git_answer(self, request):
        path, _, query = self.path.partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", "") if self.server.speaks_version_2 else "",
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        output = subprocess.run(["git", "http-backend"], env=environment, input=request, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200").split()[0]), headers, body

    def log_message(self, *arguments):
        pass
