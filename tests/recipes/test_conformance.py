"""What every packaging system must do. A system joins with a module in `samples`, which has:

- `PATH`: the `path` setting for the package;
- `files(release, patches)`: the package as its maintainer would write it for a `Release`, with the given texts of
  patches by a stem for their names. The stems are in the order of application, which is also their sorted order;
- `HOSTILE`: files that, written over those, would take a careless reader forever;
- optionally `patch(path)`, the text of a patch to that file; `HISTORY`, files that keep old versions;
  `ONLY_ADDS`, where a bump leaves the old release's files beside the new; and `bump_by_hand(package)`, where changing
  the first 1.9 is not how a person moves the version, with `WRITTEN_BY_HAND` for the files that then have their words.
"""

import hashlib
import pkgutil
import subprocess
from importlib import import_module
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as effort
from hypothesis import strategies as st

from patchbot.errors import UsageError
from patchbot.project.config import load_settings
from patchbot.recipes import SYSTEMS, read_recipes
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.upstream import folder_tree
from tests.cli.packaging import Repository
from tests.recipes import samples
from tests.recipes.easybuild_and_pkgsrc import ARCHIVES, NEW, SAVED_AS, archive, patch, said, serve_releases, settings
from tests.tools import require_program

NAMES = [module.name for module in pkgutil.iter_modules(samples.__path__)]
TARGETS = {"fuzzy": "fuzzy.c", "same": "src/same_file.c", "taken": "taken.c"}
server = pytest.fixture(serve_releases, name="server")


class Release(NamedTuple):
    version: str
    site: str
    """The folder that serves `demo-VERSION.tar.gz`, which unpacks to `demo-VERSION`."""

    @property
    def is_new(self):
        """If so, the package's revision has just been reset."""
        return self.version == "1.10"

    @property
    def archive(self):
        return ARCHIVES[self.version]

    def digest(self, algorithm):
        return hashlib.new(algorithm, self.archive).hexdigest()


class Package(Repository):
    def __init__(self, root, sample, site):
        super().__init__(root)
        self.sample, self.site = sample, site
        self.patches = {stem: getattr(sample, "patch", patch)(path) for stem, path in TARGETS.items()}
        self.written = sample.files(Release("1.9", site), self.patches)
        self.write(self.written | settings(sample.PATH))

    def refresh(self, *options):
        ran = self.run("refresh", *options)
        assert ran.status == 0, said(ran)

    def series(self):
        tree = folder_tree(self.root)
        recipe, *_ = read_recipes(tree, load_settings(tree).series[0])
        assert not isinstance(recipe, Failure), recipe.message
        return recipe.series

    def compared(self, files):
        left_out = ("patchbot.yaml", *getattr(self.sample, "HISTORY", ()))
        return {path: text for path, text in files.items() if path not in left_out and not path.startswith(".patchbot")}

    def assert_is(self, version, stems, save=str.encode):
        """As the maintainer would have written it, around the patches that it has now."""
        patches = {stem: each.content.decode() for stem, each in zip(stems, self.series().patches, strict=True)}
        files = self.sample.files(Release(version, self.site), patches)
        expected = {path: text.encode() if text in patches.values() else save(text) for path, text in files.items()}
        found = self.compared(self.files())
        if getattr(self.sample, "ONLY_ADDS", False):
            assert found.keys() >= self.written.keys()
            found = {path: found[path] for path in found if path in expected or path not in self.written}
        assert found.keys() == self.compared(expected).keys()
        for path, content in found.items():
            assert content.rstrip(b"\r\n").decode() == expected[path].rstrip(b"\r\n").decode(), path


@pytest.fixture(params=NAMES)
def package(request, tmp_path, server):
    return Package(tmp_path / "packages", import_module(f"{samples.__name__}.{request.param}"), server.url)


def test_every_system_has_a_sample():
    # Folders and JavaScript have no recipe with a version and an address.
    assert set(SYSTEMS) - set(NAMES) <= {"folder", "javascript"}


def test_it_is_read_with_no_setting(package):
    series = package.series()
    assert (series.version, series.upstream.archive) == ("1.9", f"{package.site}/demo-{{version}}.tar.gz")
    assert [each.content.decode() for each in series.patches] == list(package.patches.values())
    assert "1.10" in series.subject.format(name="demo", old="1.9", new="1.10")


@pytest.mark.parametrize(("system", "subject"), [("conda", "demo v"), ("debian", "demo: New")])
def test_a_subject_names_the_package_and_not_the_clone(tmp_path, system, subject):
    package = Package(tmp_path / "clone", import_module(f"{samples.__name__}.{system}"), "https://example.org")
    assert package.edit("patchbot.yaml", "name: demo", "name: clone").series().subject.startswith(subject)


def test_init_finds_it_once(package):
    (package / "patchbot.yaml").unlink()
    package.run("init")
    assert len(load_settings(folder_tree(package.root)).series) == 1
    assert len(package.series().patches) == len(TARGETS)


def test_a_bump_to_the_pin_changes_nothing(package):
    before = package.files()
    package.refresh("--to", "1.9")
    assert package.files() == before


