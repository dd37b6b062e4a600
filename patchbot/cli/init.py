import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer


def init(
    workflow: Annotated[
        bool | None,
        typer.Option(
            "--workflow/--no-workflow", help="Also write the scheduled job that runs the bot. A terminal is asked."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing patchbot.yaml.")] = False,
) -> None:
    """Find the series here and write patchbot.yaml.

    Tries plain folders of patches on the releases that the build fetches. A terminal is asked for what is still open.
    """
    from patchbot import disk
    from patchbot.cli.project import user_access
    from patchbot.disk.overlay import contents
    from patchbot.errors import UsageError
    from patchbot.plan import Edit, Plan, Step
    from patchbot.project.discovery import propose_settings
    from patchbot.render.wording import one_line, printable
    from patchbot.settings import SETTINGS_FILE

    root = Path.cwd()
    with disk.snapshot(root) as tree:
        existing = contents(tree, [SETTINGS_FILE])[SETTINGS_FILE]
        if existing is not None and not force:
            if not workflow:
                raise UsageError(f"{SETTINGS_FILE} exists already. --force replaces it; --workflow adds the workflow.")
            proposal = None
        else:
            questions = _Terminal() if _is_terminal() else None
            proposal = propose_settings(tree, root.name.lstrip("-") or "main", user_access(root), questions)
    if proposal:
        if not proposal.entries:
            raise UsageError(f"Found no folder of patches and no recipe with patches in {root}.")
        edit = Edit(SETTINGS_FILE, existing, proposal.text.encode(errors="surrogateescape"))
        backups = disk.write(root, Plan((Step("Add patchbot's settings", (edit,)),)))
        print(f"Wrote {SETTINGS_FILE}{f' (the old one is in {backups})' if backups else ''}:\n")
        print(printable(proposal.text))
        print("".join(f"Note: {one_line(note)}\n" for note in proposal.notes), end="")
    _offer_workflow(root, workflow)
    if proposal and proposal.missing:
        print("".join(f"Missing: {one_line(what)}\n" for what in proposal.missing), end="")
        print(f"Next: add what is missing to {SETTINGS_FILE}")
    else:
        print("Next: patchbot check")


class _Terminal:
    def choose(self, question: str, options: Sequence[str]) -> int | None:
        from patchbot.render.wording import one_line

        print("".join(f"{number:3}  {one_line(option)}\n" for number, option in enumerate(options, 1)), end="")
        while not 0 <= (number := typer.prompt(f"{one_line(question)} 0 for none", 0, type=int)) <= len(options):
            pass
        return number - 1 if number else None

    def ask(self, question: str) -> str:
        from patchbot.render.wording import one_line

        return str(typer.prompt(f"{one_line(question)} Enter skips", "", show_default=False)).strip()


def _is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _offer_workflow(root: Path, wanted: bool | None) -> None:
    from patchbot import disk
    from patchbot.forges.workflow import scheduled_job, workflow_path
    from patchbot.plan import Edit, Plan, Step

    path = workflow_path(root)
    if (root / path).exists():
        print(f"{path} exists already, and stays as it is.")
    elif wanted is None and not _is_terminal():
        print(f"`patchbot init --workflow` writes {path}, which runs the bot every day.")
    elif wanted or (wanted is None and typer.confirm(f"Write {path}, which runs the bot every day?")):
        job = scheduled_job(root, _Terminal().ask if _is_terminal() else None)
        disk.write(root, Plan((Step("Run patchbot every day", (Edit(job.path, None, job.text.encode()),)),)))
        print(f"Wrote {job.path}.", *(f"To do: {note}" for note in job.notes), sep="\n")
