"""One repository of the stand-in, and what people can do to it."""

import itertools
import os
import subprocess
from dataclasses import dataclass, field

PERSON = "packager"


@dataclass
class Comment:
    id: int
    author: str
    body: str


@dataclass
class Issue:
    number: int
    author: str
    title: str
    body: str
    state: str = "open"
    editor: str | None = None
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)


@dataclass(kw_only=True)
class Pull(Issue):
    head: str
    base: str
    sha: str
    draft: bool = False
    fork: bool = False
    merged: bool = False
    auto_merge: str | None = None
    """Who turned it on."""
    reviewers: list = field(default_factory=list)


class Repository:
    default_branch = "main"
    drafts = True
    auto_merge_allowed = True

    def __init__(self, name, path, files):
        self.name, self.path = name, path
        self.pulls, self.issues, self.check_runs = [], [], []
        self.statuses = {}
        """By commit, oldest first."""
        self.permissions = {PERSON: "write"}
        self.required_checks, self.ruleset_checks = [], []
        self.numbers, self._comment_ids = itertools.count(1), itertools.count(1000)
        path.mkdir(parents=True)
        self.git("init", "--bare", "--template=", "--initial-branch=main")
        with (path / "config").open("a") as config:
            config.write("[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n[receive]\nautogc = false\n")
        self.commit(files)

    def git(self, *arguments, input=None):
        identity = ["-c", "user.name=Packager", "-c", "user.email=packager@example.org"]
        done = subprocess.run(["git", *identity, "-C", self.path, *arguments], input=input, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="surrogateescape")

    @property
    def branches(self):
        return dict(
            line.split() for line in self.git("branch", "--format=%(refname:lstrip=2) %(objectname)").splitlines()
        )

    def head(self, branch="main"):
        return self.branches.get(branch)

    def read(self, branch, path):
        return self.git("show", f"{branch}:{path}") if self.git("ls-tree", branch, "--", path) else None

    def subjects(self, branch, base="main"):
        return self.git("log", "--reverse", "--format=%s", f"{base}..{branch}").splitlines()

    def commit(self, files, branch="main", message="Edit by hand"):
        """A person's push. None removes a file; a new branch starts from main."""
        parent = self.head(branch) or self.head()
        stream = f"commit refs/heads/{branch}\ncommitter Packager <packager@example.org> now\n".encode()
        stream += _data(message) + (f"from {parent}\n".encode() if parent else b"")
        for path, content in files.items():
            name = os.fsencode(path)
            stream += b"D %s\n" % name if content is None else b"M 644 inline %s\n%s" % (name, _data(content))
        self.git("fast-import", "--quiet", "--date-format=now", input=stream)
        self.follow_branches()
        return self.head(branch)

    def follow_branches(self):
        branches = self.branches
        for pull in self.pulls:
            if pull.state == "open" and not pull.fork:
                pull.sha, pull.state = (branches[pull.head], "open") if pull.head in branches else (pull.sha, "closed")

    def open_pull(self, head, author=PERSON, title="A change", body="", base="main", draft=False, fork=False):
        """The branch of a fork's pull request is left only under refs/pull."""
        number, sha = next(self.numbers), self.head(head)
        self.pulls.append(Pull(number, author, title, body, head=head, base=base, sha=sha, draft=draft, fork=fork))
        if fork:
            self.git("update-ref", f"refs/pull/{number}/head", sha)
            self.git("branch", "-D", head)
        return self.pulls[-1]

    def merge(self, pull):
        """Squashes, and leaves the branch."""
        tree = self.git("merge-tree", "--write-tree", pull.base, pull.sha).strip()
        commit = self.git("commit-tree", "-p", pull.base, "-m", pull.title, tree).strip()
        self.git("update-ref", f"refs/heads/{pull.base}", commit)
        pull.state, pull.merged = "closed", True

    def update_branch(self, pull):
        """Merges the base into it."""
        tree = self.git("merge-tree", "--write-tree", pull.sha, pull.base).strip()
        commit = self.git("commit-tree", "-p", pull.sha, "-p", pull.base, "-m", "Merge", tree).strip()
        self.git("update-ref", f"refs/heads/{pull.head}", commit)
        self.follow_branches()

    def comment(self, issue, body, author=PERSON):
        issue.comments.append(Comment(next(self._comment_ids), author, body))
        return issue.comments[-1]

    def tick(self, pull, label, editor=PERSON):
        """Toggles the one box whose line holds `label`, and saves the body as a browser does."""
        lines = pull.body.splitlines()
        (index,) = [index for index, line in enumerate(lines) if line.startswith("- [") and label in line]
        lines[index] = ("- [x]" if lines[index].startswith("- [ ]") else "- [ ]") + lines[index][5:]
        pull.body, pull.editor = "\r\n".join(lines), editor

    def status(self, pull):
        """The state of the newest status on the pull request's head."""
        return self.statuses.get(pull.sha, [{"state": None}])[-1]["state"]


def _data(content):
    content = content.encode() if isinstance(content, str) else content
    return b"data %d\n%s\n" % (len(content), content)
