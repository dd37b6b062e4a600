"""A strict GitLab on loopback. Each endpoint takes only the attributes that GitLab's API documentation lists for it."""

import re

from tests.forges.github.rest import find
from tests.forges.repository import Issue
from tests.forges.server import Refusal, Server, route

PROJECT = "/projects/{id}"
REQUEST = PROJECT + "/merge_requests/{merge_request_iid}"
DRAFT = re.compile(r"(Draft:|\[Draft\]|\(Draft\)) *")
ACCESS_LEVELS = {"read": 20, "write": 30}
STATES = "pending", "running", "success", "failed", "canceled", "skipped"


def attributes(request, required="", optional=""):
    given = request.query if request.method == "GET" else request.json or {}
    assert given.keys() <= {*required.split(), *optional.split(), "page", "per_page"}, given
    if missing := set(required.split()) - given.keys():
        raise Refusal(400, f"{missing.pop()} is missing")
    if len(given.get("title", "")) > 255:
        raise Refusal(400, {"title": ["is too long (maximum is 255 characters)"]})
    for text in given.get("description", ""), given.get("body", ""):
        assert not re.search(r"^/\w", text, re.MULTILINE), "GitLab would take that line for a quick action"
    return given


def state_of(issue):
    return "merged" if getattr(issue, "merged", False) else "opened" if issue.state == "open" else "closed"


def listed(items, query):
    assert query.get("state", "all") in ("opened", "closed", "merged", "all")
    return [item for item in items[::-1] if query.get("state", "all") in ("all", state_of(item))]


