"""After patchbot has run, the real tool's frozen install must give the new version, patched."""

import json

import pytest

from tests.javascript.projects import INSTALL, NEW, OLD, fixed, git_diff

every_tool = pytest.mark.parametrize("tool", INSTALL)


@every_tool
def test_a_bump_of_two_packages_to_releases_that_are_not_the_newest(project, registry, tool):
    project.patching(tool, "@team/lib", "plain")
    registry.publish("helper", "1.0.0", {"index.js": ""})
    registry.publish("@team/lib", "1.1.0", {"index.js": NEW}, dependencies={"helper": "^1.0.0"})
    registry.publish("plain", "1.1.0", {"index.js": OLD})
    registry.publish("@team/lib", "1.2.0", {"index.js": "// Rewritten.\n"})

    project.refresh("--to", "1.1.0")

    assert project.installed("@team/lib") == ("1.1.0", fixed(NEW))
    assert project.read("node_modules/plain/index.js") == fixed(OLD)
    for name in ("@team/lib", "plain"):
        assert (project / project.patch_path(name, "1.1.0")).exists()
        assert not (project / project.patch_path(name, "1.0.0")).exists()
    assert tool == "yarn" or project.manifest["dependencies"] == {"@team/lib": "^1.1.0", "plain": "^1.1.0"}
    assert project.run("check", "--pinned").status == 0


@every_tool
@pytest.mark.parametrize("lock_moved", [True, False])
def test_a_repair_of_someone_elses_bump(project, registry, tool, lock_moved):
    project.patching(tool, "lib", wanted="1.0.0")
    registry.publish("lib", "1.1.0", {"index.js": NEW})
    project.edit("package.json", *(("npm%3A1.0.0", "npm%3A1.1.0") if tool == "yarn" else ('"1.0.0"', '"1.1.0"')))
    if lock_moved:
        project.shell(INSTALL[tool][0] + " --config.allow-unused-patches" * (tool == "pnpm"))
    registry.publish("lib", "2.0.0", {"index.js": NEW})

    assert project.run("check").status == 1
    with project.monkeypatch.context() as patched:
        if lock_moved and tool in ("npm", "classic"):  # These repairs are certain, so the App can make them.
            patched.delattr("patchbot.rebase.locking.relock")
        project.refresh()

    assert project.installed("lib") == ("1.1.0", fixed(NEW))
    assert project.run("check", "--pinned").status == 0


@every_tool
def test_a_patch_that_upstream_took_goes_with_its_entry(project, registry, tool):
    project.patching(tool, "lib")
    registry.publish("lib", "1.1.0", {"index.js": fixed(NEW)})

    project.refresh()

    assert project.manifest == {
        "name": "app",
        "private": True,
        "dependencies": {"lib": "1.1.0" if tool == "yarn" else "^1.1.0"},
    }
    assert not any(path.endswith(".patch") for path in project.files())
    assert project.installed("lib") == ("1.1.0", fixed(NEW))


@pytest.mark.parametrize("tool", ["npm", "pnpm", "yarn", "bun"])
def test_a_pending_patch_keeps_its_name_and_bytes_until_it_is_fixed(project, registry, tool):
    project.patching(tool, "lib")
    theirs = NEW.replace("'default 8'", "compute(8)")
    registry.publish("lib", "1.1.0", {"index.js": theirs})
    patch = project.read(path := project.patch_path("lib", "1.0.0"))

    project.refresh(status=1)

    assert project.read(path) == patch
    assert project.run("check", "--pinned", "--json").statuses == {path.rpartition("/")[2]: "conflict"}
    assert 'lib@1.0.0":' not in project.read("package.json")

    inner = "node_modules/lib/" if tool == "npm" else ""
    project.write({path: git_diff(theirs, ours := theirs.replace("compute(8)", "'ours'"), f"{inner}index.js")})
    project.refresh()
    assert project.installed("lib") == ("1.1.0", ours)
    assert (project / project.patch_path("lib", "1.1.0")).exists()


@pytest.mark.parametrize("tool", ["npm", "pnpm", "yarn", "bun"])
def test_an_old_copy_that_would_lose_its_patch_needs_a_person(project, registry, tool):
    registry.publish("outer", "1.0.0", {"index.js": ""}, dependencies={"lib": "1.0.0"})
    project.patching(tool, "lib", dependencies={"outer": "1.0.0"})
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    assert "still has lib 1.0.0, which another package asks for" in project.refresh(status=1)


