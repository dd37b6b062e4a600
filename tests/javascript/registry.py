"""An npm registry on loopback."""

import base64
import gzip
import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Registry:
    def __init__(self):
        self.packages = {}
        self.tarballs = {}
        self.requests = []
        """Each request's path and its Authorization header."""
        self.login = None
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        self.address = self.url.removeprefix("http:")
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def publish(self, name, version, files, latest=True, **manifest):
        manifest = {"name": name, "version": version, **manifest}
        content = tarball({"package.json": json.dumps(manifest, indent=2) + "\n", **files})
        path = f"{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        self.tarballs[path] = content
        manifest["dist"] = {
            "tarball": self.url + path,
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode(),
            "shasum": hashlib.sha1(content).hexdigest(),
        }
        package = self.packages.setdefault(name, {"name": name, "versions": {}, "dist-tags": {}, "time": {}})
        package["versions"][version] = manifest
        package["time"][version] = "2020-01-01T00:00:00.000Z"
        if latest:
            package["dist-tags"]["latest"] = version
        return manifest

    def answer(self, path):
        name, _, version = path.rpartition("/")
        page = self.packages.get(path) or self.packages.get(name, {}).get("versions", {}).get(version)
        return json.dumps(page).encode() if page else self.tarballs.get(path)


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # A package manager opens many connections at once.


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, login = self.server.registry, self.headers["Authorization"]
        path = unquote(self.path).lstrip("/")
        registry.requests.append((path, login))
        allowed = registry.login in (None, login)
        body = registry.answer(path) if allowed else None
        self.send_response(200 if body else 404 if allowed else 401)
        self.send_header("Content-Type", "application/octet-stream" if path.endswith(".tgz") else "application/json")
        self.send_header("Content-Length", str(len(body or b"{}")))
        self.send_header("Connection", "close")  # Or a client may send its next request while the server hangs up.
        self.end_headers()
        self.wfile.write(body or b"{}")

    def log_message(self, *arguments):
        pass


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(packed.getvalue(), mtime=0)
