"""Carries out a decision.

Each step looks before it writes, and the order is such that a run killed between any two leaves nothing mergeable
that should not be.
"""

from contextlib import AbstractContextManager, nullcontext

from msgspec.structs import replace

from patchbot.bot import body
from patchbot.bot.choices import offered_keys
from patchbot.bot.clone import MovedError, PushError
from patchbot.bot.commits import Committer
from patchbot.bot.decide import Close, Publish
from patchbot.bot.marker import BRANCH_PREFIX, with_marker
from patchbot.bot.observe import Situation, comments_on, new_requests
from patchbot.bot.update import Update
from patchbot.bot.workspace import Workspace
from patchbot.forges.protocol import BehindError, ForgeError, LockedOutError, Pull, RefusedError, unless_refused
from patchbot.render.markdown.text import code, paragraphs, text

KEPT_PREFIX = "patchbot-kept/"
TRY_A_FORK = "If the token has no write access, `patchbot run --fork` opens pull requests from a fork."


def close(space: Workspace, decision: Close) -> None:
    """Closes our pull request, and removes its branch unless a person has worked on it."""
    pull, farewell = decision.ours.pull, f"Closing this. {text(decision.reason)}"
    withdrawn, unsaid = with_marker(pull.body, replace(decision.ours.marker, withdrawn=True)), farewell
    with unless_refused():
        space.say_once(pull, "closing", farewell)
        unsaid = ""
    space.forge.close_pull(pull, paragraphs(unsaid, withdrawn))
    with space.trying_to(f"remove the branch {pull.branch}"):
        if (base := space.clone.base_tip(pull.base)) and (head := space.clone.head(pull.branch, base)) and head.base:
            space.clone.push(pull.branch, None, head.commit)


def push(space: Workspace, situation: Situation, update: Update, committer: Committer) -> None:
    """A ref remembers each push, so that one that a person has reverted is not pushed again."""
    base = situation.base
    commit = space.commit(update.plan, base.commit, committer)
    space.clone.push(base.name, commit, base.commit)
    with space.trying_to("record the push"):
        space.clone.move(situation.push_record(update), commit, None)


