"""What `check` and `refresh` print, and how they exit."""

import sys
from collections.abc import Collection, Mapping, Sequence

from patchbot.plan import Plan
from patchbot.rebase import Outcome
from patchbot.render.json import Document, dumps, series_entry
from patchbot.render.wording import one_line, printable
from patchbot.report import Failure, Report

Results = Sequence[Report | Failure]


def exit_status(results: Sequence[Outcome | Report | Failure]) -> int:
    return max((r.exit_status if isinstance(r, Failure) else int(r.needs_person) for r in results), default=0)


def split(results: Sequence[Outcome | Failure]) -> tuple[Results, dict[str, Plan]]:
    """The reports, and the plans by the name of their series."""
    plans = {result.tracked.name: result.plan for result in results if isinstance(result, Outcome)}
    return [result.report if isinstance(result, Outcome) else result for result in results], plans


def print_json(results: Results, plans: Mapping[str, Plan] = {}) -> None:
    entries = [
        series_entry(result, None if isinstance(result, Failure) else plans.get(result.series.name))
        for result in results
    ]
    print(dumps(Document(1, entries)))
    print_failures(results)


def print_check(results: Results, plans: Mapping[str, Plan], *, verbose: bool, can_refresh: bool) -> None:
    from patchbot.render import advice, terminal

    console = terminal.open_console()
    for report in _reports(results):
        plan = plans[report.series.name]
        terminal.show_report(console, report, verbose=verbose)
        if plan.blockers:
            terminal.show_plan(console, plan, written=False)
        terminal.show_next(console, advice.after_check(report) if can_refresh and not plan.refusal else [])
    print_failures(results)


def print_chosen(results: Results, names: Collection[str]) -> None:
    from patchbot.render import terminal

    for report in _reports(results):
        terminal.show_chosen(terminal.open_console(), report, names)
    print_failures(results)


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
