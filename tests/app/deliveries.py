"""Webhook deliveries. Where GitHub's published schemas are at hand, each is completed from them and validated."""

import hmac
import json
import os
import time
import uuid
from dataclasses import dataclass, field

from tests.app.standin import SECRET
from tests.forges.github.openapi import Description
from tests.forges.github.rest import user
from tests.forges.repository import PERSON


@dataclass
class Delivery:
    event: str
    body: bytes
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    time: float = field(default_factory=time.time)

    def headers(self, secret=SECRET):
        return {
            "Content-Type": "application/json",
            "X-GitHub-Event": self.event,
            "X-GitHub-Delivery": self.id,
            "X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), self.body, "sha256").hexdigest(),
        }


def delivery(event, sender=PERSON, **payload):
    payload["sender"] = user(sender)
    if path := os.environ.get("PATCHBOT_TEST_WEBHOOKS"):
        description = Description(path)
        name = "-".join(filter(None, (event, payload.get("action")))).replace("_", "-")
        content = description.document["webhooks"][name]["post"]["requestBody"]["content"]
        schema = content["application/json"]["schema"]
        payload = description.complete(schema, payload)
        errors = description.errors(schema, payload)
        assert not errors, errors
    return Delivery(event, json.dumps(payload).encode())


def brief(repo):
    return {"id": repo.id, "full_name": repo.name, "private": not repo.public}


def about(repo, event, archived=False, **fields):
    repository = {**brief(repo), "default_branch": "main", "archived": archived}
    return delivery(event, repository=repository, installation={"id": repo.installation}, **fields)


def push(repo, *paths, ref="refs/heads/main", **fields):
    return about(repo, "push", ref=ref, commits=[{"modified": [path]} for path in paths], **fields)


def pull_request(repo, action, number, head, body="", **fields):
    pull = {"number": number, "head": {"ref": head}, "body": body}
    return about(repo, "pull_request", action=action, number=number, pull_request=pull, **fields)


def comment(repo, body, **fields):
    return about(
        repo, "issue_comment", action="created", issue={"user": user(PERSON)}, comment={"body": body}, **fields
    )


def installation(action, id, *repos):
    return delivery("installation", action=action, installation={"id": id}, repositories=list(map(brief, repos)))


def repositories(action, repo):
    changed = {f"repositories_{action}": [brief(repo)]}
    return delivery("installation_repositories", action=action, installation={"id": repo.installation}, **changed)
