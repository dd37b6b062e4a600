"""The REST endpoints that patchbot uses. They refuse what GitHub refuses."""

import zlib

from tests.forges.repository import Issue, Pull
from tests.forges.server import Refusal, Server, route

REPO = "/repos/{owner}/{repo}"
PULL, ISSUE = REPO + "/pulls/{pull_number}", REPO + "/issues/{issue_number}"


def invalid(detail):
    return Refusal(422, "Validation Failed", detail)


def find(items, number):
    if found := [item for item in items if item.number == int(number)]:
        return found[0]
    raise Refusal(404, "Not Found")


def within_limits(fields):
    for name, limit in {"title": 256, "body": 65536, "description": 140}.items():
        if len(fields.get(name) or "") > limit:
            raise invalid(f"{name} is too long (maximum is {limit} characters)")
    return fields


def in_state(items, request):
    wanted = request.query.get("state", "open")
    return [item for item in sorted(items, key=lambda item: -item.number) if wanted in ("all", item.state)]


def awaited_checks(repo, pull):
    return [name for name in repo.required_checks + repo.ruleset_checks if repo.status(pull, name) != "success"]


def user(login):
    return {"login": login, "id": zlib.crc32(login.encode()), "type": "Bot" if login.endswith("[bot]") else "User"}


def comment_reply(comment):
    return {"id": comment.id, "body": comment.body, "user": user(comment.author)}


def check_run_reply(run):
    fields = {name: run.get(name) for name in ("id", "name", "head_sha", "external_id", "status", "conclusion")}
    return {**fields, "output": {"annotations_count": len(run["annotations"])}}