class GitLab(Server):
    prefix, description_variable, bot = "/api/v4", None, "project_bot"

    def __init__(self, folder):
        super().__init__(folder)
        self.users = ["packager"]

    def environment(self, repo, token):
        return {"PATCHBOT_TOKEN": token, "PATCHBOT_FORGE": "gitlab"}

    def arguments(self, request, arguments, public):
        if name := arguments.pop("id", None):
            name = list(self.repositories)[int(name) - 1] if name.isdigit() else name
            arguments["repo"] = self._repository(request, name)
        return arguments

    def user(self, login):
        self.users += [login] * (login not in self.users)
        return {"id": self.users.index(login) + 1, "username": login, "name": login.title()}

    def project(self, repo):
        fields = {"path_with_namespace": repo.name, "default_branch": repo.default_branch}
        method = "rebase_merge" if repo.up_to_date else "merge"
        return {"id": list(self.repositories).index(repo.name) + 1, "merge_method": method, **fields}

    def issue(self, issue):
        fields = {"title": issue.title, "description": issue.body, "state": state_of(issue)}
        return {"iid": issue.number, "author": self.user(issue.author), **fields}

    def merge_request(self, repo, pull):
        behind = repo.up_to_date and repo.is_behind(pull)
        return self.issue(pull) | {
            "title": "Draft: " * pull.draft + pull.title,
            "source_branch": pull.head,
            "target_branch": pull.base,
            "source_project_id": 999 if pull.fork is True else self.project(pull.fork or repo)["id"],
            "sha": pull.sha,
            "web_url": f"{self.server_url}/{repo.name}/-/merge_requests/{pull.number}",
            "detailed_merge_status": "need_rebase" if behind else "mergeable",
            "merge_when_pipeline_succeeds": bool(pull.auto_merge),
            "merge_user": pull.auto_merge and self.user(pull.auto_merge),
            "labels": pull.labels,
            "reviewers": list(map(self.user, pull.reviewers)),
        }

    def note(self, comment):
        return {"id": comment.id, "body": comment.body, "author": self.user(comment.author), "system": False}

    def change(self, issue, fields):
        if "title" in fields:
            issue.draft = bool(DRAFT.match(fields["title"]))
            issue.title = DRAFT.sub("", fields["title"], 1) if issue.draft else fields["title"]
        issue.body = fields.get("description", issue.body).strip()
        issue.state = {"close": "closed", "reopen": "open", None: issue.state}[fields.get("state_event")]

    @route("GET", "/user")
    def get_user(self, request):
        return 200, self.user(request.login) | {"commit_email": f"{request.login}@example.org"}

    @route("GET", "/users")
    def list_users(self, request):
        name = attributes(request, optional="username")["username"]
        return 200, [self.user(name)] if name in self.users else []

    @route("GET", PROJECT)
    def get_project(self, request, repo):
        return 200, self.project(repo)

    @route("GET", PROJECT + "/members/all")
    def list_members(self, request, repo):
        query = attributes(request, optional="query").get("query", "")
        levels = {login: ACCESS_LEVELS[access] for login, access in repo.permissions.items() if query in login}
        return 200, [self.user(login) | {"access_level": level} for login, level in levels.items()]

    @route("GET", PROJECT + "/forks")
    def list_forks(self, request, repo):
        owner = f"{request.login}/" if attributes(request, optional="owned").get("owned") else ""
        forks = (fork for fork in self.repositories.values() if fork.parent is repo and fork.name.startswith(owner))
        return 200, list(map(self.project, forks))

    @route("POST", PROJECT + "/fork")
    def create_fork(self, request, repo):
        attributes(request)
        if any(fork.parent is repo and fork.name.startswith(request.login) for fork in self.repositories.values()):
            raise Refusal(409, ["Project namespace name has already been taken"])
        return 201, self.project(self.fork(repo, request.login))

    @route("GET", PROJECT + "/merge_requests")
    def list_merge_requests(self, request, repo):
        query = attributes(request, optional="state source_branch")
        pulls = (pull for pull in listed(repo.pulls, query) if query.get("source_branch") in (None, pull.head))
        return 200, [self.merge_request(repo, pull) for pull in pulls]

    @route("POST", PROJECT + "/merge_requests")
    def create_merge_request(self, request, repo):
        optional = "description target_project_id allow_collaboration"
        fields = attributes(request, "source_branch target_branch title", optional)
        target = list(self.repositories.values())[fields.get("target_project_id", self.project(repo)["id"]) - 1]
        head, base, fork = fields["source_branch"], fields["target_branch"], repo if target is not repo else False
        if not (fork or request.token.write):
            raise Refusal(403, "403 Forbidden")
        if any((pull.head, pull.state, pull.fork) == (head, "open", fork) for pull in target.pulls):
            raise Refusal(409, ["Another open merge request already exists for this source branch"])
        pull = target.open_pull(head, request.login, base=base, fork=fork)
        self.change(pull, fields)
        return 201, self.merge_request(target, pull)

    @route("GET", REQUEST)
    def get_merge_request(self, request, repo, merge_request_iid):
        return 200, self.merge_request(repo, find(repo.pulls, merge_request_iid))

    @route("PUT", REQUEST)
    def edit_merge_request(self, request, repo, merge_request_iid):
        fields = attributes(request, optional="title description state_event add_labels reviewer_ids")
        self.change(pull := find(repo.pulls, merge_request_iid), fields)
        pull.labels = sorted({*pull.labels, *fields.get("add_labels", "").split(",")} - {""})
        if "reviewer_ids" in fields:
            pull.reviewers = [self.users[id - 1] for id in fields["reviewer_ids"]]
        return 200, self.merge_request(repo, pull)

    @route("PUT", REQUEST + "/merge")
    def merge(self, request, repo, merge_request_iid):
        pull = find(repo.pulls, merge_request_iid)
        if repo.protected:
            raise Refusal(401, "401 Unauthorized")
        if attributes(request, optional="sha").get("sha", pull.sha) != pull.sha:
            raise Refusal(409, "SHA does not match HEAD of source branch")
        if pull.draft or pull.state != "open" or (repo.up_to_date and repo.is_behind(pull)):
            raise Refusal(405, "405 Method Not Allowed")
        repo.merge(pull)
        return 200, self.merge_request(repo, pull)

    @route("POST", REQUEST + "/cancel_merge_when_pipeline_succeeds")
    def cancel_auto_merge(self, request, repo, merge_request_iid):
        pull = find(repo.pulls, merge_request_iid)
        if not pull.auto_merge:
            raise Refusal(406, "406 Not Acceptable")
        pull.auto_merge = None
        return 201, self.merge_request(repo, pull)

    @route("GET", REQUEST + "/notes")
    def list_notes(self, request, repo, merge_request_iid):
        notes = list(map(self.note, find(repo.pulls, merge_request_iid).comments))
        notes.insert(0, {"id": 1, "body": "added 1 commit", "author": self.user(self.bot), "system": True})
        return 200, notes if attributes(request, optional="sort order_by").get("sort") == "asc" else notes[::-1]

    @route("POST", REQUEST + "/notes")
    def create_note(self, request, repo, merge_request_iid):
        body = attributes(request, "body")["body"].strip()
        return 201, self.note(repo.comment(find(repo.pulls, merge_request_iid), body, request.login))

    @route("PUT", REQUEST + "/notes/{note_id}")
    def edit_note(self, request, repo, merge_request_iid, note_id):
        (comment,) = [one for one in find(repo.pulls, merge_request_iid).comments if one.id == int(note_id)]
        comment.body = attributes(request, "body")["body"].strip()
        return 200, self.note(comment)

    @route("GET", PROJECT + "/issues")
    def list_issues(self, request, repo):
        query = attributes(request, optional="state author_username")
        return 200, [self.issue(one) for one in listed(repo.issues, query) if query["author_username"] == one.author]

    @route("POST", PROJECT + "/issues")
    def create_issue(self, request, repo):
        """Issues are numbered apart from merge requests."""
        repo.issues.append(Issue(len(repo.issues) + 1, request.login, "", ""))
        self.change(repo.issues[-1], attributes(request, "title", "description"))
        return 201, self.issue(repo.issues[-1])

    @route("PUT", PROJECT + "/issues/{issue_iid}")
    def edit_issue(self, request, repo, issue_iid):
        self.change(issue := find(repo.issues, issue_iid), attributes(request, optional="description state_event"))
        return 200, self.issue(issue)

    @route("GET", PROJECT + "/repository/commits/{sha}/statuses")
    def list_statuses(self, request, repo, sha):
        attributes(request)
        return 200, [
            {"id": id, "name": one["context"], "status": one["state"].replace("failure", "failed")}
            | {"description": one.get("description"), "allow_failure": False}
            for id, one in enumerate(repo.statuses.get(sha, []))
        ]

    @route("POST", PROJECT + "/statuses/{sha}")
    def create_status(self, request, repo, sha):
        fields = attributes(request, "state", "name description")
        if fields["state"] not in STATES:
            raise Refusal(400, "state does not have a valid value")
        status = {"context": fields["name"], "state": fields["state"].replace("failed", "failure")}
        repo.statuses.setdefault(sha, []).append(status | {"description": fields["description"]})
        return 201, fields
