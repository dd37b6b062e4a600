"""Runs git, out of reach of the caller's repository and of any prompt."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from patchbot.errors import UnavailableError
from patchbot.upstream.urls import printable

# Every other GIT_ variable is dropped: within a hook, for one, they point at the user's repository.
INHERITED = ("GIT_CONFIG_", "GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_EXEC_PATH")
FIXED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "force",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}


class GitError(UnavailableError):
    pass


def user_environment() -> dict[str, str]:
    """With the user's git settings, which private upstreams and proxies need."""
    kept = {name: value for name, value in os.environ.items() if name[:4] != "GIT_" or name.startswith(INHERITED)}
    return kept | FIXED


def bare_environment() -> dict[str, str]:
    """With no settings, attributes, logins or proxies."""
    needed = ("PATH", "TMPDIR", "LD_LIBRARY_PATH", "GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
    kept = {name: os.environ[name] for name in needed if name in os.environ}
    return kept | FIXED | {"HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}


def configured(environment: Mapping[str, str], settings: Sequence[tuple[str, str]]) -> dict[str, str]:
    """Adds git settings. Unlike arguments, the environment is hidden from other users."""
    result = dict(environment)
    first = int(result.get("GIT_CONFIG_COUNT") or 0)
    for index, (key, value) in enumerate(settings, first):
        result |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return result | {"GIT_CONFIG_COUNT": str(first + len(settings))}


def start_git(
    arguments: Sequence[str], environment: Mapping[str, str], locks: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            ["git", *arguments], env=environment, stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=locks
        )
    except OSError as error:
        raise UnavailableError(f"cannot run git: {error.strerror}") from error


def run_git(
    doing: str,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    lines: Sequence[str] = (),
    locks: Sequence[int] = (),
    timeout: float | None = None,
) -> bytes:
    """Gives git the `lines` and returns its output. `doing` completes "cannot ..." in the error."""
    with start_git(arguments, environment, locks) as process:
        try:
            output, complaints = process.communicate(os.fsencode("".join(f"{line}\n" for line in lines)), timeout)
        except subprocess.TimeoutExpired:
            kill_with_helpers(process)
            raise
    if process.returncode:
        raise failure(doing, complaints)
    return output


def kill_with_helpers(process: subprocess.Popen[bytes]) -> None:
    """A process group of git's own would be simpler, but whoever ends patchbot's group must end git too."""
    import psutil

    for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
        with suppress(psutil.Error):
            member.kill()


def failure(doing: str, complaints: bytes) -> GitError:
    lines = [line.strip() for line in complaints.decode(errors="replace").splitlines()]
    causes = [line for line in lines if line and not line.startswith(("warning:", "hint:"))]
    cause = "; ".join(line.removeprefix("fatal: ").removeprefix("error: ") for line in causes[:2])
    return GitError(printable(f"cannot {doing}: {cause or 'git was stopped'}"))
