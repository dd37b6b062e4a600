"""Tells a repository's maintainers that a job was ended at a limit. It clones nothing, to stay within them."""

import base64
from contextlib import closing

from patchbot.app.jobs import Check, Task
from patchbot.errors import UsageError
from patchbot.github import records
from patchbot.github.client import Client
from patchbot.github.connection import Connection
from patchbot.github.dashboard import update_dashboard
from patchbot.github.job import Entry
from patchbot.github.transport import GitHubError, Transport
from patchbot.project.config import settings_in
from patchbot.project.yamlfile import parse_yaml
from patchbot.recipes.text import as_text
from patchbot.report import Failure
from patchbot.settings import SETTINGS_FILE, Settings


def report_excess(connection: Connection, task: Task, excess: str) -> None:
    """A repository without settings has asked for nothing, and hears nothing."""
    if (settings := read_settings(connection)) is None:
        return
    message = f"The job was ended because {excess}. Whoever runs this App can raise the limit."
    with closing(Client(connection)) as client:
        if isinstance(task, Check):
            if head := client.pull(task.number).head.sha:
                client.post_check(head, records.Check("failure", "Not checked", message))
        elif settings.bot.dashboard:
            failure = Failure(SETTINGS_FILE, message, UsageError.exit_status)
            update_dashboard(client, "", [Entry(name=failure.name, base="", failure=failure)])


def read_settings(connection: Connection) -> Settings | None:
    with closing(Transport(connection)) as api:
        try:
            file = api.send("GET", f"/repos/{connection.repository}/contents/{SETTINGS_FILE}")
        except GitHubError as error:
            if error.status == 404:
                return None
            raise
    return settings_in(parse_yaml(as_text(SETTINGS_FILE, base64.b64decode(file["content"]))))
