"""A report for a terminal or a pipe. Users' text always goes in as `Text`, so it is never read as markup."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from difflib import diff_bytes, unified_diff

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from patchbot.diff import split_lines
from patchbot.plan import Edit, Plan
from patchbot.render import wording
from patchbot.render.advice import Advice
from patchbot.render.reasons import reason_text
from patchbot.render.sides import sides
from patchbot.render.wording import counted, one_line, printable
from patchbot.report import HunkReport, PatchReport, Report, Status, Verification

COLOURS = {
    Status.CLEAN: "green",
    Status.OFFSET: "green",
    Status.FUZZ: "cyan",
    Status.MERGED: "cyan",
    Status.UPSTREAMED: "blue",
    Status.SUPERSEDED: "yellow",
    Status.CONFLICT: "bold red",
    Status.BLOCKED: "yellow",
    Status.BROKEN: "bold red",
}
DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
UNWRAPPED = 100_000
NARROWEST_TABLE = 72
FEW_HUNKS = 6
"""With more failed hunks than this in a series, only each patch's first shows its code."""
EVIDENCE_SHOWN = 3


def open_console() -> Console:
    """Nothing is wrapped or cut in a pipe, so that names can be searched for."""
    return Console(width=None if sys.stdout.isatty() else UNWRAPPED, highlight=False, markup=False, emoji=False)


def show_report(console: Console, report: Report, *, verbose: bool = False) -> None:
    moves = f"{report.series.version} -> {report.to}" if report.to != report.series.version else report.to
    show(
        console,
        Text.assemble((one_line(f"{report.series.name} {moves}"), "bold"), f": {wording.tally(report.patches)}"),
    )
    if anyway := wording.applying_anyway(report):
        names = ", ".join(one_line(patch.patch.name) for patch in anyway)
        show(console, Text(f"Warning: {wording.APPLIES_ANYWAY}: {names}", "bold red"))
    show_patches(console, report.patches)
    conflicts = [
        [hunk for hunk in patch.hunks if hunk.conflict] for patch in report.pending if patch.status is Status.CONFLICT
    ]
    total = sum(map(len, conflicts))
    with_code = [hunk for hunks in conflicts for hunk in (hunks if verbose or total <= FEW_HUNKS else hunks[:1])]
    for patch in report.patches:
        if details := list(_details(patch, with_code, console.width, verbose)):
            paragraph(console, [Text(one_line(patch.patch.name), "bold"), *map(_indented, details)])
    if hidden := total - len(with_code):
        paragraph(console, [Text(f"--verbose shows the code of {counted(hidden, 'more hunk')}.", "dim")])
    paragraph(console, list(_verification(report.verification)))
    paragraph(console, [Text(f"Note: {one_line(note)}") for note in report.notes])


def show_patches(console: Console, patches: Sequence[PatchReport]) -> None:
    if patches:
        paragraph(console, [_table(patches, console.width) if console.width >= NARROWEST_TABLE else _list(patches)])


def show_plan(console: Console, plan: Plan, *, written: bool) -> None:
    changed = f"{'Changed' if written else 'Would change'} {counted(len(plan.edits), 'file')}."
    blockers = (Text(f"Warning: {one_line(blocker)}", "bold red") for blocker in plan.blockers)
    todo = (Text(f"To do: {one_line(todo)}") for todo in plan.todo)
    paragraph(console, [Text(changed if plan.edits else "Nothing to change."), *blockers, *todo])


def show_next(console: Console, advice: Sequence[Advice]) -> None:
    """Ends a series' report. Commands are left for the terminal to wrap, so that they can be copied."""
    console.print()
    for purpose, command in advice:
        console.print(Text.assemble(f"{purpose}: ", (command, "bold")), soft_wrap=True)
    if advice:
        console.print()


def show_diff(console: Console, plan: Plan) -> None:
    for edit in plan.edits:
        for line in _diff(edit):
            if console.is_terminal:
                console.print(Text(line, DIFF_COLOURS.get(line[:1], "")), soft_wrap=True)
            else:
                console.file.write(f"{line}\n")  # Rich would turn its tabs into spaces.


def _diff(edit: Edit) -> Iterator[str]:
    path = edit.path.encode(errors="surrogateescape")
    old = b"/dev/null" if edit.before is None else b"a/" + path
    new = b"/dev/null" if edit.after is None else b"b/" + path
    for line in diff_bytes(unified_diff, split_lines(edit.before or b""), split_lines(edit.after or b""), old, new):
        yield printable(line).removesuffix("\n")
        if not line.endswith(b"\n"):
            yield "\\ No newline at end of file"


