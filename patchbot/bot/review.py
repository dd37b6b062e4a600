"""Checks anyone's pull request and, where that is asked for, adds the commits that make its patches fit its version."""

import re
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from patchbot.bot.carrying import carry_together, committed
from patchbot.bot.checks import MOST_SERIES, conclude
from patchbot.bot.choices import commands
from patchbot.bot.clone import MovedError, PushError
from patchbot.bot.downgrades import FORWARD_ONLY, missing_patches, moved_back_from
from patchbot.bot.job import Job, NoSettingsError
from patchbot.bot.marker import BRANCH_PREFIX, hidden
from patchbot.bot.observe import BaseBranch, comments_on, new_requests, read_base, revision
from patchbot.bot.untrusted import touched_series
from patchbot.bot.workspace import Workspace, open_workspace
from patchbot.errors import UnavailableError, UsageError
from patchbot.forges.protocol import CheckResult, Comment, Pull, RefusedError
from patchbot.plan import Plan
from patchbot.project.tracking import Tracked
from patchbot.rebase import Context, Outcome, Request, check_all
from patchbot.render import wording
from patchbot.render.markdown import report as sections
from patchbot.render.markdown.fitting import LIMIT, Section, fit
from patchbot.render.markdown.text import code, fenced, folded, paragraphs, text
from patchbot.report import Failure, Report, Status

TAG = "patchbot:repair 1"
ATTEMPTS = 3
"""For a branch that moves while it is being repaired."""
MOST_REPAIRS, REMEMBERED = 3, 20
"""Of the same content. More means that whoever owns the branch keeps taking the repair off."""
LONGEST_DIFF = 300
OTHER_RELEASE = "This pull request names another upstream, which may lack a fix that the base branch's has taken."
OVERWRITABLE = {"dependabot[bot]": "[dependabot skip]"}
"""What lets each bot go on rebasing its branch over our commits."""
WHAT_IS_LEFT = {
    "success": "Every patch is settled.",
    "neutral": "Not everything could be checked.",
    "failure": "The check fails until the rest is settled.",
}


class Reviewed(Struct, frozen=True):
    check: CheckResult
    posted: bool
    """False where the token may not post it, so that only the exit status can tell."""
    repair: str | None = None
    """What was done, in Markdown."""
    diff: bytes = b""
    """The repair, where it was not pushed."""
    warnings: tuple[str, ...] = ()


class RepairRecord(Struct, frozen=True, omit_defaults=True):
    """Hidden in the first line of our one comment."""

    heard: int = 0
    """The id of the last `/patchbot fix` that was obeyed."""
    repaired: tuple[tuple[str, str], ...] = ()
    """The commit and the tree of each head that got a repair."""
    state: str = ""
    """The versions that the comment speaks of, and the check's conclusion."""


def review(job: Job, number: int, fix: bool = False) -> Reviewed | None:
    """None where the pull request is closed, or touches no series."""
    with job.access.one_run() as access, open_workspace(replace(job, access=access)) as space:
        for _ in range(ATTEMPTS - 1):
            with suppress(MovedError):
                return review_pull(space, space.forge.pull(number), fix)
        return review_pull(space, space.forge.pull(number), fix)


