"""What the App does in its own name, with its private key. Jobs never hold that."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path

import jwt
import requests
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Auth, Github, GithubException
from github.HookDelivery import HookDeliverySummary
from github.Installation import Installation
from github.PaginatedList import PaginatedList
from github.Repository import Repository as GitHubRepository
from github.Requester import Requester

from patchbot.app.jobs import Repository, Token
from patchbot.app.settings import AppSettings
from patchbot.errors import PatchbotError, UnavailableError, UsageError


class RemovedError(PatchbotError):
    """The App is no longer installed there, or is suspended."""


class Identity:
    def __init__(self, settings: AppSettings) -> None:
        self.api = settings.github.api
        # Parsed once: given the text, PyGithub would do it for every request, holding up all other threads.
        key = read_private_key(Path(settings.private_key_file))
        self.auth = Auth.AppAuth(settings.app_id, sign_func=lambda claims: jwt.encode(claims, key, "RS256"))

    @cached_property
    def login(self) -> str | None:
        """Where the server does not tell, each job finds out by itself."""
        with connected(self.api, self.auth) as github:
            try:
                return f"{github.requestJsonAndCheck('GET', '/app')[1]['slug']}[bot]"
            except GithubException as error:
                if error.status == 404:
                    return None
                raise

    def token_for(self, repository: Repository) -> Token:
        return self.mint(repository.installation, {"repository_ids": [repository.id]})

    def mint(self, installation: int, scope: dict[str, object]) -> Token:
        with connected(self.api, self.auth) as github:
            try:
                path = f"/app/installations/{installation}/access_tokens"
                _, reply = github.requestJsonAndCheck("POST", path, input=scope)
            except GithubException as error:
                # 403 is also how GitHub reports a rate limit.
                if error.status in (404, 422) or (error.status == 403 and "suspended" in str(error.data)):
                    raise RemovedError(f"installation {installation} refuses a token: {error}") from error
                raise
        return Token(reply["token"], datetime.fromisoformat(reply["expires_at"]).timestamp())

    def installations(self) -> list[int]:
        with connected(self.api, self.auth) as github:
            listed = PaginatedList(Installation, github, "/app/installations", None)
            return [installation.id for installation in listed if not installation.suspended_at]

    def repositories(self, installation: int) -> list[Repository]:
        token = self.mint(installation, {"permissions": {"metadata": "read"}})
        with connected(self.api, Auth.Token(token.value)) as github:
            path = "/installation/repositories"
            listed = PaginatedList(GitHubRepository, github, path, None, list_item="repositories")
            return [Repository(each.id, installation, each.full_name) for each in listed if not each.archived]

    def failed_deliveries(self, since: float) -> dict[str, int]:
        """The id of an attempt, for each delivery that failed and might succeed another time."""
        failed: dict[str, int] = {}
        with connected(self.api, self.auth) as github:
            for attempt in PaginatedList(HookDeliverySummary, github, "/app/hook/deliveries", {"status": "failure"}):
                if attempt.delivered_at and attempt.delivered_at.timestamp() < since:
                    break
                if attempt.guid and attempt.id and attempt.status_code not in (*range(200, 300), 400, 413):
                    failed.setdefault(attempt.guid, attempt.id)
        return failed

    def redeliver(self, attempt: int) -> None:
        with connected(self.api, self.auth) as github:
            github.requestJsonAndCheck("POST", f"/app/hook/deliveries/{attempt}/attempts")


def read_private_key(file: Path) -> RSAPrivateKey:
    try:
        key = load_pem_private_key(file.read_bytes(), password=None)
    except OSError as error:
        raise UsageError(f"PATCHBOT_PRIVATE_KEY_FILE: {file}: {error.strerror}") from error
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise UsageError(f"PATCHBOT_PRIVATE_KEY_FILE: {file} holds no unencrypted RSA private key")
    return key


@contextmanager
def connected(api: str, auth: Auth.Auth | None) -> Iterator[Requester]:
    """A client of one's own, since a shared one can hand a thread another's reply. It never waits or retries."""
    github = Github(
        auth=auth,
        base_url=api,
        timeout=10,
        per_page=100,
        retry=None,
        seconds_between_requests=None,
        seconds_between_writes=None,
    )
    try:
        yield github.requester
    except (GithubException, requests.RequestException) as error:
        raise UnavailableError(f"GitHub at {api}: {error}") from error
    finally:
        github.close()
