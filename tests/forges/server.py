"""HTTP for the stand-ins: routes, tokens, pages, injected faults, and git's own server."""

import base64
import json
import os
import re
import secrets
import subprocess
import threading
import time
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.forges.github.openapi import Description
from tests.forges.repository import Repository

GRAPHQL = "/api/graphql"


class Refusal(Exception):
    def __init__(self, status, message, detail=None):
        errors = {"errors": [{"code": "custom", "message": detail}]} if detail else {}
        self.status, self.reply = status, {"message": message, **errors}


def route(method, template, public=False):
    """`template` is the path in the OpenAPI description. A public route checks no token."""

    def mark(handler):
        # A ref's name may hold slashes.
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", re.sub(r"\{(branch|ref)\}$", r"(?P<\1>.+)", template))
        handler.route = method, template, re.compile(pattern), public
        return handler

    return mark


@dataclass
class Token:
    login: str
    repository: str | None
    write: bool


@dataclass
class Request:
    method: str
    path: str
    """Less the API's prefix."""
    query: dict
    headers: object
    body: bytes
    token: Token | None = None

    @property
    def json(self):
        return json.loads(self.body) if self.body else None

    @property
    def login(self):
        return self.token and self.token.login

    @property
    def writes(self):
        if self.path == GRAPHQL:
            return self.json["query"].startswith("mutation")
        return self.method != "GET" and not self.path.endswith("/git-upload-pack")


@dataclass
class Hook:
    method: str
    pattern: str
    times: int
    callback: object = None
    status: int = 0
    message: str = ""
    headers: dict = field(default_factory=dict)
    after: bool = False