def review_pull(space: Workspace, pull: Pull, fix: bool = False) -> Reviewed | None:
    if pull.state != "open" or pull.head is None:
        return None
    try:
        base = read_base(space, pull.base)
    except NoSettingsError:
        return None
    # The forge may take a moment to learn of a push.
    head = (pull.source == space.source and space.clone.base_tip(pull.branch)) or pull.head
    fork_point = space.clone.fork_point(base.commit, head) or base.commit
    under_review = _UnderReview(space, pull, base, fork_point)
    if not (results := under_review.check(head)):
        return None

    comments = comments_on(space, pull)
    comment = next((one for one in comments if one.body.startswith(f"<!-- {TAG} ") and space.wrote(one)), None)
    record = _read_record(comment)
    requests = reversed(new_requests(space, comments, record.heard))
    asked = next((one.id for one in requests if ("fix", "") in commands(one.body)), None)
    # Once asked, it goes on repairing whatever the other bot pushes. Its own branches it rebuilds instead.
    wanted = fix or asked or comment or pull.author in base.settings.bot.fix
    if not wanted or (pull.branch.startswith(BRANCH_PREFIX) and not (fix or asked)):
        return _posted(space, head, Reviewed(conclude(results, space.clone.folder), False))

    repair = under_review.repair(head, record, insisted=asked is not None)
    if repair.pushed:
        record = replace(record, repaired=(*record.repaired, (head[:12], space.clone.tree_id(head)[:12]))[-REMEMBERED:])
        head, results = repair.pushed, under_review.check(repair.pushed) or results
    check = conclude(results, space.clone.folder)
    state = " ".join([*(report.to for report in repair.reports), check.conclusion])
    words = _describe(repair, pull, check)
    has_news = repair.plan.steps or asked or state != record.state
    if has_news and not space.job.dry_run:
        content = f"{hidden(TAG, replace(record, heard=asked or record.heard, state=state))}\n{words}"
        with space.trying_to("comment"):
            if comment is None:
                space.forge.add_comment(pull, content)
            elif comment.body != content:
                space.forge.edit_comment(pull, comment, content)
    return _posted(space, head, Reviewed(check, False, words, repair.diff))


class _Repair(Struct, frozen=True):
    reports: Sequence[Report] = ()
    plan: Plan = Plan()
    pushed: str | None = None
    obstacle: str | None = None
    """Why it was not pushed."""
    diff: bytes = b""


class _UnderReview(Struct, frozen=True):
    space: Workspace
    pull: Pull
    base: BaseBranch
    fork_point: str

    def check(self, head: str) -> list[Outcome | Failure]:
        """As it would merge, or one that lags behind a bump would be blamed for what the bump has refreshed."""
        lags = self.fork_point != self.base.commit
        merged = self.space.clone.merged(self.fork_point, self.base.commit, head) if lags else None
        start = self.base.commit if merged else self.fork_point
        found, context = self._read(merged or head, start)
        results = check_all(found, context, Request(pinned=True))
        for tracked, old in _downgrades(found, context):
            results += filter(None, [missing_patches(tracked, old, revision(self.space, start))])
        if failure := next((one for one in results if isinstance(one, Failure) and one.exit_status == 3), None):
            raise UnavailableError(f"{failure.name}: {failure.message}")
        return results

    def repair(self, head: str, record: RepairRecord, insisted: bool) -> _Repair:
        space, settings = self.space, self.base.settings.commits
        found, context = self._read(head, self.fork_point)
        group = [item for item in found if isinstance(item, Tracked)]
        if downgrades := _downgrades(group, context):
            tracked, old = downgrades[0]
            return _Repair(obstacle=FORWARD_ONLY.format(name=tracked.name, old=old, new=tracked.series.version))
        try:
            reports, plan = carry_together(group, context, Request(pinned=True)) if group else ([], Plan())
        except UsageError as error:
            return _Repair(obstacle=str(error))
        if not plan.steps:
            return _Repair(reports, plan)

        committer = space.committer(settings, [tracked.series for tracked in group], self.base.name)
        committer = replace(committer, footer=OVERWRITABLE.get(self.pull.author, ""))
        unchecked = {item.name for item in found if isinstance(item, Failure)}
        drops_blindly = any(
            one.dropped for report in reports if report.series.name in unchecked for one in report.patches
        )
        obstacle = OTHER_RELEASE if drops_blindly else self._obstacle(head, record, insisted)
        if obstacle is None:
            try:
                commit = space.commit(plan, head, committer, own_branch=False)
                if unchecked or _wants_review(reports, plan):
                    self._turn_off_auto_merge()
                space.clone.push(self.pull.branch, commit, head)
                return _Repair(reports, plan, commit)
            except (PushError, RefusedError):
                obstacle = "The push was refused."
        diff = space.clone.diff(head, space.clone.commits.edited(head, plan.edits))
        return _Repair(reports, plan, None, obstacle, diff)

    def _obstacle(self, head: str, record: RepairRecord, insisted: bool) -> str | None:
        if self.space.job.dry_run:
            return "This is a dry run."
        if self.pull.source != self.space.source:
            return "The branch is in a fork."
        if self.pull.branch in (self.space.forge.repository.default_branch, *self.base.settings.bot.bases):
            return "The branch is a base branch."
        tree = self.space.clone.tree_id(head)
        taken_off = any(head.startswith(commit) for commit, _ in record.repaired)
        if not insisted and (taken_off or sum(tree.startswith(one) for _, one in record.repaired) >= MOST_REPAIRS):
            return "The repair was taken off this branch, so patchbot pushes it again only on `/patchbot fix`."
        return None

    def _turn_off_auto_merge(self) -> None:
        """What patchbot would not land by itself must not land by the other bot's auto-merge."""
        if self.pull.auto_merge or not self.space.forge.capabilities.shows_auto_merge:
            self.space.forge.disable_auto_merge(self.pull)

    def _read(self, commit: str, start: str) -> tuple[list[Tracked | Failure], Context]:
        space, base = self.space, self.base
        files, changed = revision(space, commit), space.clone.changed_paths(start, commit)
        found = list(touched_series(base, space.clone.tree(start), files.tree, changed))
        access = replace(space.job.access, root=None)  # Its files must not lead outside the repository.
        author = space.author(base.settings.commits)
        return found, Context(files.tree, access, author, repository=files.history, trusted=base.files.tree)


