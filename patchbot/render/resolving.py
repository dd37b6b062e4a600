"""What `patchbot resolve` tells the person at each step."""

from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from patchbot.plan import Plan
from patchbot.render import advice, terminal
from patchbot.render.wording import command, counted, one_line
from patchbot.report import Report


def say(sentence: str, style: str = "") -> None:
    """Left for the terminal to wrap, so that paths can be copied."""
    terminal.open_console().print(Text(one_line(sentence), style), soft_wrap=True)


def show_written(report: Report, plan: Plan) -> None:
    """The patches that were rewritten, dropped or settled."""
    console = terminal.open_console()
    settled = [patch for patch in report.patches if patch.patch.base and not patch.pending]
    affected = [patch for patch in report.patches if patch.refreshed or patch.dropped or patch in settled]
    terminal.show_patches(console, affected)
    terminal.show_plan(console, plan, written=True)
    console.print()


def show_open(name: str, reason: str, hints: Sequence[str], work: Path) -> None:
    say(f"{name}: {reason}", "bold")
    for hint in hints:
        terminal.open_console().print(Text(f"  {one_line(hint)}"), soft_wrap=True)
    say(f"Work tree: {work}")


def show_conflicts(conflicted: Sequence[str], unmarked: Sequence[str], gone: Sequence[str], work: Path) -> None:
    advice = dict.fromkeys(unmarked, " (no markers: make it right, then `git add` or `git rm` it)")
    advice |= dict.fromkeys(gone, " (not in this release: move its changes and `git rm` it; `git add` brings it back)")
    for path in conflicted:
        say(f"Conflict: {work / path}{advice.get(path, '')}", "red")
    next_steps = [
        ("Once the files are right", command("resolve", "--continue")),
        ("To leave it for later", command("resolve", "--skip")),
        ("If it is no longer needed", command("resolve", "--drop")),
    ]
    terminal.show_next(terminal.open_console(), next_steps)


def show_end(reports: Sequence[Report], worked_in: Path | None) -> None:
    console = terminal.open_console()
    for report in reports:
        if report.pending:
            say(f"{report.series.name} {report.to}: {counted(len(report.pending), 'patch')} still pending.", "bold")
            terminal.show_patches(console, report.pending)
            terminal.show_next(console, advice.after_refresh(report))
        else:
            say(f"{report.series.name} {report.to}: nothing is left to resolve.")
            if not worked_in and (steps := advice.after_check(report)):
                terminal.show_next(console, steps)
    if worked_in:
        say(f"Review and commit any changes in {worked_in}")
    elif not any(report.pending for report in reports):
        say("The conflicts of a newer release can be resolved once `patchbot refresh` has moved there.")