@pytest.mark.parametrize("tool", ["npm", "classic"])
def test_patch_package_with_a_sequence_and_a_nested_package(project, registry, tool):
    for version, text in ("1.0.0", OLD), ("1.1.0", NEW), ("2.0.0", "// Rewritten.\n"):
        registry.publish("inner", version, {"index.js": text})
    registry.publish("outer", "1.0.0", {"index.js": OLD}, dependencies={"inner": "1.0.0"})
    project.use(tool).with_manifest({"name": "app", "dependencies": {"outer": "1.0.0", "inner": "2.0.0"}}).install()
    first, second = fixed(OLD), fixed(fixed(OLD), 9)
    project.write(
        {
            "patches/outer+1.0.0+001+first.patch": git_diff(OLD, first, "node_modules/outer/index.js"),
            "patches/outer+1.0.0+002+second.patch": git_diff(first, second, "node_modules/outer/index.js"),
            "patches/outer++inner+1.0.0.dev.patch": git_diff(
                OLD, first, "node_modules/outer/node_modules/inner/index.js"
            ),
        }
    )
    registry.publish("outer", "1.1.0", {"index.js": NEW}, dependencies={"inner": "1.1.0"})

    project.refresh()
    assert project.run("check", "--pinned").status == 1
    project.refresh()

    assert sorted(path.name for path in (project / "patches").iterdir()) == [
        "outer++inner+1.1.0.dev.patch",
        "outer+1.1.0+001+first.patch",
        "outer+1.1.0+002+second.patch",
    ]
    assert project.installed("outer") == ("1.1.0", fixed(fixed(NEW), 9))
    assert project.read("node_modules/outer/node_modules/inner/index.js") == fixed(NEW)


def test_a_pnpm_workspace_with_a_catalog(project, registry):
    registry.publish("lib", "1.0.0", {"index.js": OLD})
    workspace = (
        "packages: ['packages/*']\ncatalog:\n  lib: ~1.0.0 # Why.\n"
        "patchedDependencies:\n  # Also why.\n  'lib@1.0.0': fixes/lib@1.0.0.patch\n"
    )
    project.use("pnpm").write({"pnpm-workspace.yaml": workspace, "fixes/lib@1.0.0.patch": git_diff(OLD, fixed(OLD))})
    project.with_manifest({"name": "app"}).with_manifest(
        {"name": "a", "dependencies": {"lib": "catalog:"}}, "packages/a"
    )
    project.with_manifest({"name": "b", "devDependencies": {"lib": "^1.0.0"}}, "packages/b").install()
    registry.publish("lib", "2.0.0", {"index.js": NEW})

    project.refresh()

    assert project.read("pnpm-workspace.yaml") == workspace.replace("1.0.0", "2.0.0")
    assert project.installed("lib", "packages/a/node_modules") == ("2.0.0", fixed(NEW))
    assert project.read("packages/b/node_modules/lib/index.js") == fixed(NEW)


@pytest.mark.parametrize("by", ["patchbot", "another bot"])
def test_yarn_resolutions_whose_key_names_a_range(project, registry, by):
    registry.publish("lib", "1.0.0", {"index.js": OLD})
    project.use("yarn").write({"fix.patch": git_diff(OLD, fixed(OLD))})
    resolutions = {"lib@npm:^1.0.0": "patch:lib@npm%3A1.0.0#./fix.patch"}
    project.with_manifest({"name": "app", "dependencies": {"lib": "^1.0.0"}, "resolutions": resolutions}).install()
    registry.publish("lib", "1.1.0", {"index.js": NEW})
    if by == "another bot":
        project.edit("package.json", '"^1.0.0"', '"^1.1.0"').install()
        assert project.read("node_modules/lib/index.js") == NEW
        assert project.run("check").status == 1

    project.refresh()

    assert project.manifest["resolutions"] == {"lib@npm:^1.1.0": "patch:lib@npm%3A1.1.0#./fix.patch"}
    assert project.installed("lib") == ("1.1.0", fixed(NEW))


