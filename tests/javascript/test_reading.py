"""What patchbot makes of a project's files, with no package manager at hand."""

import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchbot.errors import UsageError
from patchbot.project.config import load_settings
from patchbot.project.tracking import track
from patchbot.rebase import Context, Request, rebase_all
from patchbot.recipes.javascript.bots import read_bots
from patchbot.recipes.javascript.documents import parse_document
from patchbot.recipes.javascript.locks import parse_lock
from patchbot.recipes.text import as_text
from patchbot.upstream import Access, Policy, folder_tree
from tests.engine.world import MemoryTree
from tests.javascript.projects import NEW, OLD, fixed, git_diff

PATCH = git_diff(OLD, fixed(OLD))


def npm_lock(**versions):
    return json.dumps(
        {"lockfileVersion": 3, "packages": {f"node_modules/{name}": entry for name, entry in versions.items()}}
    )


def pnpm_lock(patch):
    digest = hashlib.sha256(patch.encode()).hexdigest()
    return (
        f"lockfileVersion: '9.0'\n\npatchedDependencies:\n  lib@1.0.0:\n    hash: {digest}\n"
        "    path: patches/lib@1.0.0.patch\n\n"
        f"packages:\n\n  lib@1.0.0:\n    resolution: {{}}\n\nsnapshots:\n\n  lib@1.0.0(patch_hash={digest}): {{}}\n"
    )


@pytest.fixture
def pnpm(project, registry):
    registry.publish("lib", "1.0.0", {"index.js": OLD})
    patched = {"patchedDependencies": {"lib@1.0.0": "patches/lib@1.0.0.patch"}}
    project.with_manifest({"dependencies": {"lib": "^1.0.0"}, "pnpm": patched})
    return project.write({"patches/lib@1.0.0.patch": PATCH, "pnpm-lock.yaml": pnpm_lock(PATCH)})


def series_of(project):
    tree = folder_tree(project.root)
    return {one.name: getattr(one, "series", one) for one in track(tree, load_settings(tree))}


def test_init_finds_every_patched_package(pnpm):
    (pnpm / "patchbot.yaml").unlink()
    pnpm.with_manifest({"scripts": {"postinstall": "patch-package --patch-dir=../fixes && true"}}, "app")
    pnpm.with_manifest({"resolutions": {"deep": "patch:deep@npm%3A3.0.0#~/.yarn/patches/deep.patch"}}, "site")
    pnpm.with_manifest({"name": "unpatched"}, "other").write({"tests/broken/package.json": "{"})
    pnpm.write({"fixes/@a+b+2.0.0-rc.1.patch": git_diff(OLD, NEW, "node_modules/@a/b/index.js")})
    pnpm.write({"site/.yarn/patches/deep.patch": PATCH})

    assert pnpm.run("init", "--no-workflow").status == 0

    versions = {name: series.version for name, series in series_of(pnpm).items()}
    assert versions == {"npm/lib": "1.0.0", "app/@a/b": "2.0.0-rc.1", "site/deep": "3.0.0"}


def test_an_entry_for_one_package_keeps_its_tarball_and_its_npmrc(project):
    project.with_manifest({}, "app").write({f"app/patches/{name}+1.0.0.patch": "" for name in ("lib", "other")})
    entries = ["{name: lib, upstream: {npm: lib}", "{name: all, upstream: {git: ../lib}"]
    project.write(
        {"patchbot.yaml": "series:\n" + "".join(f"- {entry}, path: app/package.json}}\n" for entry in entries)}
    )

    upstreams = {name: (one.upstream.npm, one.upstream.npmrc) for name, one in series_of(project).items()}

    assert upstreams == {name: (name.removeprefix("all/"), "app/.npmrc") for name in ("lib", "all/lib", "all/other")}


