"""A report for a terminal or a pipe. Users' text always goes in as `Text`, so it is never read as markup."""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import diff_bytes, unified_diff

from rich.align import AlignMethod
from rich.console import Console, RenderableType
from rich.text import Text

from patchbot.diff import split_lines
from patchbot.diff.compression import unpacked
from patchbot.errors import BadPatchError
from patchbot.plan import Edit, Plan
from patchbot.render import advice, details, sides, wording
from patchbot.render.advice import Advice
from patchbot.render.details import indented
from patchbot.render.folding import Shown, Size, doubted_places, fold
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
    show(console, _headline(report, report.patches))
    _show_warnings(console, report)
    if verbose:
        _show_in_full(console, report.patches)
    else:
        _show_briefly(console, report)
    _show_remarks(console, report)


def show_chosen(console: Console, report: Report, names: Collection[str]) -> None:
    """Only these patches, in full, and what is said of the whole series."""
    if chosen := [patch for patch in report.patches if patch.patch.name in names]:
        show(console, _headline(report, chosen))
        _show_warnings(console, report)
        _show_in_full(console, chosen)
        _show_remarks(console, report)
        console.print()


def _show_warnings(console: Console, report: Report) -> None:
    if anyway := wording.applying_anyway(report):
        names = ", ".join(one_line(patch.patch.name) for patch in anyway)
        show(console, Text(f"Warning: {wording.APPLIES_ANYWAY}: {names}", "bold red"))
    if report.refused:
        refused = f"{counted(len(report.refused), 'patch')} for offset or fuzz, until refreshed"
        show(console, Text(f"The build would refuse {refused}.", "yellow"))


def _show_remarks(console: Console, report: Report) -> None:
    paragraph(console, list(_verification(report.verification)))
    paragraph(console, [Text(f"Note: {one_line(note)}") for note in report.notes])


def _headline(report: Report, patches: Sequence[PatchReport]) -> Text:
    moves = f"{report.series.version} -> {report.to}" if report.to != report.series.version else report.to
    return Text.assemble((one_line(f"{report.series.name} {moves}"), "bold"), f": {wording.tally(patches)}")


def _show_in_full(console: Console, patches: Sequence[PatchReport]) -> None:
    has_reasons = _show_table(console, patches)
    for patch in patches:
        paragraph(console, _details(patch, list(details.in_full(patch, console.width - 2)), has_reasons))


def _show_briefly(console: Console, report: Report) -> None:
    short = len(report.patches) <= FEW_PATCHES
    listed = wording.by_attention(_worth_a_look(report, short))
    has_reasons = _table(console, listed, starred=not short)[1]
    conflicts = [patch for patch in report.pending if patch.status is Status.CONFLICT]
    failed = [sum(bool(hunk.conflict) for hunk in patch.hunks) for patch in conflicts]
    excerpts = FEW_HUNKS if sum(failed) <= FEW_HUNKS else int(len(conflicts) <= FEW_HUNKS)
    parts = (details.briefly(patch, console.width - 2, excerpts=excerpts, with_evidence=short) for patch in listed)
    wholes = [_details(patch, list(own), has_reasons) for patch, own in zip(listed, parts, strict=True)]
    reasons = [_details(patch, [], has_reasons) if patch.pending else [] for patch in listed]
    sizes = (Size(_height(console, one), _height(console, other)) for one, other in zip(wholes, reasons, strict=True))
    shown = [Shown.WHOLE] * len(listed) if short else fold(list(sizes))
    folded = [patch for patch, how in zip(listed, shown, strict=True) if how is not Shown.WHOLE]
    doubted = [patch for patch in folded if patch.doubts]

    # The list of doubts names these, so they need no row.
    rowless = {id(patch) for patch in doubted if patch.status in SAID_BY_COLUMNS} - {*map(id, report.refused)}
    rows = [patch for patch in listed if id(patch) not in rowless or patch.dropped]
    _show_table(console, rows, with_reasons=has_reasons, starred=bool(folded) or advice.has_many_suggestions(rows))
    if rows and (rest := {*map(id, report.patches)} - {*map(id, rows)}):
        tally = wording.tally(patch for patch in report.patches if id(patch) in rest)
        show(console, Text(f"and {tally}, which --verbose lists", "dim"))
    for how, whole, reason in zip(shown, wholes, reasons, strict=True):
        paragraph(console, {Shown.WHOLE: whole, Shown.REASON: reason, Shown.NOTHING: []}[how])
    if doubted:
        title = Text("Doubts: compare these patches with upstream's changes at", "yellow")
        paragraph(console, [title, *(indented(Text(doubted_places(patch))) for patch in doubted)])
    if folded:
        paragraph(console, [Text(f"The details of {counted(len(folded), 'patch')} are folded. --verbose shows all.")])
        one = wording.command("check", report.series.name, "--to", report.to, "--show", "PATCH")
        console.print(Text.assemble("To see one in full: ", (one, "bold")), soft_wrap=True)
    elif hidden := sum(max(count - excerpts, 0) for count in failed):
        paragraph(console, [Text(f"--verbose shows the code of {counted(hidden, 'more failed hunk')}.", "dim")])


