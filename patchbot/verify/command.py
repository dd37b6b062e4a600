"""Runs upstream's code: without the user's secrets, for a limited time, and leaving no process behind."""

import os
import re
import selectors
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

MAX_OUTPUT = 8 * 2**20
POLL_SECONDS = 0.2

BUILD_VARIABLE = re.compile(
    r"HOME|USER|LOGNAME|SHELL|TZ|TMPDIR|LANG|LANGUAGE|CI|SOURCE_DATE_EPOCH|VIRTUAL_ENV|PERL5LIB|GOPROXY"
    r"|CC|CXX|CPP|FC|F77|LD|AR|MAKE|LOADEDMODULES|MODULESHOME|\w*(?:PATH|FLAGS)|\w+_(?:HOME|ROOT|CA_BUNDLE|CA_CERTS)"
    r"|(?:LC|CMAKE|CCACHE|CARGO|RUSTUP|PKG_CONFIG|PIP|PYENV|CONDA|LMOD|OMP|SSL_CERT|DEB|NIX)_\w+|EBROOT\w+"
    r"|(?i:(?:https?|no)_proxy)"
)
SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|CREDENTIAL|AUTH|KEY", re.IGNORECASE)
URL_WITH_LOGIN = re.compile(r"://[^/\s]*@|^[^/\s]*:[^/\s]*@")

# The group gets no Ctrl-C from the terminal, so one member watches our pipe and ends it should patchbot die.
LAUNCHER = 'exec 3<&0 </dev/null; ( (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec sh -c "$1" 3<&-'


class Finished(Struct, frozen=True):
    status: int | None
    """As a shell gives it; None where time ran out."""
    output: bytes
    """The last MAX_OUTPUT bytes of both streams."""


def run_command(command: str, folder: Path, seconds: float, environment: dict[str, str] | None = None) -> Finished:
    """Without an `environment`, it gets that of a build."""
    with subprocess.Popen(
        ["/bin/sh", "-c", LAUNCHER, "sh", command],
        cwd=folder,
        env=_environment(folder) if environment is None else environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            return _follow(process, time.monotonic() + seconds)
        finally:
            _end_group(process)


def _environment(folder: Path) -> dict[str, str]:
    """Only what builds are known to need, since a secret can have any name."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if BUILD_VARIABLE.fullmatch(name)
        and not name.startswith(("GITHUB_", "ACTIONS_", "PATCHBOT_"))
        and not (SECRET_NAME.search(name) or URL_WITH_LOGIN.search(value))
    }
    # git's settings hold tokens and credential helpers, as do those of a checkout that the folder may lie in.
    git = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CEILING_DIRECTORIES": str(folder.parent)}
    return inherited | git


def _follow(process: subprocess.Popen[bytes], deadline: float) -> Finished:
    """Reads until the shell exits, which may be long before or after its output is closed."""
    assert process.stdout is not None
    output = bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while selector.get_map() and process.poll() is None and time.monotonic() < deadline:
            if selector.select(POLL_SECONDS):
                if not (chunk := os.read(process.stdout.fileno(), 2**20)):
                    selector.unregister(process.stdout)
                output += chunk
                del output[:-MAX_OUTPUT]
        if selector.select(0):
            output += os.read(process.stdout.fileno(), 2**20)
            del output[:-MAX_OUTPUT]
    try:
        status = process.wait(max(0, deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        return Finished(None, bytes(output))
    return Finished(status if status >= 0 else 128 - status, bytes(output))


def _end_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
