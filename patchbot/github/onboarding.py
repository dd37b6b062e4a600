"""The one pull request that offers settings to a repository that has none."""

from contextlib import closing
from datetime import UTC, datetime

from patchbot.github.client import Client
from patchbot.github.clone import Clone
from patchbot.github.connection import BRANCH_PREFIX
from patchbot.github.job import Job
from patchbot.plan import Edit, Plan, Step
from patchbot.project.discovery import propose_settings
from patchbot.render.markdown.fitting import Section, fit
from patchbot.render.markdown.report import bullets
from patchbot.settings import SETTINGS_FILE

BRANCH = f"{BRANCH_PREFIX}--settings"
"""No series' branch can have this name."""
TITLE = "Let patchbot look after the patches"
INTRODUCTION = f"""\
This adds `{SETTINGS_FILE}`, with the patch series found in this repository. Check each version and upstream in it.

Once it is merged, each new upstream release gets a pull request that refreshes what applies, drops what upstream has \
taken, and explains the rest. Until then patchbot does nothing here. If you close this, it will not ask again."""


def onboard(job: Job) -> int | None:
    """The number of the open pull request; None where there are settings, no patches, or a refusal."""
    with closing(Clone(job.clone, job.connection)) as clone, closing(Client(job.connection)) as client:
        if earlier := client.pulls_from(BRANCH):
            return next((pull.number for pull in earlier if pull.state == "open"), None)
        default = client.repository.default_branch
        base, head = clone.head(default), clone.head(BRANCH)
        if base is None or (head and head.base is None) or (tree := clone.tree(base.commit)).read([SETTINGS_FILE]):
            return None
        proposal = propose_settings(tree, job.connection.repository.partition("/")[2])
        if not proposal.text:
            return None
        plan = Plan((Step(TITLE, (Edit(SETTINGS_FILE, None, proposal.text.encode(errors="surrogateescape")),)),))
        clone.push(BRANCH, clone.commit(plan, base.commit, datetime.now(UTC)), head.commit if head else None)
        body = fit([Section(INTRODUCTION), *bullets("Before merging", proposal.notes)])
        return client.create_pull(BRANCH, default, TITLE, body, draft=False).number