def _downgrades(found: Sequence[Tracked | Failure], context: Context) -> list[tuple[Tracked, str]]:
    """Each with the newer release that it leaves."""
    return [(item, old) for item in found if isinstance(item, Tracked) and (old := moved_back_from(item, context))]


def _wants_review(reports: Sequence[Report], plan: Plan) -> bool:
    patches = (patch for report in reports for patch in report.patches)
    return bool(plan.blockers or plan.todo) or any(
        one.pending or one.doubts or one.status is Status.MERGED for one in patches
    )


def _posted(space: Workspace, head: str, reviewed: Reviewed) -> Reviewed:
    try:
        if not space.job.dry_run:
            space.forge.post_check(head, reviewed.check)
            reviewed = replace(reviewed, posted=True)
    except RefusedError as error:
        space.warnings.append(f"could not post the check: {error}")
    return replace(reviewed, warnings=tuple(space.warnings))


def _read_record(comment: Comment | None) -> RepairRecord:
    with suppress(msgspec.DecodeError):
        if comment and (found := re.match(rf"<!-- {TAG} (\{{.*\}}) -->", comment.body)):
            return msgspec.json.decode(found[1], type=RepairRecord)
    return RepairRecord()


def _describe(repair: _Repair, pull: Pull, check: CheckResult) -> str:
    reports, plan = repair.reports[:MOST_SERIES], repair.plan
    what = ", ".join(f"**{text(report.series.name)}** {text(report.to)}" for report in reports)
    left = WHAT_IS_LEFT[check.conclusion]
    if repair.pushed:
        parts = [Section(f"patchbot carried the patches to {what}. {left}")]
    elif repair.obstacle:
        refresh = "\n".join(wording.command("refresh", one.series.name, "--to", one.to) for one in reports)
        fits = 0 < repair.diff.count(b"\n") <= LONGEST_DIFF and len(repair.diff) < LIMIT // 3
        parts = [
            Section(f"patchbot has not repaired the patches here. {text(repair.obstacle)}"),
            *[Section(paragraphs(f"Run this on {code(pull.branch)}:", fenced(refresh, "sh")))] * bool(refresh),
            *[Section(folded("What that changes", fenced(repair.diff, "diff", LONGEST_DIFF)))] * fits,
        ]
    else:
        parts = [Section(f"patchbot has nothing to change{f' for {what}' * bool(what)}. {left}")]
    parts += sections.bullets("The build would not get what was checked", plan.blockers)
    parts += sections.bullets("Before merging", plan.todo)
    for report in reports:
        advice = f"Settle them on this branch with {code(wording.command('resolve', report.series.name))}, and push."
        parts += [Section(f"## {text(report.series.name)}")] * (len(reports) > 1)
        parts += [
            *sections.attention(report, advice),
            *sections.drift(report),
            *sections.changes(committed(report, plan)),
        ]
    return fit(parts, LIMIT - 2000)
