"""Generated upstreams and series. In 2.0 every hunk has an offset, some need fuzz, and a fifth of patches are taken."""

import io
import os
import random
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FILES = 10
OTHER_FILES = 500
FUNCTION_LINES = 20
GIT_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": os.devnull} | {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Packager"), ("EMAIL", "packager@example.org"))
}


@dataclass(frozen=True)
class Size:
    patches: int
    hunks: int
    """In each patch."""
    lines: int
    """In each of the files that are patched."""


def git(folder: Path, *arguments: str | Path) -> None:
    subprocess.run(["git", *arguments], cwd=folder, env=os.environ | GIT_ENVIRONMENT, check=True, capture_output=True)


def write_git_case(case: Path, size: Size, url: str) -> None:
    _write_releases_and_patches(case, size)
    _write_settings(case, f'{{git: "{url}", tag: "v{{version}}"}}')


def write_archive_case(case: Path, size: Size, megabytes: int) -> None:
    _write_releases_and_patches(case, size)
    for version in ("1.0", "2.0"):
        git(case / "upstream", "checkout", f"v{version}")
        with tarfile.open(case / f"project-{version}.tar.gz", "w:gz", compresslevel=1) as archive:
            archive.add(case / "upstream/src", "project/src")
            noise = random.Random(0)
            for number in range(megabytes * 50):
                member = tarfile.TarInfo(f"project/data/{number // 100}/{number}.bin")
                member.size = 20_000
                archive.addfile(member, io.BytesIO(noise.randbytes(member.size)))
    _write_settings(case, f'{{archive: "{case.as_uri()}/project-{{version}}.tar.gz"}}')


def write_small_case(case: Path, lines: int, url: str) -> None:
    """Nearly all of such a run is start-up."""
    _write_offset_case(case, "".join(_source("small", lines)), url)


def write_huge_case(case: Path, mebibytes: int, url: str) -> None:
    source = "".join(_source("huge", mebibytes * 2**20 // 20))
    _write_offset_case(case, source[: source.rfind("\n\n", 0, mebibytes * 2**20) + 1], url)


def _write_offset_case(case: Path, old: str, url: str) -> None:
    """One hunk, which the new release moves down a line."""
    middle = old.index("step", len(old) // 2)
    _write_file_case(case, "main.c", old, f"{old[:middle]}checked_{old[middle:]}", f"/* Release 2.0 */\n{old}", url)


def write_minified_case(case: Path, kilobytes: int, url: str) -> None:
    """The patch and the new release each change one word of the same line."""
    count = kilobytes * 1000 // 50
    old = "".join(f'function f{n:06}(a,b){{return a.x{n:06}+"{n:06}"/b}};' for n in range(count)) + "\n"
    patched, new = (old.replace(f"a.x{n:06}", "a.changed") for n in (count // 3, count // 2))
    _write_file_case(case, "bundle.js", old, patched, new, url)


def _write_file_case(case: Path, name: str, old: str, patched: str, new: str, url: str) -> None:
    upstream = case / "upstream"
    upstream.mkdir()
    git(upstream, "init")
    git(upstream, "config", "uploadpack.allowFilter", "true")

    def commit(content: str, subject: str) -> None:
        (upstream / name).write_text(content)
        git(upstream, "add", name)
        git(upstream, "commit", "--message", subject)

    commit(old, "1.0")
    git(upstream, "tag", "v1.0")
    commit(patched, "Fix")
    git(upstream, "format-patch", "--output-directory", case / "downstream/patches", "v1.0")
    git(upstream, "reset", "--hard", "v1.0")
    commit(new, "2.0")
    git(upstream, "tag", "v2.0")
    _write_settings(case, f'{{git: "{url}", tag: "v{{version}}"}}')


def _write_settings(case: Path, upstream: str) -> None:
    settings = f'series:\n  - {{name: project, path: patches, version: "1.0", upstream: {upstream}}}\n'
    (case / "downstream/patchbot.yaml").write_text(settings)
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "Package 1.0"]):
        git(case / "downstream", *arguments)


def _write_releases_and_patches(case: Path, size: Size) -> None:
    upstream = case / "upstream"
    (upstream / "src").mkdir(parents=True)
    git(upstream, "init")
    git(upstream, "config", "uploadpack.allowFilter", "true")
    for number in range(OTHER_FILES):
        (upstream / f"src/other_{number}.c").write_text("".join(_source(f"other_{number}", 200)))
    # Files grow where they must, to give every hunk a function of its own.
    lines = max(size.lines, size.patches * size.hunks * FUNCTION_LINES // FILES)
    old = [list(_source(f"file_{number}", lines)) for number in range(FILES)]
    _commit(upstream, old, range(FILES), "1.0")
    git(upstream, "tag", "v1.0")

    patched, new = [list(file) for file in old], [list(file) for file in old]
    spots = [
        random.Random(number).sample(range(10, lines, FUNCTION_LINES), lines // FUNCTION_LINES)
        for number in range(FILES)
    ]
    for number in range(size.patches):
        file = number % FILES
        for line in (spots[file].pop() for _ in range(size.hunks)):
            patched[file][line] = patched[file][line].replace("step", "checked_step")
            if number // FILES % 5 == 0:
                new[file][line] = patched[file][line]
            elif number % 3 == 0:
                new[file][line - 3] = new[file][line - 3].replace("state", "state, 0")
        _commit(upstream, patched, [file], f"Fix {number}")
    git(upstream, "format-patch", "--output-directory", case / "downstream/patches", "v1.0")
    git(upstream, "reset", "--hard", "v1.0")
    _commit(upstream, [["/* Release 2.0 */\n", *file] for file in new], range(FILES), "2.0")
    git(upstream, "tag", "v2.0")
    git(upstream, "gc", "--prune=now")


def _source(name: str, lines: int) -> Iterator[str]:
    for function in range(lines // FUNCTION_LINES):
        yield from (f"int {name}_{function}(struct state *state)\n", "{\n")
        yield from (f"\tstep_{name}_{function}_{step}(state);\n" for step in range(FUNCTION_LINES - 5))
        yield from ("\treturn 0;\n", "}\n", "\n")


def _commit(upstream: Path, files: list[list[str]], changed: range | list[int], subject: str) -> None:
    for number in changed:
        (upstream / f"src/file_{number}.c").write_text("".join(files[number]))
    git(upstream, "add", "--all")
    git(upstream, "commit", "--message", subject)
