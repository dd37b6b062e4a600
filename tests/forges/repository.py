"""One repository of a stand-in, and what people can do to it."""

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
    fork: object = False
    """True, or the repository that holds its branch."""
    merged: bool = False
    auto_merge: str | None = None
    """Who turned it on."""
    reviewers: list = field(default_factory=list)


class Repository:
    default_branch = "main"
    drafts = True
    auto_merge_allowed = True
    parent = None
    linear_history = up_to_date = signed_commits = False
    """As branch protection asks for them, which only an administrator can read in full."""
    rulesets = ()
    protected = False
    """Whether only maintainers may merge."""

    def __init__(self, name, path, files=None):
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
        if files:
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
        followed = [pull for pull in self.pulls if pull.state == "open" and pull.fork is not True]
        own = self.branches if followed else {}
        for pull in followed:
            branches = pull.fork.branches if pull.fork else own
            pull.sha, pull.state = (branches[pull.head], "open") if pull.head in branches else (pull.sha, "closed")
            if pull.fork and pull.state == "open":
                self.git("fetch", pull.fork.path, f"+{pull.head}:refs/pull/{pull.number}/head")
        if self.parent:
            self.parent.follow_branches()

    def is_behind(self, pull):
        return self.git("merge-base", pull.base, pull.sha).strip() != self.head(pull.base)

    def open_pull(self, head, author=PERSON, title="A change", body="", base="main", draft=False, fork=False):
        """The branch of a fork's pull request is left only under refs/pull."""
        number, sha = next(self.numbers), (self if isinstance(fork, bool) else fork).head(head)
        self.pulls.append(Pull(number, author, title, body, head=head, base=base, sha=sha, draft=draft, fork=fork))
        if fork is True:
            self.git("update-ref", f"refs/pull/{number}/head", sha)
            self.git("branch", "-D", head)
        elif fork:
            self.follow_branches()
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

    def status(self, pull, name="patchbot"):
        """The state of the newest status or check run of that name on the pull request's head."""
        runs = [run["conclusion"] for run in self.check_runs if (run["head_sha"], run["name"]) == (pull.sha, name)]
        states = [status["state"] for status in self.statuses.get(pull.sha, []) if status["context"] == name]
        return [None, *states, *runs][-1]

    def report(self, pull, name, state):
        """As CI does."""
        self.statuses.setdefault(pull.sha, []).append({"context": name, "state": state})

    def add_label(self, name):
        """The stand-ins make labels as they are used."""


def _data(content):
    content = content.encode() if isinstance(content, str) else content
    return b"data %d\n%s\n" % (len(content), content)