class Server:
    page_size = 100
    prefix = "/api/v3"
    description_variable = "PATCHBOT_TEST_OPENAPI"
    bot = "github-actions[bot]"
    quota = None
    """How many more requests the API answers."""

    def __init__(self, folder):
        self.folder = folder / "forge"
        self.repositories, self.tokens, self.renamed = {}, {}, {}
        self.requests, self.violations, self._hooks = [], [], []
        self.after_write = None
        """Called with each request that wrote, before it is answered."""
        self._lock = threading.RLock()
        described = self.description_variable and os.environ.get(self.description_variable)
        self._description = Description(described) if described else None
        members = (getattr(type(self), name) for name in dir(type(self)))
        self._routes = [member for member in members if hasattr(member, "route")]
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.forge = self
        self.server_url = f"http://127.0.0.1:{self._http.server_port}"
        self.api_url = self.server_url + self.prefix

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        assert not self.violations, "\n".join(self.violations)

    def create(self, name, files):
        self.repositories[name] = Repository(name, self.folder / f"{name}.git", files)
        return self.repositories[name]

    def issue_token(self, login=None, repository=None, write=True):
        """Without `write`, it may still change what its user owns, unless that is a bot."""
        token = f"ghs_{secrets.token_hex(18)}"
        self.tokens[token] = Token(login or self.bot, repository, write)
        return token

    def fork(self, parent, owner):
        name = f"{owner}/{parent.name.rpartition('/')[2]}"
        if name not in self.repositories:
            fork = self.repositories[name] = Repository(name, self.folder / f"{name}.git")
            fork.git("fetch", parent.path, "main:main")
            fork.parent = parent
        return self.repositories[name]

    def rename(self, repo, name):
        """The old name goes on redirecting."""
        self.renamed[repo.name] = name
        self.repositories[name] = self.repositories.pop(repo.name)
        (self.folder / name).parent.mkdir(exist_ok=True)
        repo.name, repo.path = name, repo.path.rename(self.folder / f"{name}.git")

    @property
    def api_calls(self):
        return [request for request in self.requests if ".git/" not in request.path]

    def sync(self):
        for repo in self.repositories.values():
            repo.follow_branches()

    @property
    def writes(self):
        return [request for request in self.requests if request.writes]

    def fail(self, method, pattern, status=502, message="Server Error", headers=None, after=False, times=1):
        """With `after`, the request takes effect all the same. A `message` in bytes is the whole body."""
        self._hooks.append(Hook(method, pattern, times, None, status, message, headers or {}, after))

    def before(self, method, pattern, callback, times=1):
        self._hooks.append(Hook(method, pattern, times, callback))

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            hooks = (hook for hook in self._hooks if hook.times and hook.method == request.method)
            hook = next((hook for hook in hooks if re.search(hook.pattern, request.path)), Hook("", "", 1))
            hook.times -= 1
        if hook.callback:
            hook.callback()
        if not hook.status or hook.after:
            reply = self._serve(request)
            if self.after_write and request.writes:
                self.after_write(request)
        if isinstance(hook.message, bytes):
            return hook.status, hook.headers, hook.message
        return _json(hook.status, {"message": hook.message}, hook.headers) if hook.status else reply

    def _serve(self, request):
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        request.token = self.tokens.get(
            base64.b64decode(secret).decode().partition(":")[2] if scheme == "Basic" else secret
        )
        try:
            if len(request.headers.get_all("Authorization", [])) > 1:
                raise Refusal(400, 'Duplicate header: "Authorization"')
            if old := next((old for old in self.renamed if re.match(rf"(/repos)?/{old}\b", request.path)), None):
                base = self.server_url if ".git/" in request.path else self.api_url
                location = f"{base}{request.path.replace(old, self.renamed[old], 1)}?{urlencode(request.query)}"
                return _json(301 if request.method == "GET" else 307, {"message": "Moved"}, {"Location": location})
            if git := re.match(r"/(.+)\.git/", request.path):
                return self._git(request, self._repository(request, git[1]))
            if self.quota is not None:
                if not self.quota:
                    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 3000)}
                    return _json(403, {"message": "API rate limit exceeded"}, spent)
                self.quota -= 1
            with self._lock:
                return self._dispatch(request)
        except Refusal as refusal:
            return _json(refusal.status, refusal.reply)
        except Exception:
            self.violations.append(traceback.format_exc())
            return _json(418, {"message": "The stand-in crashed"})

    def _repository(self, request, name):
        if request.token is None:
            raise Refusal(401, "Bad credentials")
        if name not in self.repositories or request.token.repository not in (None, name):
            raise Refusal(404, "Not Found")
        is_own = name.startswith(f"{request.login}/") or (self.anyone_may(request) and "[bot]" not in request.login)
        pushes = request.query.get("service") == "git-receive-pack"
        if (request.writes or pushes) and not (request.token.write or is_own):
            raise Refusal(403, "Resource not accessible by integration")
        return self.repositories[name]

    def anyone_may(self, request):
        """Fork, open a pull request, edit it and comment."""
        if request.path == GRAPHQL:
            return "Merge" not in request.json["query"]
        return re.search(r"/(forks?|comments|notes|(pulls|merge_requests)(/\d+)?)$", request.path)

    def arguments(self, request, arguments, public):
        if "repo" in arguments:
            name = f"{arguments.pop('owner')}/{arguments['repo']}"
            arguments["repo"] = self.repositories[name] if public else self._repository(request, name)
        return arguments

    def _dispatch(self, request):
        for handler in self._routes:
            method, template, pattern, public = handler.route
            if method == request.method and (match := pattern.fullmatch(request.path)):
                break
        else:
            raise AssertionError(f"no route for {request.method} {request.path}")
        if not (public or request.token):
            raise Refusal(401, "Bad credentials")
        arguments = self.arguments(request, {name: unquote(value) for name, value in match.groupdict().items()}, public)
        description = self._description if template != GRAPHQL else None
        errors = description.request_errors(method, template, request.query, request.json) if description else []
        status, reply = handler(self, request, **arguments)
        reply, headers = self._page(request, reply) if method == "GET" and isinstance(reply, list) else (reply, {})
        if description and (schema := description.reply_schema(method, template, status)):
            reply = description.complete(schema, reply)
            errors += description.errors(schema, reply)
        self.violations += [f"{method} {template}: {error}" for error in errors]
        return _json(status, reply, headers)

    def _page(self, request, items):
        size, page = min(int(request.query.get("per_page", 30)), self.page_size), int(request.query.get("page", 1))
        following = f"{self.api_url}{request.path}?{urlencode({**request.query, 'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return items[(page - 1) * size : page * size], link

    def _git(self, request, repo):
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": request.login,
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        if request.writes:
            with self._lock:
                (repo.parent or repo).follow_branches()
        return int(headers.pop("Status", "200").split()[0]), headers, body


def _json(status, reply, headers=()):
    body = b"" if reply is None else json.dumps(reply).encode()
    return status, {"Content-Type": "application/json; charset=utf-8", **dict(headers)}, body


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        request = Request(
            self.command,
            url.path.removeprefix(self.server.forge.prefix),
            dict(parse_qsl(url.query)),
            self.headers,
            self.read(),
        )
        status, headers, body = self.server.forge.answer(request)
        try:
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # Tests kill their clients.

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond

    def read(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        pass
