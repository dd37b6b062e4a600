"""The servers that hold pull requests. Each is a class that satisfies `protocol.Forge`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from patchbot.forges.connection import Connection
    from patchbot.forges.protocol import Forge


def open_forge(connection: "Connection") -> "Forge":
    from patchbot.forges.gitea import Gitea
    from patchbot.forges.github import GitHub
    from patchbot.forges.gitlab import GitLab

    forges: dict[str, type[GitHub | Gitea | GitLab]] = {"github": GitHub, "gitea": Gitea, "gitlab": GitLab}
    return forges[connection.kind](connection)
