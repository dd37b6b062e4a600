import pytest

from patchbot.app.watching import watch_of
from patchbot.bot.job import SeriesResult, Summary
from patchbot.project.config import load_settings
from patchbot.project.tracking import Tracked, track
from patchbot.upstream import folder_tree
from tests.app.deployment import PATCH

SERVER = "https://git.example.org"
SPEC = "Name: tool\nVersion: 1.0\nSource0: tool-1.0.tar.gz\nPatch0: fix.patch\n\n%prep\n%autosetup -p1\n"
FILES = {
    "Dockerfile": "ARG TOOL=1.0\n",
    "patches/series": "fix.patch\n",
    "patches/fix.patch": PATCH,
    "rpms/tool/tool.spec": SPEC,
    "rpms/tool/fix.patch": PATCH,
}
UPSTREAM = f"upstream: {{git: '{SERVER}/Upstream/Tool.git'}}"


def watch(folder, entry):
    for path, content in {**FILES, "patchbot.yaml": f"series:\n- {{name: tool, {entry}}}\n"}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content)
    tree = folder_tree(folder)
    found = track(tree, load_settings(tree))
    entries = [
        SeriesResult(name=item.name, base="main", tracked=item if isinstance(item, Tracked) else None) for item in found
    ]
    return watch_of(Summary(tuple(entries)), SERVER)


@pytest.mark.parametrize(
    ("entry", "matters", "does_not"),
    [
        (f"path: ./patches/, version: '1.0', {UPSTREAM}", "patches/new.patch", "Dockerfile"),
        (f"path: patches, version: {{file: Dockerfile, pattern: 'TOOL=(.*)'}}, {UPSTREAM}", "Dockerfile", "README"),
        (f"path: rpms/tool/tool.spec, {UPSTREAM}", "rpms/tool/sources", "rpms/other/other.spec"),
        (f"path: 'rpms/*/*.spec', {UPSTREAM}", "rpms/other/other.spec", "patches/fix.patch"),
        ("path: patches, version: '1.0', upstream: {directory: 'vendor/v{version}'}", "vendor/v2/a.c", "README"),
    ],
)
def test_the_paths_that_matter(tmp_path, entry, matters, does_not):
    found = watch(tmp_path, entry)

    assert [found.covers([path]) for path in ("patchbot.yaml", matters, does_not)] == [True, True, False]


def test_any_file_may_mend_a_series_that_cannot_be_read(tmp_path):
    assert watch(tmp_path, f"path: missing, version: '1.0', {UPSTREAM}").covers(["README"])


@pytest.mark.parametrize(
    ("upstream", "names"),
    [
        (UPSTREAM, ("upstream/tool",)),
        (f"upstream: {{archive: '{SERVER}/upstream/tool/archive/v{{version}}.tar.gz'}}", ("upstream/tool",)),
        (f"upstream: {{git: '{SERVER}.example/upstream/tool'}}", ()),
    ],
)
def test_the_upstreams_on_this_github(tmp_path, upstream, names):
    assert watch(tmp_path, f"path: patches, version: '1.0', {upstream}").upstreams == names
