"""Choosing the next release where only the repository can tell, and saying what was passed over."""

from itertools import count

import pytest

from patchbot.errors import UsageError
from patchbot.settings import ReleaseSettings
from patchbot.upstream import default_cache, list_cache
from tests.upstream.sources import Repository, tar, upstream

ANY = ReleaseSettings()


@pytest.fixture(params=["on disk", "served"])
def released(request, tmp_path, server, monkeypatch):
    """Makes one commit a day for each word, tagged with each of its names; `-` has none."""
    repository, days = Repository(tmp_path / "app"), count()
    repository.commits = {}
    if request.param == "served":
        repository.url = f"{server.url}/app"

    def release(words):
        for word in words.split():
            monkeypatch.setenv("GIT_COMMITTER_DATE", f"{1_600_000_000 + 86400 * next(days)} +0000")
            repository.commits[word] = repository.commit({})
            for tag in word.split("=") if word[0] != "-" else ():
                repository.git("tag", "-a", "-m", tag, tag)
        return repository

    return release


@pytest.mark.parametrize(
    ("tags", "pin", "expected", "note"),
    [
        ("v15.0.0 v16.0.0-0 v16.0.0-1 v16.0.0", "16.0.0", "16.0.0", "16.0.0-1 (a pre-release)"),
        ("v1.0.0 v1.1.0 v1.1.0-1", "1.0.0", "1.1.0-1", None),
        ("v1.114 v1.115 v1.20 v1.25", "1.20", "1.25", "1.115 (a smaller decimal, like 1 more)"),
        ("v1.114 v1.115 v1.20 v1.25", "1.115", "1.25", None),
        ("v1.2.114 v1.2.115 v1.2.20", "1.2.115", "1.2.20", None),
        ("v1.2.20 v1.2.114 v1.2.115", "1.2.20", "1.2.115", None),
        ("v120.0.71=v120.0.129", "120.0.71", "120.0.129", None),
        ("v1.2.115=v1.2.20", "1.2.115", "1.2.115", "1.2.20 (newer only if versions are decimal fractions)"),
        ("v1.2.11=v1.2.115=v1.2.20", "1.2.20", "1.2.20", "1.2.115 (older, if versions are decimal fractions)"),
        ("v1.0.71=v1.0.529=v1.0.1033", "1.0.529", "1.0.1033", None),
        ("v1.2 v1.10", "1.2", "1.10", None),
        ("v2.0 v0.8 v0.9", "0.8", "0.9", "2.0 (an ancestor of 0.8)"),
        ("v1.0 v12.0 v1.1", "1.0", "1.1", "12.0 (an ancestor of 1.1)"),
        ("v3.9.0 v4.1=v4.1.0-rc1", "3.9.0", "3.9.0", "4.1.0-rc1 (a pre-release)"),
        ("v2.0-rc1=v2.0", "2.0-rc1", "2.0", None),
        ("v1.115=v1.20", "1.20", "1.20", "1.115 (older, if versions are decimal fractions)"),
        ("v1.0 v1.1a v1.1b v1.1", "1.0", "1.1", "1.1b (a pre-release, like 1 more)"),
        ("v1.1a v1.1b v1.1", "1.1a", "1.1", "1.1b (a pre-release)"),
        ("v1.1 v1.1a v1.1b", "1.1", "1.1b", None),
        ("v17.2 v19.01.02 v18.1", "17.2", "18.1", "19.01.02 (an ancestor of 18.1)"),
        ("v1.0 renamed-2.0", "1.0", "1.0", "renamed-2.0 (not named like the pin's tag)"),
        ("docs-0.1 v1.0 docs-2.0", "1.0", "1.0", None),
        ("v1.0 release-2.0", "1.0", "1.0", "release-2.0 (not named like the pin's tag)"),
    ],
)
def test_the_projects_own_tags_tell(released, tags, pin, expected, note):
    source = upstream(git=released(tags).url, tag="v{version}")
    assert [source.newest(pin, ANY) for _ in range(2)] == [expected] * 2
    assert source.notes == ([f"Passed over {note}."] if note else [])
    assert not source.is_older(expected, pin)
    assert source.is_older(pin, expected) == (pin != expected)


def test_a_prefix_that_is_new_is_named_though_the_template_has_none(released):
    source = upstream(git=released("1.0 release-2.0").url, tag="{version}")
    assert source.newest("1.0", ANY) == "1.0"
    assert source.notes == ["Passed over release-2.0 (not named like the pin's tag)."]


