"""One issue, edited in place, that shows every series."""

from collections.abc import Sequence
from itertools import chain
from urllib.parse import quote

from patchbot.github.client import Client
from patchbot.github.job import Action, Entry
from patchbot.render.markdown.fitting import LIMIT, Section, fit
from patchbot.render.markdown.text import code, inert, paragraphs, row, text
from patchbot.render.wording import one_line, tally

TITLE = "Patch dashboard"
FOOTER = "patchbot edits this issue on every run that has news. Close it to stop that, and reopen it to resume."


def update_dashboard(client: Client, folder: str, entries: Sequence[Entry], create: bool = True) -> None:
    marker = f"<!-- patchbot:dashboard 1 /{quote(folder)} -->"
    body = paragraphs(overview(entries, LIMIT - len(FOOTER + marker)), FOOTER, marker)
    issues = chain(client.issues("open"), client.issues("closed"))
    issue = next((issue for issue in issues if marker in issue.text.split("\n")), None)
    if issue is None and create:
        client.create_issue(inert(one_line(f"{TITLE} {folder}")), body)
    elif issue and issue.state == "open" and issue.text != body:
        client.edit_issue(issue.number, body)


def overview(entries: Sequence[Entry], limit: int = LIMIT) -> str:
    """A table for each base branch, with errors first and what is up to date last."""
    header = row(["Series", "Pinned", "Newest", "Drift", "State"]) + "\n|---|---|---|---|---|"
    ordered = sorted(entries, key=lambda entry: (not entry.failure, entry.action in (Action.NOTHING, Action.PUSH)))
    branches = dict.fromkeys(entry.base for entry in entries)
    return fit(
        [
            Section(
                paragraphs(f"### {code(branch)}" if len(branches) > 1 else None, header),
                [[_row(entry)] for entry in ordered if entry.base == branch],
            )
            for branch in branches
        ],
        limit,
    )


def _row(entry: Entry) -> str:
    pinned = entry.tracked.series.version if entry.tracked else ""
    drift = tally(entry.report.patches) if entry.report else ""
    return row([code(entry.name), text(pinned), text(entry.newest), drift, _state(entry)])


def _state(entry: Entry) -> str:
    """Of the series, not of this run's deeds: the next run must come to the same words."""
    link = f"#{entry.pull.number} " if entry.pull else ""
    if entry.failure:
        return f"{link}**Error:** {text(entry.failure.message)}"
    if entry.action in (Action.OPEN, Action.UPDATE):
        return link + ("**needs a person**" if entry.needs_person else "ready")
    if entry.action in (Action.CAPPED, Action.TAKEN):
        return link + text(entry.action)
    if entry.action is Action.STUCK or (entry.needs_person and not entry.pull):
        return " ".join([f"{link}**{Action.STUCK}**", *map(text, entry.todo)])
    return link + Action.REFUSED if entry.pull else Action.NOTHING
