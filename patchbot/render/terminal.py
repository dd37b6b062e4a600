"""A report for a terminal or a pipe. Users' text always goes in as `Text`, so it is never read as markup."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import diff_bytes, unified_diff

from rich.align import AlignMethod
from rich.console import Console, RenderableType
from rich.text import Text

from patchbot.diff import split_lines
from patchbot.diff.compression import unpacked
from patchbot.errors import BadPatchError
from patchbot.plan import Edit, Plan
from patchbot.render import details, sides, wording
from patchbot.render.advice import Advice
from patchbot.render.details import indented
from patchbot.render.reasons import reason_text
from patchbot.render.wording import counted, one_line, printable
from patchbot.report import PatchReport, Report, Status, Verification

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
UNWRAPPED = 100_000
FEW_PATCHES = 8
"""In a longer series, offsets and fuzz are only counted, and evidence is left to --verbose."""
FEW_HUNKS = 6
"""With more failed hunks than this, each patch shows the code of its first; with more such patches, of none."""
GAP = "  "
ALIGNMENT: tuple[AlignMethod, ...] = ("left", "left", "right", "right")
SAID_BY_COLUMNS = (Status.CLEAN, Status.OFFSET, Status.FUZZ)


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
    if report.refused:
        refused = f"{counted(len(report.refused), 'patch')} for offset or fuzz, until refreshed"
        show(console, Text(f"The build would refuse {refused}.", "yellow"))
    short = len(report.patches) <= FEW_PATCHES
    listed = report.patches if verbose else wording.by_attention(_worth_a_look(report, short))
    has_reasons = _show_table(console, listed)
    if listed and (rest := {*map(id, report.patches)} - {*map(id, listed)}):
        tally = wording.tally(patch for patch in report.patches if id(patch) in rest)
        show(console, Text(f"and {tally}, which --verbose lists", "dim"))

    conflicts = [patch for patch in report.pending if patch.status is Status.CONFLICT]
    failed = [sum(bool(hunk.conflict) for hunk in patch.hunks) for patch in conflicts]
    excerpts = FEW_HUNKS if sum(failed) <= FEW_HUNKS else int(len(conflicts) <= FEW_HUNKS)
    for patch in listed:
        width = console.width - 2
        brief = details.briefly(patch, width, excerpts=excerpts, with_evidence=short)
        parts = list(details.in_full(patch, width) if verbose else brief)
        explained = has_reasons or patch.status in SAID_BY_COLUMNS or (patch.dropped and not parts)
        _show_details(console, patch, parts, with_reason=not explained)
    if not verbose and (hidden := sum(max(count - excerpts, 0) for count in failed)):
        paragraph(console, [Text(f"--verbose shows the code of {counted(hidden, 'more failed hunk')}.", "dim")])
    paragraph(console, list(_verification(report.verification)))
    paragraph(console, [Text(f"Note: {one_line(note)}") for note in report.notes])


def _worth_a_look(report: Report, short: bool) -> list[PatchReport]:
    folded = (Status.CLEAN,) if short else SAID_BY_COLUMNS
    refused = {patch.patch.name for patch in report.refused}
    return [
        patch
        for patch in report.patches
        if patch.status not in folded or patch.doubts or patch.dropped or patch.patch.name in refused
    ]


def show_patches(console: Console, patches: Sequence[PatchReport]) -> None:
    """With the reasons of those that are pending."""
    if not _show_table(console, patches):
        for patch in patches:
            _show_details(console, patch, [], with_reason=patch.pending)


def _show_details(console: Console, patch: PatchReport, parts: list[RenderableType], *, with_reason: bool) -> None:
    if parts := [Text(_reason(patch))] * with_reason + parts:
        paragraph(console, [Text(one_line(patch.patch.name), "bold"), *map(indented, parts)])


def show_plan(console: Console, plan: Plan, *, written: bool) -> None:
    changed = f"{'Changed' if written else 'Would change'} {counted(len(plan.edits), 'file')}."
    blockers = (part for blocker in plan.blockers for part in _blocker(blocker))
    todo = (Text(f"To do: {one_line(todo)}") for todo in plan.todo)
    summary = [Text(changed)] if plan.edits else [] if plan.blockers else [Text("Nothing to change.")]
    held = (Text(f"{one_line(name)} stays in the series until that is mended.") for name in plan.held)
    paragraph(console, [*summary, *blockers, *held, *todo])


def _blocker(blocker: str) -> Iterator[RenderableType]:
    first, _, diff = blocker.partition("\n")
    yield Text(f"Warning: {one_line(first)}", "bold red")
    yield from (indented(Text(line, sides.COLOURS.get(line[:1], ""))) for line in printable(diff).splitlines())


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
                console.print(Text(line, sides.COLOURS.get(line[:1], "")), soft_wrap=True)
            else:
                console.file.write(f"{line}\n")  # Rich would turn its tabs into spaces.


def _diff(edit: Edit) -> Iterator[str]:
    path = edit.path.encode(errors="surrogateescape")
    old = b"/dev/null" if edit.before is None else b"a/" + path
    new = b"/dev/null" if edit.after is None else b"b/" + path
    for line in diff_bytes(unified_diff, _lines(edit.before or b""), _lines(edit.after or b""), old, new):
        yield printable(line).removesuffix("\n")
        if not line.endswith(b"\n"):
            yield "\\ No newline at end of file"


def _lines(content: bytes) -> list[bytes]:
    """A compressed patch is shown as its text."""
    with suppress(BadPatchError):
        content = unpacked(content)
    return split_lines(content)


def _show_table(console: Console, patches: Sequence[PatchReport]) -> bool:
    """Whether there was room for the reasons. A name that is too long gets a line of its own, and stays whole."""
    rows = [[Text(title, "dim") for title in ("Patch", "Status", "Offset", "Fuzz", "Reason")]] + [
        [Text(one_line(patch.patch.name)), _status(patch), *map(Text, _drift(patch)), Text(_reason(patch))]
        for patch in patches
    ]
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    has_reasons = sum(widths) + 4 * len(GAP) <= console.width
    room = max(console.width - sum(widths[1:4]) - 3 * len(GAP), len("Patch"))
    widths[0] = max(row[0].cell_len for row in rows if row[0].cell_len <= room)
    lines = []
    for row in rows:
        if row[0].cell_len > room:
            lines.append(row[0])
            row[0] = Text()
        for cell, side, width in zip(row, ALIGNMENT, widths, strict=False):
            cell.align(side, width)
        lines.append(Text(GAP).join(row if has_reasons else row[:-1]))
    paragraph(console, [Text("\n").join(lines)] if patches else [])
    return has_reasons


def _reason(patch: PatchReport) -> str:
    return one_line(reason_text(patch.reason))


def _status(patch: PatchReport) -> Text:
    return Text(f"{patch.status}{', dropped' if patch.dropped_on_request else ''}", COLOURS[patch.status])


def _drift(patch: PatchReport) -> tuple[str, str]:
    offset, fuzz = wording.largest_offset(patch), wording.largest_fuzz(patch)
    return f"{offset:+}" if offset else "", str(fuzz or "")


def _verification(verification: Verification | None) -> Iterator[RenderableType]:
    if verification is None:
        return
    style = "bold red" if verification.outcome == "regressed" else "bold"
    yield Text.assemble("Verify: ", (verification.outcome, style), f". {one_line(verification.reason)}")
    if verification.excerpt:
        yield indented(Text(printable(verification.excerpt).rstrip()))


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
