"""One run over one repository, from start to finish."""

from collections.abc import Sequence
from contextlib import closing, suppress

from msgspec.structs import replace

from patchbot.errors import PatchbotError, UsageError
from patchbot.github import description
from patchbot.github.client import Client
from patchbot.github.clone import Clone
from patchbot.github.dashboard import update_dashboard
from patchbot.github.desired import new_marker
from patchbot.github.job import Action, Entry, Job, NoSettingsError, Summary
from patchbot.github.keeper import Keeper, failure_of, measured
from patchbot.github.proposal import Proposal, propose_all
from patchbot.github.reconcile import side_feature
from patchbot.github.situation import Base, Situation, read_base
from patchbot.github.transport import GitHubError
from patchbot.github.verdicts import Verifier
from patchbot.project.config import load_settings
from patchbot.project.tracking import Tracked, track
from patchbot.report import Failure
from patchbot.settings import SETTINGS_FILE
from patchbot.tree import Tree
from patchbot.upstream import Access


def run(job: Job) -> Summary:
    with closing(Clone(job.clone, job.connection)) as clone, closing(Client(job.connection, job.dry_run)) as client:
        default = _default_base(job, client, clone)
        settings = default.settings.bot
        keeper = Keeper(job, client, clone, settings.max_open)
        entries: list[Entry] = []
        bases = dict.fromkeys(settings.bases or [default.branch])
        if not job.names:
            keeper.close_outside(bases)
        for branch in bases:
            try:
                base = default if branch == default.branch else read_base(client, clone, branch)
                entries += _look_after(base, job, keeper)
            except PatchbotError as error:
                entries.append(_failed(branch, failure_of(branch, error)))
        if settings.dashboard and not (job.dry_run or job.names):
            with side_feature(keeper.warnings.append, "update the dashboard"):
                update_dashboard(client, clone.folder, entries)
        return Summary(tuple(entries), tuple(keeper.warnings))


def preview(tree: Tree, access: Access, verifier: Verifier, names: Sequence[str] = (), jobs: int = 1) -> Summary:
    """The pull requests that these files call for, with no word to GitHub."""
    base = Base("", "", tree, load_settings(tree))
    found = track(tree, base.settings, names)
    situations = [Situation(base, item) for item in found if isinstance(item, Tracked)]
    entries = list(map(_previewed, situations, propose_all(situations, access, verifier, jobs)))
    return Summary(tuple(_in_order(base, found, entries)))


def _default_base(job: Job, client: Client, clone: Clone) -> Base:
    branch = client.repository.default_branch
    try:
        return read_base(client, clone, branch)
    except UsageError as error:
        if not (job.dry_run or isinstance(error, NoSettingsError)):
            entry = _failed(branch, failure_of(SETTINGS_FILE, error))
            with suppress(GitHubError):  # The settings would have said whether a new dashboard is welcome.
                update_dashboard(client, clone.folder, [entry], create=False)
        raise


def _look_after(base: Base, job: Job, keeper: Keeper) -> list[Entry]:
    found = track(base.tree, base.settings, job.names)
    situations = [keeper.observe(base, item) for item in found if isinstance(item, Tracked)]
    if len(situations) == len(found) and not job.names:  # A recipe that cannot be read may hide a series.
        keeper.close_all_but(base, {item.name for item in found})
    # Those with a pull request go first, as closing one makes room for another.
    situations.sort(key=lambda situation: situation.ours is None)
    proposals = propose_all(situations, job.access, job.verifier, job.jobs)
    return _in_order(base, found, list(map(keeper.settle, situations, proposals)))


def _previewed(situation: Situation, proposal: Proposal | Failure) -> Entry:
    entry = measured(situation, proposal)
    if isinstance(proposal, Failure) or not proposal.plan.steps:
        return entry
    body = description.body(situation, proposal, situation.branch, None, new_marker(situation, proposal))
    return replace(entry, action=Action.OPEN, title=description.title(proposal.report), body=body)


def _in_order(base: Base, found: Sequence[Tracked | Failure], entries: Sequence[Entry]) -> list[Entry]:
    by_name = {entry.name: entry for entry in entries}
    return [_failed(base.branch, item) if isinstance(item, Failure) else by_name[item.name] for item in found]


def _failed(branch: str, failure: Failure) -> Entry:
    return Entry(name=failure.name, base=branch, failure=failure)
