"""The shared bump and the evaluator, on a made-up system."""

import re

import pytest

from patchbot.errors import UsageError
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import Text
from patchbot.report import PatchReport, Status
from patchbot.settings import SeriesSettings
from patchbot.tree import EXECUTABLE
from patchbot.upstream import folder_tree
from tests.cli.packaging import Repository
from tests.recipes import example_system
from tests.recipes.easybuild_and_pkgsrc import sha256
from tests.recipes.packages import DATE, PACKAGER, Addresses

HEAD = "VERSION= 1.9.1\nURL= https://example.org/demo-${VERSION}.tar.gz\n"
COMMITS = {"1.9.1": "a" * 40, "2.0.3": "b" * 40}


class Releases(Addresses):
    def __init__(self, archive, root):
        super().__init__(archive)
        self.root = root

    def commit(self, version):
        return COMMITS[version]

    def trees(self, versions):
        return {version: folder_tree(self.root / "up" / version) for version in versions}


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path).write({f"patches/{name}": name for name in "abc"})


def recipes(repository, text, path="recipe"):
    tree = folder_tree(repository.write({path: text}).root)
    return list(example_system.read(tree, [path], SeriesSettings("demo", path)))


def rewrite(repository, text, drop=(), refresh=(), path="recipe", version="2.0.3"):
    recipe, *_ = recipes(repository, text, path)
    patches = recipe.series.patches
    dropped = tuple(PatchReport(patch, Status.UPSTREAMED, "") for patch in patches if patch.name in drop)
    refreshed = tuple(
        PatchReport(patch, Status.FUZZ, "", refreshed=b"new") for patch in patches if patch.name in refresh
    )
    downloads = Releases(recipe.series.upstream.archive, repository.root)
    return recipe.rewrite(Bump(version, refreshed, dropped, downloads, PACKAGER, DATE))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("VERSION= 1.9.1 # after 1.9.1\nOTHER= 1.9.1", "VERSION= 2.0.3 # after 1.9.1\nOTHER= 1.9.1"),
        ("A= 1.9\nVERSION= ${A}.1", "A= 2.0\nVERSION= ${A}.3"),
        ("A= 1_9_1\nVERSION= ${A:S/_/./g}", "A= 2_0_3\nVERSION= ${A:S/_/./g}"),
        ("URL= https://example.org/v1.9/d-1.9.1.zip", "URL= https://example.org/v2.0/d-2.0.3.zip"),
        ("URL= https://example.org/v1/d-1/${VERSION}", "URL= https://example.org/v2/d-1/${VERSION}"),
        ("REVISION= 7", "REVISION= 1"),
    ],
)
def test_the_version_moves_where_it_is_written(repository, before, after):
    assert rewrite(repository, HEAD + before).files["recipe"].decode().endswith(after)


def test_checksums_follow_the_source_and_the_patches(repository):
    text = HEAD + "SUM= 00\nPATCHES= a b\nSUM.a= 01\nSUM.b= 02\n"
    digest = sha256("https://example.org/demo-2.0.3.tar.gz")
    assert rewrite(repository, text, drop="a", refresh="b").files == {
        "recipe": (HEAD.replace("1.9.1", "2.0.3") + f"SUM= {digest}\nPATCHES= b\nSUM.b= {sha256('new')}\n").encode(),
        "patches/a": None,
        "patches/b": b"new",
    }


def test_what_is_named_after_the_version_is_renamed(repository):
    repository.write({"p-1.9.1/a-1.9.1": "a", "p-1.9.1/b": "b", "p-1.9.1/run": "run"})
    (repository / "p-1.9.1/run").chmod(0o755)
    text = HEAD + "FOLDER= p-${VERSION}\nPATCHES= a-${VERSION} b\n"
    result = rewrite(repository, text, drop="b", refresh=["a-1.9.1"], path="demo_1.9.1")
    assert {path: content for path, content in result.files.items() if content} == {
        "demo_2.0.3": text.replace("1.9.1", "2.0.3").replace(" b\n", "\n").encode(),
        "p-2.0.3/a-2.0.3": b"new",
        "p-2.0.3/run": b"run",
    }
    assert len(result.files) == 7
    assert (result.path, result.renamed) == ("demo_2.0.3", {"a-1.9.1": "a-2.0.3"})
    assert result.modes == {"p-2.0.3/run": EXECUTABLE}


