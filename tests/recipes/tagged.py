"""The two releases of `easybuild_and_pkgsrc`, as the tags of a repository."""

from tests.cli.packaging import Repository
from tests.recipes.easybuild_and_pkgsrc import NEW, OLD


def tagged(folder):
    """Its address, and the commit of each version."""
    upstream, commits = Repository(folder / "upstream"), {}
    upstream.git("init", "--quiet", "--initial-branch=main")
    for version, files in ("1.9", OLD), ("1.10", NEW):
        upstream.write(files).git("add", ".")
        upstream.git("-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "--quiet", "--message", version)
        upstream.git("tag", f"v{version}")
        commits[version] = upstream.git("rev-parse", "HEAD").strip()
    upstream.git("branch", "old", "v1.9")
    return f"file://{upstream.root}", commits
