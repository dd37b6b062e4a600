"""What `check` and `refresh` print, and how they exit."""

import sys
from collections.abc import Mapping, Sequence

from patchbot.plan import Plan
from patchbot.render.json import Document, dumps, series_entry
from patchbot.render.wording import one_line, printable
from patchbot.report import Failure, Report

Results = Sequence[Report | Failure]


def exit_status(results: Results) -> int:
    return max((r.exit_status if isinstance(r, Failure) else int(r.needs_person) for r in results), default=0)


def print_json(results: Results, plans: Mapping[str, Plan] = {}) -> None:
    entries = [
        series_entry(result, None if isinstance(result, Failure) else plans.get(result.series.name))
        for result in results
    ]
    print(dumps(Document(1, entries)))
    print_failures(results)


def print_check(results: Results, *, verbose: bool, can_refresh: bool) -> None:
    from patchbot.render import advice, terminal

    console = terminal.open_console()
    for report in _reports(results):
        terminal.show_report(console, report, verbose=verbose)
        terminal.show_next(console, advice.after_check(report) if can_refresh and _can_be_pin(report) else [])
    print_failures(results)


def _can_be_pin(report: Report) -> bool:
    """`check` also looks at branches and older releases, to which `refresh` would refuse to move."""
    from patchbot.upstream.versions import COMMIT_ID, lead, looks_like_version, order

    pin, to = report.series.version, report.to
    if COMMIT_ID.fullmatch(pin):
        return bool(COMMIT_ID.fullmatch(to)) or looks_like_version(to.removeprefix(lead(to)))
    return to == pin or (looks_like_version(to.removeprefix(lead(pin))) and order(to) >= order(pin))


def print_refresh(results: Results, plans: Mapping[str, Plan], *, diff_of: Plan | None, verbose: bool) -> None:
    from patchbot.render import advice, terminal

    console = terminal.open_console()
    for report in _reports(results):
        terminal.show_report(console, report, verbose=verbose)
        terminal.show_plan(console, plans[report.series.name], written=diff_of is None)
        terminal.show_next(console, [] if diff_of else advice.after_refresh(report))
    if diff_of:
        terminal.show_diff(console, diff_of)
    print_failures(results)


def _reports(results: Results) -> list[Report]:
    return [result for result in results if isinstance(result, Report)]


def print_failures(results: Sequence[object]) -> None:
    sys.stdout.flush()
    for result in results:
        if isinstance(result, Failure):
            print(f"patchbot: {one_line(result.name)}: {printable(result.message)}", file=sys.stderr)
