"""Finishes the plans whose lock file only its package manager can update."""

import os
import posixpath
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from patchbot import lazy
from patchbot.disk.overlay import Overlay, contents
from patchbot.errors import PatchbotError, UsageError
from patchbot.plan import Edit, LockUpdate, Plan, Step
from patchbot.rebase.combining import combine
from patchbot.rebase.context import Context
from patchbot.rebase.planning import Outcome
from patchbot.recipes.javascript.locks import parse_lock
from patchbot.recipes.javascript.relock import Scratch, left_unpatched, relock
from patchbot.recipes.text import as_text
from patchbot.report import Failure
from patchbot.tree import Tree
from patchbot.upstream.archives import npmrc
from patchbot.upstream.urls import printable
from patchbot.verify.command import SECRET_NAME, URL_WITH_LOGIN, run_command

TIMEOUT = 900
TOOL_VARIABLE = lazy.regex(r"(?:YARN|BUN|COREPACK|XDG)_\w+")
FORGE_TOKENS = ("PATCHBOT_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", "CI_JOB_TOKEN")


def with_lock_files(results: Sequence[Outcome | Failure], context: Context) -> list[Outcome | Failure]:
    """For series that are written together: each lock file is updated once, and their plans all end with that.

    Where it cannot be, each plan gets the blocker that names the command.
    """
    together, results = combine(results)
    tree = Overlay.of(context.tree, {edit.path: edit.after for edit in together.edits})
    updates = [one.plan.lock_update for one in results if isinstance(one, Outcome) and one.plan.lock_update]
    for path in dict.fromkeys(update.path for update in updates):
        try:
            new = _relock(tree, [update for update in updates if update.path == path], context)
            finish = partial(_with_lock_file, edit=Edit(path, contents(context.tree, [path])[path], new))
        except (PatchbotError, OSError) as error:
            finish = partial(_with_blocker, path=path, why=str(error).rstrip("."))
        results = [structs.replace(one, plan=finish(one.plan)) if isinstance(one, Outcome) else one for one in results]
    return results


def _with_lock_file(plan: Plan, edit: Edit) -> Plan:
    """A plan that edited the file itself must end with the same content as the others."""
    own = [other.after for other in plan.edits if other.path == edit.path]
    if (update := plan.lock_update) and update.path == edit.path:
        plan = _finished(plan, update, left_unpatched(parse_lock(as_text(edit.path, edit.after or b"")), update))
    elif not own:
        return plan
    edit = structs.replace(edit, before=own[0]) if own else edit
    steps = [Step(f"Update {edit.path}", (edit,))] if edit.before != edit.after else []
    return structs.replace(plan, steps=(*plan.steps, *steps))


def _with_blocker(plan: Plan, path: str, why: str) -> Plan:
    update = plan.lock_update
    return _finished(plan, update, f"{update.blocker} {why}.") if update and update.path == path else plan


def _finished(plan: Plan, update: LockUpdate, blocker: str | None) -> Plan:
    blockers = [other for other in (*plan.blockers, blocker) if other and other != update.blocker]
    return structs.replace(plan, blockers=tuple(blockers), lock_update=None)


def _relock(tree: Tree, updates: Sequence[LockUpdate], context: Context) -> bytes:
    if context.access.policy.public_only:
        raise UsageError("patchbot runs no command here")
    tokens = [token for name in FORGE_TOKENS if (token := os.environ.get(name))]
    tokens += [context.access.credentials.token()] if context.access.credentials else []

    def harmless(settings: Mapping[str, str]) -> dict[str, str]:
        return {
            key: value
            for key, value in settings.items()
            if not any(token in key + value for token in tokens) and not re.search(r"\$\{|\n", key + value)
        }

    own = posixpath.join(posixpath.dirname(updates[0].path), ".npmrc")
    settings = harmless(npmrc.npm_settings(context.trusted or tree, own, context.access))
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
