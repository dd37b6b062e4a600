"""Replays the bumps of patched packages in JavaScript repositories, and has the real tool judge each result.

    python benchmarks/javascript.py REPOSITORY... [--most N]

For each commit that gave a patch a new version in its name, patchbot refreshes the files of the commit before. Then
patch-package applies what was settled to the published tarball, or pnpm installs that one package with it. No package's
code is run. Needs npm, patch-package and pnpm on the path.
"""

import argparse
import json
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from patchbot.recipes.javascript.patched import version_in_name
from patchbot.upstream import commit_tree

FILES = re.compile(r"(^|/)(package(-lock)?\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml)$|^patches/")


def run(*command, folder=None):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")


def bumps(repository):
    """Each as its commit, the package, and the patch's new path. Newest first."""
    options = ["--first-parent", "--no-renames", "--name-status", "--format=%x00%H"]
    for entry in run("git", "-C", repository, "log", *options, "--", "patches").stdout.split("\0")[1:]:
        commit, *lines = entry.split("\n")
        changed = [line.split("\t") for line in lines if version_in_name(line)]
        old, new = ({package_of(path): path for kind, path in changed if kind == wanted} for wanted in "DA")
        yield from (
            (commit, name, new[name])
            for name in old
            if name in new and version_in_name(old[name]) != version_in_name(new[name])
        )


def package_of(path):
    return re.sub(r"\+|__", "/", re.split(r"[+@]\d+\.", path.removeprefix("patches/"))[0])


def refresh(repository, commit, name, version, folder):
    """With no package manager on the path: the whole project's lock file is not what is judged."""
    tree = commit_tree(Path(repository), f"{commit}^")
    for path, file in tree.read(filter(FILES.search, tree.paths())).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(file.content)
    (folder / "patchbot.yaml").write_text(f"series: [{{name: it, path: package.json, upstream: {{npm: '{name}'}}}}]")
    ran = run(
        "env", "PATH=/nowhere", sys.executable, "-m", "patchbot", "refresh", "--json", "--to", version, folder=folder
    )
    return json.loads(ran.stdout)["series"][0] if ran.stdout else {"error": ran.stderr}


def install(name, version, patches, folder):
    """The package's files as the tool leaves them; None where it refuses the patches."""
    (folder / "patches").mkdir(parents=True)
    for path, content in patches.items():
        (folder / path).write_bytes(content)
    if "+" in path:
        (folder / "package.json").write_text("{}")
        packed = run("npm", "pack", "--silent", "--ignore-scripts", f"{name}@{version}", folder=folder).stdout.strip()
        with tarfile.open(folder / packed) as archive:
            archive.extractall(folder / "unpacked", filter="data")
        (folder / "node_modules" / name).parent.mkdir(parents=True)
        next((folder / "unpacked").iterdir()).rename(folder / "node_modules" / name)
        ran = run("patch-package", "--error-on-fail", "--error-on-warn", folder=folder)
    else:
        manifest = {"dependencies": {name: version}, "pnpm": {"patchedDependencies": {f"{name}@{version}": path}}}
        (folder / "package.json").write_text(json.dumps(manifest))
        ran = run("pnpm", "install", "--ignore-scripts", "--config.auto-install-peers=false", folder=folder)
    package = (folder / "node_modules" / name).resolve()
    files = (
        path for path in package.rglob("*") if path.is_file() and "node_modules" not in path.relative_to(package).parts
    )
    return None if ran.returncode else {path.relative_to(package): path.read_bytes() for path in files}


def replay(repository, commit, name, path, folder):
    version = version_in_name(path)
    series = refresh(repository, commit, name, version, folder / "project")
    if "patches" not in series or series.get("error"):
        return "not replayed", str(series.get("error"))
    statuses = ", ".join(patch["status"] + " with a doubt" * bool(patch["doubts"]) for patch in series["patches"])
    found = (file for file in (folder / "project/patches").iterdir() if package_of(file.name) == name)
    ours = {f"patches/{file.name}": file.read_bytes() for file in found}
    if not ours:
        return "dropped", statuses
    if any(version_in_name(file) != version for file in ours):
        return "left for a person", statuses
    if not (result := install(name, version, ours, folder / "ours")):
        return "REFUSED BY THE TOOL", statuses
    theirs = {path: commit_tree(Path(repository), commit).read([path])[path].content}
    same = result == install(name, version, theirs, folder / "theirs")
    return f"accepted, {'the same as' if same else 'not the same as'} the maintainers' result", statuses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+")
    parser.add_argument("--most", type=int, default=20, help="of each repository's newest bumps")
    arguments = parser.parse_args()
    outcomes = Counter()
    for repository in arguments.repositories:
        for commit, name, path in list(bumps(repository))[: arguments.most]:
            with tempfile.TemporaryDirectory() as folder:
                outcome, detail = replay(repository, commit, name, path, Path(folder))
            outcomes[outcome] += 1
            print(f"{commit[:10]} {path}: {outcome} ({detail})", flush=True)
    print(*(f"{count:4} {outcome}" for outcome, count in outcomes.most_common()), sep="\n")
    return int("REFUSED BY THE TOOL" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
