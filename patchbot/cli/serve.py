"""The GitHub App's commands: `serve`, `worker` and `create-app`."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from patchbot.errors import UsageError

EXTRA = ("dbos", "prometheus_client", "psutil", "starlette", "uvicorn")

Host = Annotated[str, typer.Option(help="The address to listen on.")]


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
    host: Host = "127.0.0.1",
    jobs: Annotated[bool, typer.Option(help="Run jobs here too. Without, `patchbot worker` must run them.")] = True,
) -> None:
    """Serve the GitHub App: /webhook, /healthz and /metrics."""
    require_extra()
    from patchbot.app import service
    from patchbot.app.settings import load_app_settings

    service.serve(load_app_settings(os.environ), host, port, with_worker=jobs)


def worker(
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Serve /healthz and /metrics here.")] = None,
    host: Host = "127.0.0.1",
) -> None:
    """Run the GitHub App's jobs. On PostgreSQL, start as many workers as you need."""
    require_extra()
    from patchbot.app import service
    from patchbot.app.settings import load_app_settings

    service.work(load_app_settings(os.environ), host, port)


def create_app(
    url: Annotated[str, typer.Argument(help="Where GitHub will reach `patchbot serve`.")],
    organization: Annotated[str | None, typer.Option(help="Who owns the App; by default, you.")] = None,
    name: Annotated[str, typer.Option(help="The name to propose; GitHub lets you change it.")] = "patchbot",
    public: Annotated[bool, typer.Option(help="Let any account install it.")] = False,
    folder: Annotated[Path, typer.Option(help="Where to save the key and the settings.")] = Path(),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The local port for your browser; 0 picks one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the browser.")] = True,
) -> None:
    """Register a GitHub App for patchbot, and save its credentials."""
    require_extra()
    from patchbot.app.manifest import Registration, register
    from patchbot.app.settings import Endpoints

    def show(address: str) -> None:
        typer.echo(f"Open {address} and confirm on GitHub.")
        if browser:
            typer.launch(address)

    saved = register(Registration(url, name, organization, public, folder, Endpoints.of(os.environ)), port, show)
    typer.echo(f"Saved {saved}. Export its variables, then start `patchbot serve`.")


def require_extra() -> None:
    if missing := [name for name in EXTRA if not find_spec(name)]:
        raise UsageError(
            f"the GitHub App needs patchbot's `app` extra ({', '.join(missing)} missing): "
            'run `pip install ".[app]"` in a clone of patchbot'
        )
