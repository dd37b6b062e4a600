import sys
from pathlib import Path
from typing import Annotated

import typer


def init(
    workflow: Annotated[
        bool | None,
        typer.Option(
            "--workflow/--no-workflow", help="Also write a GitHub workflow that runs the bot. A terminal is asked."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing patchbot.yaml.")] = False,
) -> None:
    """Find the series here and write patchbot.yaml."""
    from patchbot import disk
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
            proposal = propose_settings(tree, root.name.lstrip("-") or "main")
    if proposal:
        if not proposal.entries:
            raise UsageError(f"Found no folder of patches and no recipe with patches in {root}.")
        edit = Edit(SETTINGS_FILE, existing, proposal.text.encode(errors="surrogateescape"))
        backups = disk.write(root, Plan((Step("Add patchbot's settings", (edit,)),)))
        print(f"Wrote {SETTINGS_FILE}{f' (the old one is in {backups})' if backups else ''}:\n")
        print(printable(proposal.text))
        print("".join(f"Note: {one_line(note)}\n" for note in proposal.notes), end="")
    _offer_workflow(root, workflow)
    print("Next: patchbot check")


def _offer_workflow(root: Path, wanted: bool | None) -> None:
    from patchbot import disk
    from patchbot.github.workflow import ACTION, PATH, TEXT
    from patchbot.plan import Edit, Plan, Step

    if (root / PATH).exists():
        print(f"{PATH} exists already, and stays as it is.")
    elif wanted is None and not (sys.stdin.isatty() and sys.stdout.isatty()):
        print(f"`patchbot init --workflow` writes {PATH}, which runs the bot every day.")
    elif wanted or (wanted is None and typer.confirm(f"Write {PATH}, which runs the bot every day?")):
        disk.write(root, Plan((Step("Run patchbot every day", (Edit(PATH, None, TEXT.encode()),)),)))
        print(f"Wrote {PATH}. In it, replace {ACTION} with the repository that holds your copy of patchbot.")