def test_whether_a_release_is_on_a_branch(released):
    project = released("v1.0 v1.1 -")
    project.git("branch", "stable", "v1.0")
    source, asked = upstream(git=project.url), [("1.1", "main"), ("1.0", "stable"), ("1.1", "stable"), ("1.1", "gone")]
    assert [source.is_on_branch(*each) for each in asked] == [True, True, False, None]


def test_what_the_settings_exclude_needs_no_note(released):
    source = upstream(git=released("v1.0 v1.1-rc1 v2.0").url)
    assert source.newest("1.0", ReleaseSettings("1.x", ("*-rc*",))) == "1.0"
    assert source.notes == []


def test_a_tag_that_lost_its_v_is_followed_and_named(released):
    source = upstream(git=released("v1.0 2.0").url, tag="v{version}")
    assert source.newest("1.0", ANY) == "2.0"
    assert source.notes == ["The tag 2.0 is not named like v1.0. Check that the build finds it."]


def test_an_ordinary_update_fetches_no_history(remote, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
    remote.commit({}, "v3.0")
    assert upstream(git=remote.url).newest("1.0", ANY) == "3.0"
    assert [entry.kind for entry in list_cache(default_cache())] == ["git"]


def test_the_newest_tag_that_has_an_archive(released, server):
    server.pages = {f"/app-{version}.tar.gz": tar({"app/a": b""}) for version in ("1.0", "1.1")}
    source = upstream(git=released("v1.0 v1.1 v1.2").url, archive=f"{server.url}/app-{{version}}{{extension}}")
    assert source.newest("1.0", ANY) == "1.1"
    assert source.notes == ["Passed over 1.2 (no archive at the expected address)."]


def test_the_pin_of_an_archive_needs_no_tag(released, server):
    server.pages["/1.1"] = tar({"app/a": b""})
    source = upstream(git=released("v1.1").url, tag="v{version}", archive=f"{server.url}/{{version}}")
    assert source.newest("1.0", ANY) == "1.1"


def test_only_the_tags_that_the_forge_calls_releases(released, server):
    server.pages["/releases"] = b'[{"tag_name": "v1.1"}]'
    source = upstream(git=released("v1.0 v1.1 v1.2").url, index=f"{server.url}/releases")
    assert source.newest("1.0", ANY) == "1.1"
    assert source.notes == ["Passed over 1.2 (a tag without a release)."]


class TestCommitPins:
    def test_at_a_tag(self, released):
        project = released("v1=v1.0.0 v1.1.0")
        source, pin = upstream(git=project.url), project.commits["v1=v1.0.0"]
        assert (source.release_of(pin), source.newest(pin, ANY)) == ("1.0.0", "1.1.0")
        assert source.commit("1.1.0") == project.commits["v1.1.0"]
        assert source.commit(project.git("rev-parse", "v1.1.0")) == project.commits["v1.1.0"]
        assert source.tag_id("1.1.0") == project.git("rev-parse", "v1.1.0")
        assert set(source.trees([pin, "1.1.0"])) == {pin, "1.1.0"}

    def test_between_tags_it_moves_only_to_a_release_that_contains_it(self, released):
        project = released("v1.0 -pin")
        pin = project.commits["-pin"]
        project.git("checkout", "-qb", "stable", "v1.0")
        released("v1.0.1")
        source = upstream(git=project.url)
        assert (source.release_of(pin), source.release_before(pin), source.newest(pin, ANY)) == (None, "1.0", pin)
        assert source.notes == ["Passed over 1.0.1 (without the pinned commit)."]
        assert source.is_older("1.0", pin)
        project.git("checkout", "-q", "main")
        released("v1.1")
        assert upstream(git=project.url).newest(pin, ANY) == "1.1"

    def test_before_every_tag(self, released):
        project = released("-pin")
        with pytest.raises(UsageError, match="set upstream's branch"):
            upstream(git=project.url).newest(project.commits["-pin"], ANY)
        assert upstream(git=released("lib-0.1").url).newest(project.commits["-pin"], ANY) == "0.1"

    def test_a_branch_is_followed_but_never_backwards(self, released):
        project = released("-first -second -third")
        first, second, third = project.commits.values()
        project.git("branch", "stable", second)
        source = upstream(git=project.url, branch="stable")
        assert [source.newest(pin, ANY) for pin in (first, second, third)] == [second, second, third]
        assert source.default_branch() == "main"
        with pytest.raises(UsageError, match="must be a full commit id"):
            source.newest("1.0", ANY)
        with pytest.raises(UsageError, match="has no branch stabel; the nearest are stable"):
            upstream(git=project.url, branch="stabel").newest(first, ANY)