class Publication:
    """One pull request, on its way from what it is to what it should be."""

    def __init__(self, space: Workspace, situation: Situation, update: Update, wanted: Publish) -> None:
        self._space, self._forge = space, space.forge
        self._situation, self._update, self._wanted = situation, update, wanted
        self._marker = wanted.marker

    def publish(self, committer: Committer) -> Pull:
        situation, wanted = self._situation, self._wanted
        pull = self._unchanged(situation.ours.pull) if situation.ours else None
        commit = wanted.tip
        if commit is None or wanted.rebuild:
            commit = self._space.commit(self._update.plan, situation.base.commit, committer)
        if pull:
            pull = self._hold_back(pull, commit != wanted.tip)
        if commit != wanted.tip:
            self._keep_their_commits(pull)
            self._push(commit)
        status_error = self._set_status(commit, changed=commit != wanted.tip or not pull or pull.body != self._body)
        pull = pull or self._create()
        for topic, words in wanted.comments:
            with self._trying_to("comment"):
                self._space.say_once(pull, topic, words)
        pull = self._mark_ready(pull)
        self._add_labels_and_reviewers(pull)
        pull = replace(self._save(pull), head=commit)
        if status_error:
            raise status_error
        lands = wanted.landing.wanted and not pull.draft and self._marker.auto_merge != commit
        return self._land(pull, commit) if lands else pull

    @property
    def _body(self) -> str:
        wanted, space = self._wanted, self._space
        fork = space.job.connection.git_url(space.source) if space.job.fork else None
        return body.body(self._situation, self._update, self._marker, wanted.branch, wanted.landing.note, fork)

    def _trying_to(self, what: str) -> AbstractContextManager[None]:
        return self._space.trying_to(f"{what} for {self._situation.name}")

    def _unchanged(self, pull: Pull) -> Pull:
        """Measuring takes a while, and a box that was ticked meanwhile must not be lost."""
        current = self._forge.pull(pull.number)
        if (current.state, current.body) != ("open", pull.body):
            raise MovedError(f"pull request {pull.number} changed during the run")
        return current

    def _hold_back(self, pull: Pull, pushing: bool) -> Pull:
        """Before the push, so that new content cannot merge on the strength of the old."""
        draft = self._wanted.draft
        unwanted = pull.auto_merge == pull.author and not self._wanted.landing.wanted
        unseen = pushing and not self._forge.capabilities.shows_auto_merge
        if unseen or (pull.auto_merge and (pushing or draft or unwanted)):
            with unless_refused() if self._space.job.fork else nullcontext():  # There, a push turns it off.
                self._forge.disable_auto_merge(pull)
            pull, self._marker = replace(pull, auto_merge=None), replace(self._marker, auto_merge=None)
        if pushing:
            self._marker = replace(self._marker, auto_merge=None, refusal="", behind=False)
        if draft and not pull.draft and (pushing or not self._marker.draft):
            pull = self._make_draft(pull)
        self._marker = replace(self._marker, draft=self._marker.draft or self._marker.drafting, drafting=False)
        return pull

    def _make_draft(self, pull: Pull) -> Pull:
        if (ours := self._situation.ours) and not (ours.marker.draft or ours.marker.drafting):
            # The choices go with it, since an edit of ours hides who ticked the boxes.
            marker = replace(ours.marker, drafting=True, drops=self._marker.drops, accepts=self._marker.accepts)
            pull, self._marker = (
                replace(pull, body=with_marker(pull.body, marker)),
                replace(self._marker, drafting=True),
            )
            self._forge.edit_pull(pull, pull.title, pull.body)
        return self._forge.set_draft(pull, True)

    def _keep_their_commits(self, pull: Pull | None) -> None:
        if pull and (head := self._situation.head) and head.base is None:
            kept = f"{KEPT_PREFIX}{pull.branch.removeprefix(BRANCH_PREFIX)}--{head.commit[:10]}"
            self._space.clone.push(kept, head.commit, None)
            with unless_refused():
                self._space.say_once(pull, f"kept-{head.commit}", f"Starting afresh. Your commits are on {code(kept)}.")

    def _push(self, commit: str) -> None:
        try:
            self._space.clone.push(self._wanted.branch, commit, self._wanted.tip)
        except PushError as error:
            raise error if self._space.job.fork else PushError(f"{error}. {TRY_A_FORK}") from None

    def _set_status(self, commit: str, changed: bool) -> ForgeError | None:
        """Returns the error where a failing status could not be set: the pull request must still say what is wrong."""
        if (wanted := self._wanted.status) is None:
            return None
        try:
            with unless_refused():
                changed = self._forge.statuses(commit).get(wanted.name) != wanted
            if changed:
                self._forge.set_status(commit, wanted)
        except LockedOutError:
            raise
        except ForgeError as error:
            message = f"could not set the commit status: {error}"
            if self._wanted.draft and error.status != 404:  # No permission would help on a server without statuses.
                return ForgeError(message, error.status)
            self._space.warnings.append(f"{self._situation.name}: {message}")
        return None

    def _create(self) -> Pull:
        wanted, base = self._wanted, self._situation.base.name
        self._marker = replace(self._marker, draft=wanted.draft)
        title = body.title(self._update)
        return self._forge.create_pull(self._space.source, wanted.branch, base, title, self._body, wanted.draft)

    def _mark_ready(self, pull: Pull) -> Pull:
        """Only our own draft. One that a person made a draft stays so."""
        if self._marker.draft and not self._wanted.draft:
            with self._trying_to("mark the pull request ready"):
                pull = self._forge.set_draft(pull, False) if pull.draft else pull
                self._marker = replace(self._marker, draft=False)
        return pull

    def _add_labels_and_reviewers(self, pull: Pull) -> None:
        settings = self._situation.base.settings.bot
        with self._trying_to("add labels"):
            if self._wanted.labels:
                self._forge.add_labels(pull, self._wanted.labels)
            self._marker = replace(self._marker, labels=settings.labels)
        with self._trying_to("request reviews"):
            if reviewers := [name for name in self._wanted.reviewers if name != pull.author]:
                self._forge.request_reviews(pull, reviewers)
            self._marker = replace(self._marker, reviewers=settings.reviewers)

    def _land(self, pull: Pull, commit: str) -> Pull:
        """The body tells what came of it only afterwards."""
        landing, refusals = self._wanted.landing, []
        if landing.merge:
            base = self._situation.base
            if self._space.clone.base_tip(base.name) != base.commit:  # It may have gained a patch.
                raise MovedError(f"{base.name} changed during the run")
            try:
                self._forge.merge(pull, commit)
                return replace(pull, state="merged")
            except RefusedError as error:
                refusals.append(error)
        if landing.auto_merge:
            try:
                if not pull.auto_merge:
                    self._forge.enable_auto_merge(pull, commit)
                self._marker, refusals = replace(self._marker, auto_merge=commit), []
            except RefusedError as error:
                refusals.append(error)
        refusal = refusals[0] if refusals else None
        self._marker = replace(self._marker, refusal=str(refusal or ""), behind=isinstance(refusal, BehindError))
        if refusal:
            self._space.warnings.append(f"could not merge {self._situation.name}: {refusal}")
        return self._save(pull, must_be_open=False)

    def _save(self, pull: Pull, must_be_open: bool = True) -> Pull:
        title, content = body.title(self._update), self._body
        if (pull.title, pull.body) != (title, content):
            if must_be_open:
                self._unchanged(pull)
                self._refuse_unheard_requests(pull, content)
            self._forge.edit_pull(pull, title, content)
        return replace(pull, title=title, body=content)

    def _refuse_unheard_requests(self, pull: Pull, content: str) -> None:
        """`/patchbot accept` means the suggestion in the body, so it must be heard before another takes its place."""
        is_replaced = offered_keys(content) - offered_keys(pull.body)
        if is_replaced and new_requests(self._space, comments_on(self._space, pull), self._marker.heard):
            raise MovedError(f"pull request {pull.number} got a command during the run")