@pytest.mark.parametrize("tool", ["pnpm", "yarn", "bun"])
def test_a_patch_that_the_tool_made_gets_the_name_that_the_tool_would_give(project, registry, tool):
    def patched_at(version, text):
        registry.publish("@team/lib", version, {"index.js": text})
        project.shell("rm -rf node_modules patches .yarn *.lock pnpm-*")
        project.with_manifest({"name": "app", "dependencies": {"@team/lib": version}}).install()
        if tool == "yarn":
            folder = json.loads(project.shell("yarn patch --json @team/lib").stdout)["path"]
        else:
            folder = "edited" if tool == "pnpm" else "node_modules/@team/lib"
            project.shell("pnpm patch --edit-dir edited @team/lib" if tool == "pnpm" else "bun patch @team/lib")
        project.write({f"{folder}/index.js": fixed(text)})
        commit = {"pnpm": "env -u CI pnpm patch-commit", "yarn": "yarn patch-commit -s", "bun": "bun patch --commit"}[
            tool
        ]
        project.shell(f"{commit} {folder} && rm -rf edited")
        return project.install().patch_files()

    project.use(tool)
    expected = patched_at("1.1.0", NEW)
    patched_at("1.0.0", OLD)

    project.refresh("--to", "1.1.0")

    assert project.patch_files() == expected
    assert project.installed("@team/lib") == ("1.1.0", fixed(NEW))


@pytest.mark.parametrize("tool", ["npm", "pnpm", "yarn", "bun"])
def test_what_check_accepts_the_tool_applies_in_the_right_place(project, tool):
    project.patching(tool, "lib")
    (path,) = project.patch_files()
    for offset in 20, 21:
        project.write(
            {
                path: project.read(path).replace(
                    project.read(path).splitlines()[3], f"@@ -{5 + offset},7 +{5 + offset},7 @@"
                )
            }
        )
        project.install(check=False)
        assert project.run("check", "--pinned").status == (offset > 20)
        if offset == 20:
            assert project.installed("lib") == ("1.0.0", fixed(OLD))
    project.refresh()
    assert project.installed("lib") == ("1.0.0", fixed(OLD))


@every_tool
def test_none_of_the_repositorys_code_runs(project, registry, tool, tmp_path):
    project.patching(tool, "lib", dependenciesMeta={"lib": {"built": True}})
    touch = f"require('fs').writeFileSync({json.dumps(str(ran := tmp_path / 'ran'))}, '')"
    scripts = dict.fromkeys(["preinstall", "postinstall", "prepare", "pnpm:devPreinstall"], f"touch {ran}")
    registry.publish("lib", "1.1.0", {"index.js": NEW}, scripts=scripts)
    settings = {
        ".pnpmfile.cjs": touch,
        "code.cjs": touch,
        ".npmrc": "pnpmfile=code.cjs\nignore-scripts=false\n",
        ".yarnrc": "yarn-path code.cjs\n",
        ".yarnrc.yml": "yarnPath: code.cjs\nplugins: [code.cjs]\nenableScripts: true\n",
    }
    project.write(settings).with_manifest(project.manifest | {"scripts": scripts})

    project.refresh()

    assert not ran.exists()
    project.shell(f"rm {' '.join(settings)}")
    assert project.installed("lib") == ("1.1.0", fixed(NEW))


@every_tool
def test_others_at_the_same_version_are_left_alone(project, registry, tool):
    registry.publish("other-lib", "1.0.0", {"index.js": OLD})
    project.patching(tool, "lib", version="1.0.0", dependencies={"other-lib": "1.0.0"})
    project.write({"site/package.json": '{"dependencies": {"lib": "1.0.0"}}'}).commit()
    registry.publish("lib", "1.1.0", {"index.js": OLD})

    assert "1.0.0" not in project.refresh().partition("Changed")[2]

    assert (project.manifest["version"], project.manifest["dependencies"]["other-lib"]) == ("1.0.0", "1.0.0")
    assert "1.0.0" in project.read("site/package.json")
    assert project.installed("lib") == ("1.1.0", fixed(OLD))


@pytest.mark.parametrize("tool", ["npm", "pnpm", "yarn", "bun"])
def test_dependencies_that_lie_in_the_repository_stay_locked(project, registry, tool):
    project.with_manifest({"name": "one", "version": "0.1.0", "dependencies": {"two": "file:../two"}}, "local/one")
    project.with_manifest({"name": "two", "version": "0.1.0"}, "local/two").write({"local/one/index.js": "one"})
    project.patching(tool, "lib", dependencies={"one": "file:./local/one"})
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    project.refresh()

    assert project.installed("lib") == ("1.1.0", fixed(NEW))
    assert project.read("node_modules/one/index.js") == "one"


def test_a_lock_file_of_a_later_pnpm_is_not_rewritten_by_this_one(project, registry):
    project.patching("pnpm", "lib").edit("pnpm-lock.yaml", "\n    hash:", "")
    before = project.edit("pnpm-lock.yaml", "    path: patches/lib@1.0.0.patch\n", "").read("pnpm-lock.yaml")
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    assert "writes another format of lock file" in project.refresh(status=1)
    assert project.read("pnpm-lock.yaml") == before