def test_a_patch_that_others_may_use_is_not_renamed(repository):
    with pytest.raises(UsageError, match="other recipes may use it"):
        rewrite(repository.write({"shared/a-1.9.1": "a"}), HEAD + "PATCHES= ../shared/a-${VERSION}\n")


@pytest.mark.parametrize(("pinned", "blockers"), [("a" * 40, 0), ("a" * 12, 0), ("c" * 40, 1)])
def test_a_commit_moves_and_one_that_was_no_release_needs_a_person(repository, pinned, blockers):
    result = rewrite(repository, f"VERSION= 1.9.1\nGIT= https://example.org/demo.git\nCOMMIT= {pinned}\n")
    assert result.files["recipe"].decode().endswith(f"COMMIT= {'b' * len(pinned)}\n")
    assert len(result.blockers) == blockers


def test_a_version_that_is_a_commit_becomes_the_releases_commit(repository):
    text = "VERSION= {}\nGIT= https://example.org/demo.git\nCOMMIT= ${{VERSION}}\n"
    assert rewrite(repository, text.format("c" * 40)).files["recipe"].decode() == text.format("b" * 40)


def test_a_digest_that_only_the_build_can_make_stays_and_needs_a_person(repository):
    result = rewrite(repository, HEAD + "SUM= 00\nMADE_BY= make source\n")
    assert b"SUM= 00" in result.files["recipe"]
    assert result.blockers == (
        "recipe, line 3: the build makes demo-2.0.3.tar.gz itself. Take its checksum from `make source`.",
    )


@pytest.mark.parametrize(
    ("licence", "blocker"),
    [("MIT\n2020\nnot hashed\n", ""), ("GPL\n2020\n", "has changed. Review it.\n@@ -1,2 +1,2 @@\n-MIT\n+GPL\n 2020")],
)
def test_a_changed_licence_needs_a_person_who_sees_its_diff(repository, licence, blocker):
    repository.write({"up/1.9.1/COPYING": "MIT\n2020\n", "up/2.0.3/COPYING": licence})
    result = rewrite(repository, HEAD + "LICENCE= " + sha256("MIT\n2020\n"))
    assert "".join(result.blockers).removeprefix("The licence in COPYING ") == blocker
    assert result.files["recipe"].decode().endswith(sha256(licence.removesuffix("not hashed\n")))


def test_a_file_stays_while_another_series_of_the_recipe_lists_it(repository):
    text = HEAD + "PLATFORMS= x y\nPATCHES= a\nPATCHES.x= b c\nPATCHES.y= b\n"
    assert [recipe.series.name for recipe in recipes(repository, text)] == ["demo/x", "demo/y"]
    files = rewrite(repository, text, drop="abc").files
    assert {path for path, content in files.items() if content is None} == {"patches/a", "patches/c"}


def test_a_drop_that_the_build_would_not_follow_is_refused(repository):
    with pytest.raises(UsageError, match="would apply other patches"):
        rewrite(repository, HEAD + "X= a\nPATCHES= ${X} ${X:S/a/b/}\n", drop="a")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("L= a X b\n", "L= a b\n"),
        ('L="X b"\n', 'L="b"\n'),
        ('L="a X X"\n', 'L="a"\n'),
        ("L=(\n  a # why\n  X # why\n  b)\n", "L=(\n  a # why\n  b)\n"),
        ("L=(a # why\n  X)\n", "L=(a # why\n  )\n"),
        ("L= a \\\n\tX \\\n\tX\nM= b\n", "L= a\nM= b\n"),
        ('L="a \\\r\n  X \\\r\n  "\r\n', 'L="a \\\r\n  "\r\n'),
        ('L="X \\\n  b"\n', 'L="\\\n  b"\n'),
    ],
)
def test_an_item_leaves_its_list_tidily(repository, before, after):
    draft, text = Draft(folder_tree(repository.root)), Text("list", before)
    draft.remove(*(Span(text, *match.span()).list_item() for match in re.finditer("X", before)))
    assert draft.files()["list"].content.decode() == after


def test_the_known_words_of_a_value_keep_their_places():
    text = Text("recipe", "one\ntwo three")
    words = Value(Value.unknown("no idea", Span(text, 0, 1)), "x ", Span(text, 4, 13)).words()
    assert [(word.shown, word.span) for word in words] == [
        ("…x", None),
        ("two", Span(text, 4, 7)),
        ("three", Span(text, 8, 13)),
    ]
    with pytest.raises(UsageError, match="recipe, line 1: no idea"):
        _ = words[0].text
