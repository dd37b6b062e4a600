"""Finishes the plans whose lock file only its package manager can update."""

import os
import posixpath
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import structs

from patchbot.disk.overlay import Overlay, contents
from patchbot.errors import PatchbotError, UsageError
from patchbot.plan import Edit, LockUpdate, Plan, Step
from patchbot.rebase.combining import combine
from patchbot.rebase.context import Context
from patchbot.rebase.series import Outcome
from patchbot.recipes.javascript.locks import parse_lock
from patchbot.recipes.javascript.relock import Scratch, left_unpatched, relock
from patchbot.recipes.text import as_text
from patchbot.report import Failure
from patchbot.tree import Tree
from patchbot.upstream.archives import npmrc
from patchbot.upstream.urls import printable
from patchbot.verify.command import SECRET_NAME, URL_WITH_LOGIN, run_command

TIMEOUT = 900
TOOL_VARIABLE = re.compile(r"(?:YARN|BUN|COREPACK|XDG)_\w+")
FORGE_TOKENS = ("PATCHBOT_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", "CI_JOB_TOKEN")


def with_lock_files(results: Sequence[Outcome | Failure], context: Context) -> list[Outcome | Failure]:
    """For series that are written together: each lock file is updated once, and their plans all end with that.

    Where it cannot be, the blockers that name the command stay. So they do wherever settings are untrusted.
    """
    if context.access.policy.public_only:
        return list(results)
    together, results = combine(results)
    tree = Overlay.of(context.tree, {edit.path: edit.after for edit in together.edits})
    updates = [one.plan.lock_update for one in results if isinstance(one, Outcome) and one.plan.lock_update]
    for path in dict.fromkeys(update.path for update in updates):
        try:
            new: bytes | str = _relock(tree, [update for update in updates if update.path == path], context)
        except (PatchbotError, OSError) as error:
            new = str(error).rstrip(".")
        old = contents(context.tree, [path])[path]
        results = [
            structs.replace(one, plan=_finished(one.plan, path, old, new)) if isinstance(one, Outcome) else one
            for one in results
        ]
    return results


def _finished(plan: Plan, path: str, old: bytes | None, new: bytes | str) -> Plan:
    """`new` is the lock file, or why there is none."""
    edited = [edit.after for edit in plan.edits if edit.path == path]
    update = plan.lock_update if plan.lock_update and plan.lock_update.path == path else None
    if update:
        blockers = [blocker for blocker in plan.blockers if blocker != update.blocker]
        if isinstance(new, str):
            blockers.append(f"{update.blocker} {new}.")
        elif unpatched := left_unpatched(parse_lock(as_text(path, new)), update):
            blockers.append(unpatched)
        plan = structs.replace(plan, blockers=tuple(blockers), lock_update=None)
    if isinstance(new, str) or not (update or edited) or (before := [old, *edited][-1]) == new:
        return plan
    return structs.replace(plan, steps=(*plan.steps, Step(f"Update {path}", (Edit(path, before, new),))))


def _relock(tree: Tree, updates: Sequence[LockUpdate], context: Context) -> bytes:
    tokens = [token for name in FORGE_TOKENS if (token := os.environ.get(name))]
    tokens += [context.access.credentials.token()] if context.access.credentials else []

    def harmless(settings: Mapping[str, str]) -> dict[str, str]:
        return {
            key: value
            for key, value in settings.items()
            if not any(token in key + value for token in tokens) and not re.search(r"\$\{|\n", key + value)
        }

    own = posixpath.join(posixpath.dirname(updates[0].path), ".npmrc")
    settings = harmless(npmrc.npm_settings(tree, own, context.access))
    with tempfile.TemporaryDirectory(prefix="patchbot-lock-") as name:
        # The user's own file goes on naming proxies and certificates, with its variables filled in.
        user = Path(name, "npmrc")
        user.write_text("".join(f"{key}={value}\n" for key, value in harmless(npmrc.user_settings()).items()), "utf-8")
        inherited = {
            key: value
            for key, value in harmless(os.environ).items()
            if TOOL_VARIABLE.fullmatch(key) and not SECRET_NAME.search(key) and not URL_WITH_LOGIN.search(value)
        }

        def run(command: str, folder: Path, variables: Mapping[str, str]) -> None:
            assigned = {**inherited, **variables, "npm_config_userconfig": str(user)}
            _run(shlex.join(["env", *(f"{key}={value}" for key, value in assigned.items())]), command, folder)

        return relock(tree, updates, Scratch(Path(name, "repository"), run, settings, npmrc.default_registry()))


def _run(prefix: str, command: str, folder: Path) -> None:
    finished = run_command(f"{prefix} {command}", folder, TIMEOUT)
    if finished.status == 127:
        raise UsageError(f"{command.split()[0]} is not installed here")
    if finished.status is None:
        raise UsageError(f"It did not finish within {TIMEOUT} seconds")
    if finished.status:
        lines = [
            line.strip() for line in printable(finished.output.decode(errors="replace")).splitlines() if line.strip()
        ]
        errors = [line for line in lines if re.search(r"(?i)\berr|YN00(?!00|85|13)|cannot", line)] or lines[-3:]
        raise UsageError(f"It failed here with: {' '.join(errors[:3])[:500]}")
