"""Makes a series' branch and pull request what they should be.

Each step looks before it writes, and the order is such that a run killed between any two leaves nothing mergeable
that should not be.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from patchbot.errors import UnavailableError
from patchbot.github import description
from patchbot.github.client import Client, unless_refused
from patchbot.github.clone import Clone, MovedError
from patchbot.github.connection import BRANCH_PREFIX
from patchbot.github.desired import commit_status, new_marker
from patchbot.github.marker import Marker, with_marker
from patchbot.github.proposal import Proposal
from patchbot.github.records import Pull
from patchbot.github.situation import Ours, Situation
from patchbot.github.transport import GitHubError, LockedOutError
from patchbot.render.markdown.text import code, paragraphs, text

KEPT_PREFIX = "patchbot-kept/"
STEPPED_BACK = (
    "This branch now has commits that are not mine, so I will not push to it again. I still check it on every run "
    "and keep the description and the status current. To hand it back, tick **Fresh start**."
)

Warn = Callable[[str], None]


@contextmanager
def side_feature(warn: Warn, what: str) -> Iterator[None]:
    try:
        yield
    except LockedOutError:
        raise
    except UnavailableError as error:
        warn(f"could not {what}: {error}")


def withdraw(client: Client, clone: Clone, warn: Warn, ours: Ours, reason: str) -> None:
    """Closes our pull request, and removes its branch unless a person has worked on it."""
    pull, farewell = ours.pull, f"Closing this. {text(reason)}"
    body, unsaid = with_marker(pull.text, replace(ours.marker, withdrawn=True)), farewell
    with unless_refused():
        client.say_once(pull, "closing", farewell)
        unsaid = ""
    client.edit_pull(pull.number, state="closed", body=paragraphs(unsaid, body))
    with side_feature(warn, f"remove the branch {pull.head.ref}"):
        if (head := clone.head(pull.head.ref)) and head.base:
            clone.push(pull.head.ref, None, head.commit)


class Publication:
    """One series' pull request, on its way from what it is to what it should be."""

    def __init__(
        self,
        client: Client,
        clone: Clone,
        warn: Warn,
        situation: Situation,
        proposal: Proposal,
        describe: Callable[[Marker], str],
    ) -> None:
        self._client, self._clone, self._warn = client, clone, warn
        self._situation, self._proposal, self._describe = situation, proposal, describe
        self._marker = new_marker(situation, proposal)
        self._draft = proposal.needs_person

    def publish(self, branch: str, auto_merge: bool) -> Pull:
        tip = self._situation.head.commit if self._situation.head else None
        pull = self._unchanged(self._situation.ours.pull) if self._situation.ours else None
        commit = self._commit()
        if pull:
            pull = self._brake(pull, commit != tip, auto_merge)
        if commit != tip:
            self._keep_their_commits(pull, branch)
            self._clone.push(branch, commit, tip)
        status_error = self._set_status(commit, changed=commit != tip or not pull or pull.text != self._body)
        pull = pull or self._create(branch)
        self._answer(pull)
        pull = self._release(pull)
        self._introduce(pull)
        pull = self._save(pull)
        if status_error:
            raise status_error
        if auto_merge and not pull.draft and self._marker.auto_merge != commit:
            self._turn_on_auto_merge(pull, commit)
        return pull

    @property
    def _body(self) -> str:
        return self._describe(self._marker)

    def _title(self, is_draft: bool) -> str:
        return description.NOT_READY * (self._draft and not is_draft) + description.title(self._proposal.report)

    def _unchanged(self, pull: Pull) -> Pull:
        """Measuring takes a while, and a box that was ticked meanwhile must not be lost."""
        current = self._client.pull(pull.number)
        if (current.state, current.text) != ("open", pull.text):
            raise MovedError(f"pull request {pull.number} changed during the run")
        return current

    def _commit(self) -> str:
        """The branch is rebuilt only when its content should change, not whenever the base moves."""
        situation, plan = self._situation, self._proposal.plan
        head, base = situation.head, situation.base.commit
        if head and not situation.choices.fresh_start and (situation.by_hand or self._clone.holds(head, plan, base)):
            return head.commit
        return self._clone.commit(plan, base, self._proposal.date)

    def _brake(self, pull: Pull, pushing: bool, auto_merge: bool) -> Pull:
        """Before the push, so that new content cannot merge on the strength of the old."""
        if pull.auto_merge:
            ours = pull.auto_merge.enabled_by == pull.user
            if pushing or self._draft or (ours and not auto_merge):
                self._client.disable_auto_merge(pull)
                pull, self._marker = replace(pull, auto_merge=None), replace(self._marker, auto_merge=None)
        if self._draft and not pull.draft and (pushing or not self._marker.draft):
            pull = self._make_draft(pull)
        self._marker = replace(self._marker, draft=self._marker.draft or self._marker.drafting, drafting=False)
        return pull

    def _make_draft(self, pull: Pull) -> Pull:
        if (ours := self._situation.ours) and not (ours.marker.draft or ours.marker.drafting):
            # The drops go with it, since an edit of ours hides who ticked the boxes.
            body = with_marker(pull.text, replace(ours.marker, drafting=True, drops=self._marker.drops))
            self._client.edit_pull(pull.number, body=body)
            pull, self._marker = replace(pull, body=body), replace(self._marker, drafting=True)
        with side_feature(self._warn, "make the pull request a draft"):
            self._client.set_draft(pull, True)
            return replace(pull, draft=True)
        if pull.title != self._title(False):
            self._client.edit_pull(pull.number, title=self._title(False))
        return replace(pull, title=self._title(False))

    def _keep_their_commits(self, pull: Pull | None, branch: str) -> None:
        if pull and (head := self._situation.head) and head.base is None:
            kept = f"{KEPT_PREFIX}{branch.removeprefix(BRANCH_PREFIX)}--{head.commit[:10]}"
            self._clone.push(kept, head.commit, None)
            notice = f"Starting afresh. Your commits are on {code(kept)}."
            with unless_refused():
                self._client.say_once(pull, f"kept-{head.commit}", notice)

    def _set_status(self, commit: str, changed: bool) -> GitHubError | None:
        """Returns the error where a failing status could not be set: the pull request must still say what is wrong."""
        wanted = commit_status(self._proposal)
        try:
            statuses = self._client.statuses(commit)
            current = next((status for status in statuses or () if status.context == wanted.context), None)
            if current != wanted and (changed or statuses is not None):
                self._client.set_status(commit, wanted)
        except GitHubError as error:
            message = f"could not set the commit status, which needs `statuses: write`: {error}"
            if self._draft and error.status != 404:  # No permission would help on a server without statuses.
                return type(error)(message, error.status)
            self._warn(message)
        return None

    def _create(self, branch: str) -> Pull:
        self._marker = replace(self._marker, draft=self._draft)
        base = self._situation.base.branch
        try:
            return self._client.create_pull(branch, base, self._title(self._draft), self._body, self._draft)
        except GitHubError as error:
            if "not permitted to create" in str(error):
                setting = "Settings > Actions > General > Allow GitHub Actions to create and approve pull requests"
                raise GitHubError(f"{error} Turn on {setting}.", error.status) from None
            if "draft pull requests are not supported" not in str(error).lower():
                raise
        return self._client.create_pull(branch, base, self._title(False), self._body, False)

    def _answer(self, pull: Pull) -> None:
        choices = self._situation.choices
        with side_feature(self._warn, "comment"):
            if self._situation.by_hand:
                self._client.say_once(pull, "stepped-back", STEPPED_BACK)
            if choices.unknown:
                reply = f"This series has no patch named {code(', '.join(choices.unknown))}."
                self._client.say_once(pull, f"unknown-{choices.heard}", reply)

    def _release(self, pull: Pull) -> Pull:
        """Marks our draft ready. One that a person made a draft stays so."""
        if self._marker.draft and not self._draft:
            with side_feature(self._warn, "mark the pull request ready"):
                if pull.draft:
                    self._client.set_draft(pull, False)
                pull, self._marker = replace(pull, draft=False), replace(self._marker, draft=False)
        return pull

    def _introduce(self, pull: Pull) -> None:
        settings = self._situation.base.settings.bot
        labelled = {*self._marker.labels, *(label.name for label in pull.labels)}
        asked = {*self._marker.reviewers, *(user.login for user in pull.requested_reviewers or ()), pull.author}
        with side_feature(self._warn, "add labels"):
            if labels := [label for label in settings.labels if label not in labelled]:
                self._client.add_labels(pull.number, labels)
            self._marker = replace(self._marker, labels=settings.labels)
        with side_feature(self._warn, "request reviews"):
            if reviewers := [name for name in settings.reviewers if name not in asked]:
                self._client.request_reviews(pull.number, reviewers)
            self._marker = replace(self._marker, reviewers=settings.reviewers)

    def _turn_on_auto_merge(self, pull: Pull, commit: str) -> None:
        with side_feature(self._warn, "turn on auto-merge"):
            if not pull.auto_merge:
                self._client.enable_auto_merge(pull, commit)
            self._marker = replace(self._marker, auto_merge=commit)
            self._client.edit_pull(pull.number, body=self._body)

    def _save(self, pull: Pull) -> Pull:
        title, body = self._title(pull.draft), self._body
        if (pull.title, pull.text) != (title, body):
            self._unchanged(pull)
            self._client.edit_pull(pull.number, title=title, body=body)
        return replace(pull, title=title, body=body)
