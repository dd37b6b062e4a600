"""What `patchbot resolve` tells the person at each step."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import TextWrapper

from rich.text import Text

from patchbot.plan import Plan
from patchbot.render import advice, details, terminal
from patchbot.render.wording import command, counted, one_line, printable
from patchbot.report import Report


def say(sentence: str, style: str = "", *, indent: str = "", path: Path | None = None) -> None:
    """Wrapped between words only, and never inside `path`, so that paths can be copied."""
    console, text = terminal.open_console(), one_line(sentence)
    if path:
        whole = one_line(str(path))
        text = text.replace(whole, whole.replace(" ", "\0"))
    wrapper = TextWrapper(console.width, indent, indent + "  ", break_long_words=False, break_on_hyphens=False)
    for line in wrapper.wrap(text):
        console.print(Text(line.replace("\0", " "), style), soft_wrap=True)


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
        if ": patchbot " in hint:  # A command must stay on one line to be copied.
            terminal.open_console().print(Text(f"  {one_line(hint)}"), soft_wrap=True)
        else:
            say(hint, indent="  ")
    say(f"Work tree: {work}", path=work)


def show_conflicts(
    markers: Mapping[str, Sequence[tuple[int, str]]], unmarked: Sequence[str], gone: Sequence[str], work: Path
) -> None:
    """`markers` has the line and the reason of each conflict, by file."""
    advice = dict.fromkeys(unmarked, " (no markers: make it right, then `git add` or `git rm` it)")
    advice |= dict.fromkeys(gone, " (not in this release: move its changes and `git rm` it; `git add` brings it back)")
    for path, marked in markers.items():
        note = advice.get(path, "" if marked else " (its markers are gone)")
        say(f"Conflict: {work / path}{note}", "red", path=work / path)
        for line, reason in marked:
            terminal.show(
                terminal.open_console(), details.indented(Text(one_line(f"line {line}: {reason}").rstrip(":")))
            )
    next_steps = [
        ("Once the files are right", command("resolve", "--continue")),
        ("To leave it for later", command("resolve", "--skip")),
        ("If it is no longer needed", command("resolve", "--drop")),
    ]
    terminal.show_next(terminal.open_console(), next_steps)


def show_trial(name: str, remark: str, log: str, *, suggested: bool) -> None:
    say(f"{name} has {'a' if suggested else 'no'} suggestion from it. {remark}", "green" if suggested else "yellow")
    if log:
        terminal.show(terminal.open_console(), details.indented(Text(printable(log), "dim")))


def show_suggestions(report: Report, tried: str) -> None:
    if not report.pending:
        show_end([report], None)
        return
    console = terminal.open_console()
    suggested = [patch for patch in report.pending if patch.suggestion]
    console.print()
    pending = counted(len(report.pending), "patch")
    say(f"{report.series.name} {report.to}: {pending} pending, {len(suggested)} with a suggestion.", "bold")
    for patch in suggested:
        parts = map(details.indented, details.suggestion(patch, console.width - 2))
        terminal.paragraph(console, [Text(one_line(patch.patch.name), "bold"), *parts])
    seen = any(attempt.command == tried for patch in report.pending for attempt in patch.patch.attempts)
    again = [
        (
            "It has tried these patches now. To repeat that",
            command("resolve", report.series.name, "--with", tried, "--again"),
        )
    ]
    terminal.show_next(console, advice.after_refresh(report) + again * seen)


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
        say(f"Review and commit any changes in {worked_in}", path=worked_in)
    elif not any(report.pending for report in reports):
        say("The conflicts of a newer release can be resolved once `patchbot refresh` has moved there.")
