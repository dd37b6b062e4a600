"""Tells a repository's maintainers that a job was ended at a limit. It clones nothing, to stay within them."""

from contextlib import closing

from patchbot.app.jobs import Check, Recheck, Task
from patchbot.bot.dashboard import update_dashboard
from patchbot.bot.job import SeriesResult
from patchbot.errors import UsageError
from patchbot.forges.connection import Connection
from patchbot.forges.github import GitHub
from patchbot.forges.protocol import CheckResult
from patchbot.project.config import settings_in
from patchbot.project.yamlfile import parse_yaml
from patchbot.recipes.text import as_text
from patchbot.report import Failure
from patchbot.settings import SETTINGS_FILE


def report_excess(connection: Connection, task: Task, excess: str) -> None:
    """A repository without settings has asked for nothing, and hears nothing."""
    message = f"The job was ended because {excess}. Whoever runs this App can raise the limit."
    with closing(GitHub(connection)) as github:
        if (content := github.file(SETTINGS_FILE)) is None:
            return
        if isinstance(task, Check | Recheck):
            if head := github.pull(task.number).head if isinstance(task, Check) else task.commit:
                github.post_check(head, CheckResult("failure", "Not checked", message))
        elif settings_in(parse_yaml(as_text(SETTINGS_FILE, content))).bot.dashboard:
            failure = Failure("the whole run", message, UsageError.exit_status)
            update_dashboard(github, "", [SeriesResult(name=failure.name, base="", failure=failure)])