def test_an_alias_is_followed_and_a_package_from_git_is_named(project):
    project.with_manifest({"dependencies": {"lib": "npm:@fork/lib@1.0.0", "sdk": "team/sdk#main"}})
    sdk = {"version": "1.0.0", "resolved": "git+ssh://git@example.org/team/sdk.git#abc"}
    project.write({"package-lock.json": npm_lock(lib={"name": "@fork/lib", "version": "1.0.0"}, sdk=sdk)})
    project.write({"patches/lib+1.0.0.patch": git_diff(OLD, NEW, "node_modules/other/index.js")})
    project.write({"patches/sdk+1.0.0.patch": PATCH, "patches/gone+1.0.0.patch": PATCH})

    series = series_of(project)

    assert series["npm/lib"].upstream.npm == "@fork/lib"
    assert series["npm/lib"].notes == ("sdk does not come from a registry, so its patches are not checked.",)
    assert series["npm/lib"].patches[0].problem == "It changes node_modules/other/index.js, outside node_modules/lib."
    assert "has no gone" in series["npm/gone"].message


def test_a_package_that_only_others_ask_for_follows_the_lock_file(pnpm, registry):
    pnpm.with_manifest({"pnpm": pnpm.manifest["pnpm"]})
    registry.publish("lib", "1.1.0", {"index.js": NEW})
    before = pnpm.files()

    pnpm.refresh()
    assert "Update the package that needs it" in pnpm.refresh("--to", "1.1.0", status=2)
    assert pnpm.files() == before


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_pnpms_hash_is_mended_without_pnpm(pnpm, monkeypatch, saved):
    fake_pnpm(pnpm, monkeypatch, "exit 1")
    edited = git_diff(OLD, fixed(OLD, 9))
    pnpm.write({"patches/lib@1.0.0.patch": edited, "pnpm-lock.yaml": saved(pnpm_lock(PATCH))})
    assert pnpm.run("check").status == 1

    pnpm.refresh()

    assert pnpm.read("pnpm-lock.yaml") == saved(pnpm_lock(edited))


def fake_pnpm(project, monkeypatch, script):
    project.write({"../bin/pnpm": f"#!/bin/sh\n{script}\n"})
    (project / "../bin/pnpm").chmod(0o755)
    monkeypatch.setenv("PATH", str((project / "../bin").resolve()), prepend=":")


def test_the_app_makes_the_certain_edits_and_names_the_command(pnpm, registry, monkeypatch, tmp_path):
    fake_pnpm(pnpm, monkeypatch, f"touch {tmp_path}/ran")
    registry.publish("lib", "1.1.0", {"index.js": NEW})
    tree = folder_tree(pnpm.write({".npmrc": f"registry={registry.url}"}).root)
    access = Access(tmp_path / "cache", Policy(public_only=True, hosts=frozenset({"127.0.0.1"})))

    (outcome,) = rebase_all(track(tree, load_settings(tree)), Context(tree, access), Request())

    assert {edit.path for edit in outcome.plan.edits} == {
        "package.json",
        "patches/lib@1.0.0.patch",
        "patches/lib@1.1.0.patch",
    }
    assert "run `pnpm install --lockfile-only" in outcome.plan.blockers[0]
    assert not (tmp_path / "ran").exists()


def test_the_package_manager_gets_no_token_and_its_failure_is_shown(pnpm, registry, monkeypatch, tmp_path):
    fake_pnpm(
        pnpm, monkeypatch, f"(env; cat .npmrc $npm_config_userconfig) > {tmp_path}/seen; echo ERR_NO_LUCK; exit 1"
    )
    for name in ("GITHUB_TOKEN", "PATCHBOT_TOKEN", "YARN_ODD", "ANY_NAME"):
        monkeypatch.setenv(name, "the-forge-token")
    pnpm.write({".npmrc": "//packages.example/:_authToken=${GITHUB_TOKEN}\n//own.example/:_authToken=own\ngit=./run"})
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    assert "It failed here with: ERR_NO_LUCK" in pnpm.refresh(status=1)

    seen = (tmp_path / "seen").read_text()
    assert "_authToken=own" in seen and "the-forge-token" not in seen and "git=" not in seen


def test_a_lock_file_that_rests_on_a_pnpmfile_is_left_to_a_person(pnpm, registry):
    pnpm.edit("pnpm-lock.yaml", "\npatchedDependencies", "\npnpmfileChecksum: abc\n\npatchedDependencies")
    registry.publish("lib", "1.1.0", {"index.js": NEW})
    assert "It would run the repository's code" in pnpm.refresh(status=1)