def test_a_checksum_that_a_bump_by_hand_left_behind_fails_the_check(package):
    patches = {"same": package.patches["same"]}
    for path in package.written:
        (package / path).unlink()
    old, new = Release("1.9", package.site), Release("1.10", package.site)
    package.write(package.sample.files(old, patches)).commit().refresh("--to", "1.10")
    assert package.commit().run("check", "--pinned").status == 0
    moved = package.files()
    for kind in "md5", "sha256", "sha512", "blake2s":
        package.write(
            {path: package.read(path).replace(new.digest(kind), old.digest(kind)) for path in package.compared(moved)}
        )
    assert package.run("check", "--pinned").status == (package.files() != moved)


def bump_by_hand(package):
    """Changes the version, and nothing else."""
    if hasattr(package.sample, "bump_by_hand"):
        return package.sample.bump_by_hand(package)
    path = next(path for path, text in package.written.items() if "1.9" in text)
    return package.write({path: package.read(path).replace("1.9", "1.10", 1)})


@pytest.mark.parametrize("committed", [True, False])
@pytest.mark.parametrize("to", ["1.10", "1.11"])
def test_a_bump_by_hand_is_finished_as_if_patchbot_had_made_it(package, server, tmp_path, to, committed):
    server.pages["/demo-1.11.tar.gz"] = archive("1.11", NEW | {"NEWS": "More\n"})
    plain = Package(tmp_path / "plain", package.sample, package.site)
    plain.commit().refresh("--to", to)
    bump_by_hand(package.commit())
    if committed:
        package.commit()
    assert package.run("check", "--pinned").status == 1
    package.refresh("--to", to)
    skipped = getattr(package.sample, "WRITTEN_BY_HAND", ())
    ours, theirs = ({k: v.decode() for k, v in one.files().items() if k not in skipped} for one in (package, plain))
    assert ours == theirs
    for _ in range(2):
        after = package.files()
        package.refresh("--to", to)
        assert (package.files(), package.run("check", "--pinned").status) == (after, 0)
        if package.git("status", "--porcelain"):
            package.commit()


def test_a_bump_moves_the_version_the_checksums_and_the_list_together(package, tmp_path):
    package.refresh("--to", "1.10")
    package.assert_is("1.10", ["fuzzy", "same"])
    series, after = package.series(), package.files()
    assert series.version == "1.10"
    source = Repository(tmp_path / "source").write(NEW)
    for each in series.patches:
        level = 1 if each.strip == "guess" else each.strip
        command = [require_program("patch"), "--force", "--fuzz=0", f"-p{level}"]
        subprocess.run(command, input=each.content, cwd=source.root, check=True)
    assert [source.read(path).count("_8 = ours") for path in TARGETS.values()] == [1, 1, 1]
    package.refresh("--to", "1.10")
    assert package.files() == after


@pytest.mark.parametrize("kept", [["same"], []])
def test_any_patch_can_be_dropped(package, kept):
    names = [each.name for stem, each in zip(TARGETS, package.series().patches, strict=True) if stem not in kept]
    package.refresh("--to", "1.10", *(f"--drop={name}" for name in names))
    package.assert_is("1.10", kept)


def test_a_drop_at_the_pin_keeps_the_version(package):
    package.refresh("--to", "1.9", "--drop", package.series().patches[0].name)
    series = package.series()
    assert (series.version, [each.content.decode() for each in series.patches]) == (
        "1.9",
        [package.patches["same"], package.patches["taken"]],
    )


@pytest.mark.parametrize("way", ["crlf", "bom", "no final newline"])
def test_files_keep_the_way_in_which_they_were_saved(package, way):
    recipes = {path: text for path, text in package.written.items() if text not in package.patches.values()}
    package.write({path: SAVED_AS[way](text) for path, text in recipes.items()})
    package.refresh("--to", "1.10")
    package.assert_is("1.10", ["fuzzy", "same"], SAVED_AS[way])


def test_a_missing_patch_is_never_skipped_in_silence(package):
    lost = package.series().patches[0]
    (package / lost.path).unlink()
    is_listed = any(lost.name in text for text in package.written.values())
    assert [bool(each.problem) for each in package.series().patches] == [True] * is_listed + [False, False]


def test_a_hostile_recipe_meets_a_limit(package):
    before = package.write(package.sample.HOSTILE).files()
    ran = package.run("refresh", "--to", "1.10")
    assert (ran.status, "limit" in said(ran)) == (2, True), said(ran)
    assert package.files() == before


SCRAPS = st.sampled_from([*"$%{}()[]\"'\\#:=,;|&*?@/. \t\n\r\0é", "${", "$(", "{{", "%{", "../", "9" * 30, ""])


@effort(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(st.tuples(st.integers(0, 99), st.floats(0, 1), st.integers(0, 9), SCRAPS), min_size=1, max_size=3))
def test_a_damaged_recipe_is_read_or_gets_a_reason(package, damage):
    files = {path: text for path, text in package.written.items() if text not in package.patches.values()}
    for which, where, length, scrap in damage:
        path = list(files)[which % len(files)]
        start = int(where * len(files[path]))
        files[path] = files[path][:start] + scrap + files[path][start + length :]
    try:
        found = read_recipes(folder_tree(package.write(files).root), SeriesSettings("demo", package.sample.PATH))
    except UsageError:
        return
    assert all(each.message if isinstance(each, Failure) else each.series.version for each in found)
