"""The command line: which commands there are, and how every failure becomes a message and an exit status."""

import gc
import os
import signal
import sys
from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

from patchbot import __version__
from patchbot.errors import PatchbotError

if TYPE_CHECKING:
    import typer

COMMANDS = {
    "init": "init",
    "check": "check",
    "refresh": "refresh",
    "run": "run",
    "resolve": "resolve",
    "history": "history",
    "log": "log",
    "serve": "serve",
    "worker": "serve",
    "create-app": "serve",
    "cache": "cache",
    "schema": "schema",
}
"""Each with the module of this package that has its function. Such a module imports heavy things only when it runs."""
COULD_NOT_CHECK = 3


def application(names: Collection[str] = COMMANDS) -> "typer.Typer":
    import typer  # After `main` has calmed the garbage collector.

    def print_version(wanted: bool) -> None:
        if wanted:
            print(f"patchbot {__version__}")
            raise typer.Exit

    def patchbot(
        version: Annotated[
            bool, typer.Option("--version", callback=print_version, is_eager=True, help="Show the version and exit.")
        ] = False,
    ) -> None:
        """Carries patch series to new upstream releases.

        Exit status: 0 nothing needs a person, 1 something does, 2 wrong usage or settings, 3 could not check.
        """

    # Plain help, because importing Rich would triple its time.
    app = typer.Typer(
        name="patchbot",
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(patchbot)
    for name in names:
        app.command(name)(getattr(import_module(f"{__name__}.{COMMANDS[name]}"), name.replace("-", "_")))
    return app


def main() -> None:
    # Patches and sources become many small objects without cycles, which the default threshold keeps rescanning.
    gc.set_threshold(500_000)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        try:
            application([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)(prog_name="patchbot")
        finally:
            gc.freeze()  # Or Python would take apart every cached file on its way out.
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it ends.
        sys.exit(128 + signal.SIGPIPE)
    except (PatchbotError, OSError, MemoryError) as error:
        _fail(str(error) or "there is not enough memory", getattr(error, "exit_status", COULD_NOT_CHECK))
    except Exception as error:  # Python's own status for a crash is 1, which would read as "a patch needs a person".
        _fail(f"this is a bug: {error!r}. {_saved_traceback()}", COULD_NOT_CHECK)


def _fail(message: str, status: int) -> None:
    from patchbot.render.wording import printable

    print(f"patchbot: {printable(message)}", file=sys.stderr)
    sys.exit(status)


def _saved_traceback() -> str:
    import tempfile
    import traceback

    details = traceback.format_exc()
    try:
        with tempfile.NamedTemporaryFile("w", prefix="patchbot-", suffix=".log", errors="replace", delete=False) as log:
            log.write(details)
    except OSError:
        return details
    return f"The details are in {log.name}."