class Rest(Server):
    def issue_reply(self, repo, issue):
        fields = {name: getattr(issue, name) for name in ("number", "title", "body", "state")}
        url = f"{self.server_url}/{repo.name}/{'pull' if isinstance(issue, Pull) else 'issues'}/{issue.number}"
        return {**fields, "user": user(issue.author), "html_url": url}

    def pull_reply(self, repo, pull):
        source = f"{pull.author}/fork" if pull.fork is True else (pull.fork or repo).name
        return {
            **self.issue_reply(repo, pull),
            "node_id": f"{repo.name}#{pull.number}",
            "draft": pull.draft,
            "labels": [{"name": name} for name in pull.labels],
            "requested_reviewers": [user(login) for login in pull.reviewers],
            "merged_at": "2026-01-01T00:00:00Z" if pull.merged else None,
            "auto_merge": {"enabled_by": user(pull.auto_merge)} if pull.auto_merge else None,
            "head": {"ref": pull.head, "sha": pull.sha, "repo": {"full_name": source}},
            "base": {"ref": pull.base, "repo": {"full_name": repo.name}},
        }

    @route("GET", "/user")
    def get_user(self, request):
        if request.login.endswith("[bot]"):
            raise Refusal(403, "Resource not accessible by integration")
        return 200, {**user(request.login), "user_view_type": "public"}

    @route("GET", "/users/{username}")
    def get_named_user(self, request, username):
        return 200, {**user(username), "user_view_type": "public"}

    @route("GET", REPO)
    def get_repository(self, request, repo):
        parent = {"parent": {"full_name": repo.parent.name}} if repo.parent else {}
        fields = {"default_branch": repo.default_branch, "allow_auto_merge": repo.auto_merge_allowed}
        return 200, {"full_name": repo.name, **fields, **parent}

    @route("POST", REPO + "/forks")
    def create_fork(self, request, repo):
        return 202, self.get_repository(request, self.fork(repo, request.login))[1]

    @route("POST", REPO + "/git/commits")
    def create_commit(self, request, repo):
        """Signs only a bot's, and only if it names no author and no committer."""
        fields, account = request.json, user(request.login)
        signs = account["type"] == "Bot" and not {"author", "committer", "signature"} & fields.keys()
        lines = [
            f"tree {fields['tree']}",
            *(f"parent {parent}" for parent in fields["parents"]),
            f"author {request.login} <{account['id']}+{request.login}@users.noreply.127.0.0.1> 1800000000 +0000",
            "committer GitHub <noreply@example.org> 1800000000 +0000",
            *["gpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----"] * signs,
        ]
        content = "\n".join([*lines, "", fields["message"]]).encode()
        return 201, {"sha": repo.git("hash-object", "-w", "-t", "commit", "--stdin", input=content).strip()}

    @route("PATCH", REPO + "/git/refs/{ref}")
    def move_ref(self, request, repo, ref):
        repo.git("update-ref", f"refs/{ref}", request.json["sha"], repo.git("rev-parse", f"refs/{ref}").strip())
        return 200, {"ref": f"refs/{ref}", "object": {"sha": request.json["sha"]}}

    @route("GET", REPO + "/collaborators/{username}/permission")
    def get_permission(self, request, repo, username):
        if not request.token.write and not request.login.endswith("[bot]"):
            raise Refusal(403, "Must have push access to view collaborator permission.")
        return 200, {"permission": repo.permissions.get(username, "read")}

    @route("GET", REPO + "/branches/{branch}")
    def get_branch(self, request, repo, branch):
        level = "everyone" if repo.required_checks else "off"
        checks = {"enforcement_level": level, "contexts": repo.required_checks}
        return 200, {"name": branch, "protection": {"required_status_checks": checks}}

    @route("GET", REPO + "/rules/branches/{branch}")
    def get_rules(self, request, repo, branch):
        checks = [{"context": name} for name in repo.ruleset_checks]
        parameters = {"required_status_checks": checks, "strict_required_status_checks_policy": repo.up_to_date}
        return 200, [*[{"type": "required_status_checks", "parameters": parameters}] * bool(checks), *repo.rulesets]

    @route("GET", REPO + "/pulls")
    def list_pulls(self, request, repo):
        def label(pull):
            return f"{pull.author if pull.fork else repo.name.partition('/')[0]}:{pull.head}"

        pulls = [pull for pull in in_state(repo.pulls, request) if request.query.get("head") in (None, label(pull))]
        return 200, [self.pull_reply(repo, pull) for pull in pulls]

    @route("POST", REPO + "/pulls")
    def create_pull(self, request, repo):
        fields = within_limits(request.json)
        (owner, _, head), base = fields["head"].rpartition(":"), fields["base"]
        fork = self.fork(repo, owner) if owner else False
        if head not in (fork or repo).branches or base not in repo.branches:
            raise invalid("The head or the base is no branch")
        if any((pull.head, pull.base, pull.state, pull.fork) == (head, base, "open", fork) for pull in repo.pulls):
            raise invalid(f"A pull request already exists for {head}.")
        if not (fork or repo.subjects(head, base)):
            raise invalid(f"No commits between {base} and {head}")
        if fields.get("draft") and not repo.drafts:
            raise invalid("Draft pull requests are not supported in this repository.")
        return 201, self.pull_reply(repo, repo.open_pull(author=request.login, fork=fork, **fields | {"head": head}))

    @route("GET", PULL)
    def get_pull(self, request, repo, pull_number):
        pull = find(repo.pulls, pull_number)
        state = "behind" if repo.up_to_date and repo.is_behind(pull) else "unknown"
        return 200, self.pull_reply(repo, pull) | {"mergeable_state": state}

    @route("PATCH", PULL)
    def edit_pull(self, request, repo, pull_number):
        pull = find(repo.pulls, pull_number)
        vars(pull).update(within_limits(request.json), editor=request.login)
        return 200, self.pull_reply(repo, pull)

    @route("PUT", PULL + "/merge")
    def merge_pull(self, request, repo, pull_number):
        pull = find(repo.pulls, pull_number)
        method, rules = request.json["merge_method"], {rule["type"] for rule in repo.rulesets}
        if pull.draft or pull.state != "open":
            raise Refusal(405, "Pull Request is not mergeable")
        if awaited := awaited_checks(repo, pull) or (
            repo.required_checks if repo.up_to_date and repo.is_behind(pull) else []
        ):
            raise Refusal(405, f'Required status check "{awaited[0]}" is expected.')
        if method == "merge" and (repo.linear_history or "required_linear_history" in rules):
            raise Refusal(405, "Merge commits are not allowed on this repository.")
        signed = repo.signed_commits or "required_signatures" in rules
        if signed and (method == "rebase" or "gpgsig" not in repo.git("cat-file", "commit", pull.sha)):
            raise Refusal(405, "Commits must have verified signatures.")
        if request.json["sha"] != pull.sha:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        repo.merge(pull)
        return 200, {"merged": True}

    @route("POST", PULL + "/requested_reviewers")
    def request_reviews(self, request, repo, pull_number):
        pull, people = find(repo.pulls, pull_number), request.json["reviewers"]
        if not set(people) <= repo.permissions.keys() - {pull.author}:
            raise Refusal(422, "Reviews may only be requested from collaborators.")
        pull.reviewers = sorted({*pull.reviewers, *people, *request.json["team_reviewers"]})
        return 201, self.pull_reply(repo, pull)

    @route("GET", REPO + "/issues")
    def list_issues(self, request, repo):
        return 200, [
            self.issue_reply(repo, issue) | ({"pull_request": {"url": ""}} if isinstance(issue, Pull) else {})
            for issue in in_state(repo.issues + repo.pulls, request)
            if request.query.get("creator") in (None, issue.author)
        ]

    @route("POST", REPO + "/issues")
    def create_issue(self, request, repo):
        repo.issues.append(Issue(next(repo.numbers), request.login, **within_limits(request.json)))
        return 201, self.issue_reply(repo, repo.issues[-1])

    @route("PATCH", ISSUE)
    def edit_issue(self, request, repo, issue_number):
        issue = find(repo.issues, issue_number)
        vars(issue).update(within_limits(request.json))
        return 200, self.issue_reply(repo, issue)

    @route("POST", ISSUE + "/labels")
    def add_labels(self, request, repo, issue_number):
        issue = find(repo.issues + repo.pulls, issue_number)
        issue.labels = sorted({*issue.labels, *request.json["labels"]})
        return 200, [{"name": name} for name in issue.labels]

    @route("GET", ISSUE + "/comments")
    def list_comments(self, request, repo, issue_number):
        return 200, list(map(comment_reply, find(repo.issues + repo.pulls, issue_number).comments))

    @route("POST", ISSUE + "/comments")
    def create_comment(self, request, repo, issue_number):
        issue = find(repo.issues + repo.pulls, issue_number)
        return 201, comment_reply(repo.comment(issue, within_limits(request.json)["body"], request.login))

    @route("PATCH", REPO + "/issues/comments/{comment_id}")
    def edit_comment(self, request, repo, comment_id):
        (comment,) = [one for pull in repo.pulls for one in pull.comments if one.id == int(comment_id)]
        comment.body = within_limits(request.json)["body"]
        return 200, comment_reply(comment)

    @route("GET", REPO + "/commits/{ref}/statuses")
    def list_statuses(self, request, repo, ref):
        return 200, repo.statuses.get(ref, [])[::-1]

    @route("POST", REPO + "/statuses/{sha}")
    def create_status(self, request, repo, sha):
        if "missing" in repo.git("cat-file", "--batch-check", input=sha.encode()):
            raise invalid(f"No commit found for SHA: {sha}")
        repo.statuses.setdefault(sha, []).append(within_limits(request.json))
        return 201, request.json

    @route("GET", REPO + "/commits/{ref}/check-runs")
    def list_check_runs(self, request, repo, ref):
        latest = {run["name"]: run for run in repo.check_runs if run["head_sha"] == ref}
        runs = [run for name, run in latest.items() if request.query.get("check_name") in (None, name)]
        return 200, {"total_count": len(runs), "check_runs": list(map(check_run_reply, runs))}

    @route("POST", REPO + "/check-runs")
    def create_check_run(self, request, repo):
        if not request.login.endswith("[bot]"):
            raise Refusal(403, "You must authenticate via a GitHub App.")
        repo.check_runs.append({"id": len(repo.check_runs) + 1, "annotations": []})
        return 201, self.update_check_run(request, repo, len(repo.check_runs))[1]

    @route("PATCH", REPO + "/check-runs/{check_run_id}")
    def update_check_run(self, request, repo, check_run_id):
        run, output = repo.check_runs[int(check_run_id) - 1], request.json["output"]
        if len(output["annotations"]) > 50 or len(output["summary"].encode()) > 65535:
            raise invalid("The output is too large")
        run.update(request.json, annotations=run["annotations"] + output["annotations"])
        return 200, check_run_reply(run)