def _height(console: Console, parts: Sequence[RenderableType]) -> int:
    """As a paragraph."""
    return sum(len(console.render_lines(part, pad=False)) for part in parts) + bool(parts)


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
    has_reasons = _show_table(console, patches, starred=advice.has_many_suggestions(patches))
    for patch in patches:
        paragraph(console, _details(patch, [], has_reasons) if patch.pending else [])


def _details(patch: PatchReport, parts: list[RenderableType], table_has_reasons: bool) -> list[RenderableType]:
    explained = table_has_reasons or patch.status in SAID_BY_COLUMNS or (patch.dropped and not parts)
    parts = parts if explained else [Text(_reason(patch)), *parts]
    return [Text(one_line(patch.patch.name), "bold"), *map(indented, parts)] if parts else []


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


def show_next(console: Console, steps: Sequence[Advice]) -> None:
    """Ends a series' report. Commands are left for the terminal to wrap, so that they can be copied."""
    console.print()
    for purpose, command in steps:
        console.print(Text.assemble(f"{purpose}: ", (command, "bold")), soft_wrap=True)
    if steps:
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


def _show_table(
    console: Console, patches: Sequence[PatchReport], *, with_reasons: bool = True, starred: bool = False
) -> bool:
    """Whether it has the reasons. With `starred`, it marks the patches that have a suggestion."""
    table, has_reasons = _table(console, patches, with_reasons=with_reasons, starred=starred)
    paragraph(console, [table] if patches else [])
    if starred and any(patch.pending and patch.suggestion for patch in patches):
        show(console, Text("* has a suggestion", "dim"))
    return has_reasons


def _table(
    console: Console, patches: Sequence[PatchReport], *, with_reasons: bool = True, starred: bool = False
) -> tuple[Text, bool]:
    """And whether there was room for the reasons. A name that is too long gets a line of its own, and stays whole."""
    rows = [[Text(title, "dim") for title in ("Patch", "Status", "Offset", "Fuzz", "Reason")]] + [
        [Text(one_line(patch.patch.name)), _status(patch, starred), *map(Text, _drift(patch)), Text(_reason(patch))]
        for patch in patches
    ]
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    has_reasons = with_reasons and sum(widths) + 4 * len(GAP) <= console.width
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
    return Text("\n").join(lines), has_reasons


def _reason(patch: PatchReport) -> str:
    return one_line(reason_text(patch.reason))


def _status(patch: PatchReport, starred: bool) -> Text:
    star = "*" if starred and patch.pending and patch.suggestion else ""
    return Text(f"{patch.status}{star}{', dropped' if patch.dropped_on_request else ''}", COLOURS[patch.status])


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
