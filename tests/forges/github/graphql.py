"""The few GraphQL operations that patchbot uses. They are told apart by name, not parsed."""

import re

from tests.forges.github.rest import awaited_checks, find
from tests.forges.server import GRAPHQL, Server, route


class GraphQL(Server):
    @route("POST", GRAPHQL)
    def graphql(self, request):
        name = re.search(r"\{\s*(\w+)", request.json["query"])[1]
        if name == "viewer":
            return 200, {"data": {"viewer": {"login": request.login}}}
        if name == "repository":
            repo = self._repository(request, "{owner}/{name}".format(**request.json["variables"]))
            rule = {"requiresLinearHistory": repo.linear_history, "requiresSignatures": repo.signed_commits}
            return 200, {"data": {"repository": {"ref": {"refUpdateRule": rule if any(rule.values()) else None}}}}
        variables = request.json["variables"].get("input") or request.json["variables"]
        repository, _, number = (variables.get("pullRequestId") or variables["id"]).partition("#")
        repo = self._repository(request, repository)
        pull = find(repo.pulls, number)
        if name == "node":
            login = pull.editor and pull.editor.removesuffix("[bot]")
            editor = login and {"login": login, "__typename": "User" if login == pull.editor else "Bot"}
            return 200, {"data": {"node": {"editor": editor}}}
        if problem := MUTATIONS[name](request, repo, pull, variables):
            return 200, {"data": {name: None}, "errors": [{"type": "UNPROCESSABLE", "message": problem}]}
        return 200, {"data": {name: {"clientMutationId": None}}}


def mark_ready(request, repo, pull, variables):
    pull.draft = False


def convert_to_draft(request, repo, pull, variables):
    if not repo.drafts:
        return "Draft pull requests are not supported in this repository."
    pull.draft = True
    return None


def enable_auto_merge(request, repo, pull, variables):
    assert variables["mergeMethod"] in ("MERGE", "REBASE", "SQUASH")
    if not repo.auto_merge_allowed:
        return "Pull request Auto merge is not allowed for this repository"
    if pull.draft or variables["expectedHeadOid"] != pull.sha:
        return "Pull request is a draft, or its head has moved"
    if repo.linear_history and variables["mergeMethod"] == "MERGE":
        return "Merge method merge commits are not allowed on this repository"
    if not (repo.required_checks or repo.ruleset_checks):
        return "Pull request Protected branch rules not configured for this branch"
    if not awaited_checks(repo, pull) and not (repo.up_to_date and repo.is_behind(pull)):
        return "Pull request Pull request is in clean status"
    pull.auto_merge = request.login
    return None


def disable_auto_merge(request, repo, pull, variables):
    pull.auto_merge = None


MUTATIONS = {
    "markPullRequestReadyForReview": mark_ready,
    "convertPullRequestToDraft": convert_to_draft,
    "enablePullRequestAutoMerge": enable_auto_merge,
    "disablePullRequestAutoMerge": disable_auto_merge,
}
