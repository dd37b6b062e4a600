"""The one pull request that offers settings to a repository that has none."""

from patchbot.bot.job import Job
from patchbot.bot.marker import BRANCH_PREFIX
from patchbot.bot.workspace import open_workspace
from patchbot.plan import Edit, Plan, Step
from patchbot.project.discovery import propose_settings
from patchbot.render.markdown.fitting import Section, fit
from patchbot.render.markdown.report import bullets
from patchbot.settings import SETTINGS_FILE, CommitSettings

BRANCH = f"{BRANCH_PREFIX}--settings"
"""No series' branch can have this name."""
TITLE = "Let patchbot look after the patches"
INTRODUCTION = f"""\
This adds `{SETTINGS_FILE}`, with the patch series found in this repository. Check each version and upstream in it.

Once it is merged, each new upstream release gets a pull request that refreshes what applies, drops what upstream has \
taken, and explains the rest. Until then patchbot does nothing here. If you close this, it will not ask again."""


def onboard(job: Job) -> int | None:
    """The number of the open pull request; None where there are settings, no patches, or a refusal."""
    with open_workspace(job) as space:
        forge, clone, default = space.forge, space.clone, space.forge.repository.default_branch
        if forge.closed_pulls(space.source, BRANCH) or (base := clone.base_tip(default)) is None:
            return None
        head = clone.head(BRANCH, base)
        pulls = forge.open_pulls() if head else []
        if offer := next((pull for pull in pulls if (pull.source, pull.branch) == (space.source, BRANCH)), None):
            return offer.number
        if (head and head.base is None) or (tree := clone.tree(base)).read([SETTINGS_FILE]):
            return None
        proposal = propose_settings(tree, space.source.rpartition("/")[2], job.access)
        if not proposal.text:
            return None
        plan = Plan((Step(TITLE, (Edit(SETTINGS_FILE, None, proposal.text.encode(errors="surrogateescape")),)),))
        commit = space.commit(plan, base, space.committer(CommitSettings(), [], default))
        clone.push(BRANCH, commit, head.commit if head else None)
        body = fit([Section(INTRODUCTION), *bullets("Before merging", (*proposal.missing, *proposal.notes))])
        return forge.create_pull(space.source, BRANCH, default, TITLE, body, draft=False).number