def test_a_second_yarn_patch_stays_when_upstream_takes_the_first(project, registry):
    project.patching("yarn", "lib")
    folder = json.loads(project.shell("yarn patch --json --update lib").stdout)["path"]
    project.write({f"{folder}/index.js": fixed(fixed(OLD), 30)}).shell(f"yarn patch-commit -s {folder}")
    assert len(project.install().patch_files()) == 2
    registry.publish("lib", "1.1.0", {"index.js": fixed(NEW)})

    project.refresh()

    assert len(project.patch_files()) == 1
    assert project.installed("lib") == ("1.1.0", fixed(fixed(NEW), 30))


def test_a_pnpm_key_without_a_version_stays(project, registry):
    project.patching("pnpm", "lib").shell("mv patches/lib@1.0.0.patch patches/lib.patch")
    project.edit("package.json", "lib@1.0.0", "lib").install()
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    project.refresh()

    assert project.manifest["pnpm"] == {"patchedDependencies": {"lib": "patches/lib.patch"}}
    assert project.installed("lib") == ("1.1.0", fixed(NEW))


def test_patch_package_in_a_workspace_of_yarn_1(project, registry):
    registry.publish("lib", "1.0.0", {"index.js": OLD})
    workspaces = {"packages": ["packages/*"]}
    project.use("classic").with_manifest({"name": "app", "private": True, "workspaces": workspaces})
    project.with_manifest({"name": "a", "version": "1.0.0", "dependencies": {"lib": "~1.0.0"}}, "packages/a").install()
    project.write({"patches/lib+1.0.0.patch": git_diff(OLD, fixed(OLD), "node_modules/lib/index.js")})
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    project.refresh()

    assert '"~1.1.0"' in project.read("packages/a/package.json")
    assert project.installed("lib") == ("1.1.0", fixed(NEW))


@pytest.mark.parametrize("tool", ["npm", "pnpm", "yarn", "bun"])
def test_a_hunk_that_was_trimmed_by_hand_is_not_tied_to_the_end_of_the_file(project, registry, tool):
    (path,) = project.patching(tool, "lib").patch_files()
    lines = project.read(path).replace("-5,7 +5,7", "-5,4 +5,4").splitlines(True)
    assert project.write({path: "".join(lines[:-3])}).install().installed("lib") == ("1.0.0", fixed(OLD))
    assert project.run("check", "--pinned").status == 0
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    project.refresh()

    assert project.installed("lib") == ("1.1.0", fixed(NEW))


def test_a_build_file_that_names_the_patch_needs_a_person(project, registry):
    copy = "COPY patches/lib@1.0.0.patch patches/\n"
    other = {"site/Dockerfile": copy, "site/patches/lib@1.0.0.patch": ""}
    project.patching("pnpm", "lib").write({"Dockerfile": copy} | other).commit()
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    told = project.refresh(status=1)

    assert (told.count("still has"), "Warning: Dockerfile, line 1 still has" in told) == (1, True)
    assert project.run("check").status == 1
    project.edit("Dockerfile", "1.0.0", "1.1.0").refresh()


def test_a_yarn_patch_on_an_alias(project, registry):
    (path,) = project.patching("yarn", "lib").patch_files()
    project.with_manifest({"name": "app", "dependencies": {"nick": f"patch:nick@npm%3Alib@1.0.0#~/{path}"}}).install()
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    project.refresh()

    assert project.installed("nick") == ("1.1.0", fixed(NEW))


def test_a_second_package_managers_lock_file_needs_a_person(project, registry):
    project.patching("npm", "lib").use("classic").install()
    registry.publish("lib", "1.1.0", {"index.js": NEW})

    assert "package-lock.json lacks lib 1.1.0. Run `npm install" in project.refresh(status=1)


@pytest.mark.parametrize("dockerfile", ["COPY patches/ ./patches/\n", "COPY . .\n"])
def test_a_folder_that_the_build_copies_outlasts_its_last_patch(project, registry, dockerfile):
    project.patching("bun", "lib").write({"Dockerfile": dockerfile}).commit()
    registry.publish("lib", "1.1.0", {"index.js": fixed(NEW)})

    project.refresh()

    assert (project / "patches/.gitkeep").exists() == ("patches" in dockerfile)
