"""Registers a new App by GitHub's manifest flow, and saves its credentials."""

import json
import os
import secrets
import shlex
from collections.abc import Callable
from concurrent.futures import Future
from html import escape
from pathlib import Path
from socket import create_server
from urllib.parse import quote, urlsplit

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from patchbot.app.events import HANDLERS
from patchbot.app.identity import connected
from patchbot.app.settings import Endpoints
from patchbot.errors import PatchbotError, UnavailableError, UsageError

PERMISSIONS = {"metadata": "read"} | dict.fromkeys(
    ("checks", "contents", "issues", "pull_requests", "statuses"), "write"
)
KEY_FILE, SETTINGS_FILE = "patchbot-app.pem", "patchbot-app.env"

FORM = """<!doctype html><meta charset="utf-8"><title>patchbot</title>
<form method="post" action="{action}">
<input type="hidden" name="manifest" value="{manifest}"><button>Continue to GitHub</button>
</form><script>document.forms[0].submit()</script>"""


class Registration(msgspec.Struct, frozen=True):
    url: str
    """Where GitHub reaches the service."""
    name: str
    organization: str | None
    public: bool
    folder: Path
    github: Endpoints


class AppCredentials(msgspec.Struct, frozen=True):
    id: int
    html_url: str
    pem: str
    webhook_secret: str | None


def register(registration: Registration, port: int, show: Callable[[str], object]) -> Path:
    """Shows an address for the user's browser, waits for GitHub's answer, and returns the saved settings file."""
    check(registration)
    state = secrets.token_urlsafe()
    saved: Future[Path] = Future()

    def start(request: Request) -> Response:
        return HTMLResponse(form(registration, str(request.url_for("finish")), state))

    def finish(request: Request) -> Response:
        if not secrets.compare_digest(request.query_params.get("state", "").encode(), state.encode()) or saved.done():
            return PlainTextResponse("This is not the registration that patchbot started.", 400)
        try:
            credentials = exchange(request.query_params.get("code", ""), registration.github)
            saved.set_result(save(credentials, registration))
        except (PatchbotError, OSError) as error:
            # The code is good for an hour, so keep listening.
            return PlainTextResponse(f"{error}\nReload this page to try again.", 502)
        server.should_exit = True
        return RedirectResponse(f"{credentials.html_url}/installations/new")

    application = Starlette(routes=[Route(f"/{state}", start), Route("/created", finish)])
    server = uvicorn.Server(uvicorn.Config(application, log_level="warning", lifespan="off"))
    with create_server(("127.0.0.1", port)) as listener:
        show(f"http://127.0.0.1:{listener.getsockname()[1]}/{state}")
        server.run([listener])
    if not saved.done():
        raise UnavailableError("stopped before GitHub answered")
    return saved.result()


def check(registration: Registration) -> None:
    """GitHub hands the key over only once, so find out first whether it can be saved."""
    address = urlsplit(registration.url)
    if address.scheme not in ("http", "https") or not address.netloc:
        raise UsageError(f"{registration.url} is no URL; give the service's address, like https://patchbot.example.org")
    registration.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(registration.folder, os.W_OK):
        raise UsageError(f"cannot write in {registration.folder}")
    for name in (KEY_FILE, SETTINGS_FILE):
        if os.path.lexists(registration.folder / name):
            raise UsageError(f"{registration.folder / name} exists; move it away, or choose another --folder")


def form(registration: Registration, redirect: str, state: str) -> str:
    url = registration.url.rstrip("/").removesuffix("/webhook")
    manifest = {
        "name": registration.name,
        "description": "Carries this repository's patches to new upstream releases.",
        "url": url,
        "hook_attributes": {"url": f"{url}/webhook"},
        "redirect_url": redirect,
        "public": registration.public,
        "default_permissions": PERMISSIONS,
        "default_events": sorted(HANDLERS),  # Those about installations come unasked.
    }
    owner = f"/organizations/{quote(registration.organization, safe='')}" if registration.organization else ""
    action = f"{registration.github.server}{owner}/settings/apps/new?state={state}"
    return FORM.format(action=escape(action), manifest=escape(json.dumps(manifest)))


def exchange(code: str, github: Endpoints) -> AppCredentials:
    with connected(github.api, None) as requester:
        _, reply = requester.requestJsonAndCheck("POST", f"/app-manifests/{quote(code, safe='')}/conversions")
    return msgspec.convert(reply, AppCredentials)


def save(credentials: AppCredentials, registration: Registration) -> Path:
    key, settings = (registration.folder.absolute() / name for name in (KEY_FILE, SETTINGS_FILE))
    variables = {
        "PATCHBOT_APP_ID": credentials.id,
        "PATCHBOT_PRIVATE_KEY_FILE": key,
        "PATCHBOT_WEBHOOK_SECRET": credentials.webhook_secret or "",
        "GITHUB_SERVER_URL": registration.github.server,
        "GITHUB_API_URL": registration.github.api,
    }
    write_privately(key, credentials.pem)
    write_privately(settings, "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items()))
    return settings


def write_privately(path: Path, text: str) -> None:
    with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
