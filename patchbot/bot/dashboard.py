"""One issue, edited in place, that shows every series."""

from collections.abc import Sequence
from typing import Literal
from urllib.parse import quote

from patchbot.bot.job import Action, SeriesResult
from patchbot.forges.protocol import Forge, Issue
from patchbot.render.markdown.fitting import LIMIT, Section, fit
from patchbot.render.markdown.text import code, inert, paragraphs, row, text
from patchbot.render.wording import one_line

TITLE = "Patch dashboard"
FOOTER = "patchbot edits this issue on every run that has news. Close it to stop that, and reopen it to resume."


def update_dashboard(forge: Forge, folder: str, results: Sequence[SeriesResult], create: bool = True) -> None:
    marker = f"<!-- patchbot:dashboard 1 /{quote(folder)} -->"
    body = paragraphs(overview(results, LIMIT - len(FOOTER + marker)), FOOTER, marker)

    def is_ours(issue: Issue) -> bool:
        by_us = issue.author == forge.account.login if forge.account else issue.by_bot
        return by_us and marker in issue.body.split("\n")

    def found(state: Literal["open", "closed"]) -> list[Issue]:
        return sorted(filter(is_ours, forge.issues(state)), key=lambda issue: issue.number)

    issues = found("open")
    if not issues and create and not any(map(is_ours, forge.issues("closed"))):
        forge.create_issue(inert(one_line(f"{TITLE} {folder}")), body)
        issues = found("open")  # Another run may have made one at the same moment.
    for duplicate in issues[1:]:
        forge.edit_issue(duplicate, f"The dashboard is #{issues[0].number}.", close=True)
    if issues and issues[0].body != body:
        forge.edit_issue(issues[0], body)


def overview(results: Sequence[SeriesResult], limit: int = LIMIT) -> str:
    """A table for each base branch: errors first, then pull requests, and what is up to date last."""
    header = row(["Series", "Pinned", "Newest", "Drift", "State"]) + "\n|---|---|---|---|---|"
    ordered = sorted(results, key=lambda one: (not one.failure, _is_done(one), one.action is Action.CAPPED))
    branches = dict.fromkeys(one.base for one in results)
    return fit(
        [
            Section(
                paragraphs(f"### {code(branch)}" if len(branches) > 1 else None, header),
                [[_row(one)] for one in ordered if one.base == branch],
            )
            for branch in branches
        ],
        limit,
    )


def _is_done(result: SeriesResult) -> bool:
    return result.action in (Action.NOTHING, Action.PUSH, Action.MERGE)


def _row(result: SeriesResult) -> str:
    pinned = result.tracked.series.version if result.tracked else ""
    return row([code(result.name), text(pinned), text(result.newest), result.drift, _state(result)])


def _state(result: SeriesResult) -> str:
    """Of the series, not of this run's deeds: the next run must come to the same words."""
    link = f"{result.pull.reference} " if result.pull else ""
    if result.failure:
        return f"{link}**Error:** {text(result.failure.message)}"
    if result.action in (Action.OPEN, Action.UPDATE):
        return link + ("**needs a person**" if result.needs_person else "ready")
    if result.action in (Action.CAPPED, Action.TAKEN, Action.REFUSED, Action.UNREACHED):
        return link + text(result.action)
    if result.needs_person:
        return " ".join([f"**{Action.STUCK}**", *map(text, result.todo)])
    return f"left to {text(result.left_to)}" if result.left_to else Action.NOTHING