def _table(patches: Iterable[PatchReport], width: int) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("Patch", overflow="fold")
    table.add_column("Status", no_wrap=True)
    table.add_column("Offset", justify="right", no_wrap=True)
    table.add_column("Fuzz", justify="right", no_wrap=True)
    table.add_column("Reason", overflow="fold")
    for patch in patches:
        said_by_columns = patch.status in (Status.CLEAN, Status.OFFSET) and width < UNWRAPPED
        reason = Text("" if said_by_columns else one_line(reason_text(patch.reason)))
        table.add_row(Text(one_line(patch.patch.name)), _status(patch), *_drift(patch), reason)
    return table


def _list(patches: Iterable[PatchReport]) -> Text:
    def entry(patch: PatchReport) -> Text:
        drift = "".join(
            f", {kind} {value}" for kind, value in zip(("offset", "fuzz"), _drift(patch), strict=True) if value
        )
        return Text.assemble(
            f"{one_line(patch.patch.name)}\n  ", _status(patch), f"{drift}: {one_line(reason_text(patch.reason))}"
        )

    return Text("\n").join(map(entry, patches))


def _status(patch: PatchReport) -> Text:
    return Text(f"{patch.status}{', dropped' if patch.dropped_on_request else ''}", COLOURS[patch.status])


def _drift(patch: PatchReport) -> tuple[str, str]:
    offset, fuzz = wording.largest_offset(patch), wording.largest_fuzz(patch)
    return f"{offset:+}" if offset else "", str(fuzz or "")


def _details(
    patch: PatchReport, with_code: Sequence[HunkReport], width: int, verbose: bool
) -> Iterator[RenderableType]:
    for doubt in patch.doubts:
        yield Text(f"Doubt: {one_line(reason_text(doubt.reason))}", "yellow")
        yield _indented(Text(f"{wording.place(doubt.place)}: {one_line(doubt.text)}".removesuffix(": ")))
    if verbose or patch.dropped or patch.status is Status.SUPERSEDED:
        if patch.cves:
            yield Text(f"names {', '.join(patch.cves)}", "yellow")
        yield from map(Text, wording.evidence_lines(patch.evidence, sys.maxsize if verbose else EVIDENCE_SHOWN))
    if verbose:
        listed = patch.hunks
    elif patch.pending and patch.status is Status.CONFLICT:
        listed = tuple(hunk for hunk in patch.hunks if not hunk.status.settled)
        if fine := [hunk for hunk in patch.hunks if hunk.status.settled]:
            yield Text(f"fine: {_numbers(fine)}", "green")
    else:
        return
    for hunk in listed:
        yield Text.assemble(f"{one_line(hunk.file)} #{hunk.number}: ", (hunk.status, COLOURS[hunk.status]), _fate(hunk))
        if conflict := hunk.conflict:
            if any(hunk is other for other in with_code):
                yield _indented(sides(conflict, width - 4, in_full=verbose))
            if conflict.likely_home:
                yield Text(f"  the code has most likely gone to {wording.place(conflict.likely_home)}")
            yield from (Text(f"  changed by {wording.commit(commit)}") for commit in conflict.commits)


def _numbers(hunks: Iterable[HunkReport]) -> str:
    """Such as "a.c #1-3, #5; b.c #1"."""
    runs: dict[str, list[range]] = {}
    for hunk in hunks:
        own = runs.setdefault(hunk.file, [])
        start = own.pop().start if own and own[-1].stop == hunk.number else hunk.number
        own.append(range(start, hunk.number + 1))
    return "; ".join(
        f"{one_line(file)} " + ", ".join(f"#{run[0]}-{run[-1]}" if len(run) > 1 else f"#{run[0]}" for run in own)
        for file, own in runs.items()
    )


def _fate(hunk: HunkReport) -> str:
    placed = f" at {wording.place(hunk.placed)}" if hunk.placed else ""
    reason = f". {one_line(reason_text(hunk.conflict.reason)).removesuffix('.')}" if hunk.conflict else ""
    gnu = (
        "rejects it" if hunk.line is None else f"applies it at line {hunk.line}, offset {hunk.offset}, fuzz {hunk.fuzz}"
    )
    return f"{placed}{reason}. GNU patch {gnu}."


def _verification(verification: Verification | None) -> Iterator[RenderableType]:
    if verification is None:
        return
    style = "bold red" if verification.outcome == "regressed" else "bold"
    yield Text.assemble("Verify: ", (verification.outcome, style), f". {one_line(verification.reason)}")
    if verification.excerpt:
        yield _indented(Text(printable(verification.excerpt).rstrip()))


def _indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)


def paragraph(console: Console, parts: Sequence[RenderableType]) -> None:
    if parts:
        console.print()
    for part in parts:
        show(console, part)


def show(console: Console, part: RenderableType) -> None:
    """Without the spaces with which Rich fills each line."""
    for segments in console.render_lines(part, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)