UPDATES = "updates:\n- package-ecosystem: npm\n  directory: /\n"


@pytest.mark.parametrize(
    ("path", "text", "bot"),
    [
        ("renovate.json", "{}", "Renovate"),
        ("package.json", '{"renovate": {}}', "Renovate"),
        ("package.json", "{}", None),
        (".github/renovate.json5", "{ignoreDeps: ['@a/lib',], // By hand.\n}", None),
        (".renovaterc", '{"enabledManagers": ["dockerfile"]}', None),
        ("renovate.json", '{"packageRules": [{"matchPackageNames": ["/^@a\\\\//"], "enabled": false}]}', None),
        ("renovate.json", '{"packageRules": [{"matchPackageNames": ["!@a/**"], "enabled": false}]}', "Renovate"),
        ("renovate.json", '{"packageRules": [{"matchUpdateTypes": ["major"], "enabled": false}]}', "Renovate"),
        (".github/dependabot.yml", UPDATES, "Dependabot"),
        (".github/dependabot.yml", UPDATES.replace("npm", "github-actions"), None),
        (".github/dependabot.yml", UPDATES.replace(" /", " /app"), None),
        (".github/dependabot.yml", UPDATES + "  ignore: [{dependency-name: '@a/*'}]", None),
        (".github/dependabot.yml", UPDATES + "  ignore: [{dependency-name: '@a/*', versions: [2.x]}]", "Dependabot"),
        (".github/dependabot.yml", UPDATES + "  open-pull-requests-limit: 0", None),
    ],
)
def test_which_bot_bumps_a_package(path, text, bot):
    assert read_bots(MemoryTree({path: text})).bumping("@a/lib", "package.json") == bot


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pnpm-lock.yaml", "lockfileVersion: 5.4\npackages:\n\n  /@a/lib/1.0.0_react@18.0.0:\n    dev: true\n"),
        ("pnpm-lock.yaml", "lockfileVersion: '6.0'\npackages:\n\n  /@a/lib@1.0.0(patch_hash=abc):\n    dev: true"),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'\r\npackages:\r\n\r\n  '@a/lib@1.0.0':\r\n    dev: true\r\n"),
        ("bun.lock", '{"lockfileVersion": 1, "packages": { \n  "x": ["@a/lib@1.0.0", "", {}], \n}, \n}'),
        (
            "package-lock.json",
            '{"dependencies": {"x": {"version": "1", "dependencies": {"@a/lib": {"version": "1.0.0"}}}}}',
        ),
        (
            "yarn.lock",
            '"@a/lib@^1.0.0", "@a/lib@1":\n  version "1.0.0"\n  resolved "https://r.example/@a/lib/-/lib-1.0.0.tgz"',
        ),
    ],
)
def test_older_lock_files(name, text):
    assert parse_lock(as_text(name, text.encode())).versions("@a/lib") == {"1.0.0"}


def test_a_lock_file_with_a_conflict_is_refused():
    with pytest.raises(UsageError, match=r"yarn\.lock, line 2 has a merge conflict"):
        parse_lock(as_text("yarn.lock", b"# yarn\n<<<<<<< HEAD\n"))


WORDS = st.text(st.characters(codec="utf-8"), max_size=6)


@given(st.dictionaries(WORDS, WORDS, min_size=1), WORDS, st.sampled_from([None, 2, "\t"]), st.booleans(), st.booleans())
def test_an_edit_of_json_changes_nothing_else(others, value, indent, ensure_ascii, sort_keys):
    def saved(entries):
        data = {"before": others, "list": entries}
        return json.dumps(data, indent=indent, ensure_ascii=ensure_ascii, sort_keys=sort_keys)

    document, keys = (
        parse_document(as_text("package.json", saved(others | {"a package": "old"}).encode())),
        ("list", "a package"),
    )

    assert document.with_value(keys, value).data == json.loads(saved(others | {"a package": value}))
    assert document.without(keys).text.content == saved(others)
