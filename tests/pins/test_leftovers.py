"""What a bump outdates in the rest of the repository: it moves, or a person is asked and no patch is dropped."""

import base64
import hashlib
import json

import pytest

from patchbot.rebase.leftovers.digests import Digested, Digests, as_base64, as_nix
from tests.cli.packaging import MOVES, NEW, OLD, TAKEN, Repository, entry, settings

PIN = '{file: Makefile, pattern: "APP_VERSION := {version}"}'
GIT = "{git: ../demo}"


@pytest.fixture(autouse=True, params=["read", "git grep"])
def way_to_search(request, monkeypatch):
    if request.param == "git grep":
        monkeypatch.setattr("patchbot.rebase.leftovers.scope.FEW_FILES", 0)


def built(project, files, makefile="", **keys):
    files = {"Makefile": "APP_VERSION := 1.9\n" + makefile} | files
    return project.write(settings(entry(version=PIN, **keys)) | files).commit()


def refresh(project):
    ran = project.run("refresh", "--to", "1.10", "--json")
    assert ran.status < 2, ran.err
    return ran.status, " ".join(ran.series[0]["blockers"])


def archive_at(tmp_path):
    return f'{{archive: "{tmp_path.as_uri()}/demo-{{version}}.tar.gz"}}'


@pytest.mark.parametrize("length", [40, 12, 7])
def test_a_commit_beside_the_version_moves(small, commits, length):
    old, new = (commit[:length] for commit in commits)
    assert refresh(built(small, {}, f"REV = {old}\n", upstream=GIT)) == (0, "")
    assert small.read("Makefile") == f"APP_VERSION := 1.10\nREV = {new}\n"
    assert not (small / "patches/taken.patch").exists()


def test_a_commit_elsewhere_holds_the_drop_back_until_it_has_moved(small, commits):
    built(small, {"ci/build.sh": f"cd src\ngit checkout {commits[0]}\n"}, upstream=GIT)
    for _ in range(2):
        status, blockers = refresh(small)
        assert (status, small.read("patches/series")) == (1, "moves.patch\ntaken.patch\n")
        assert "ci/build.sh, line 2 still has the commit of 1.9" in blockers
        assert small.run("check", "--pinned").status == 1
    assert refresh(small.edit("ci/build.sh", *commits)) == (0, "")
    assert small.read("patches/series") == "moves.patch\n"
    assert not (small / ".patchbot/pending").exists()


def test_a_blocker_lasts_where_no_patch_is_dropped(small):
    small.write({"patches/series": "moves.patch\n"})
    assert refresh(built(small, {"ci.env": "DEMO_VERSION=1.9\n"}))[0] == 1
    assert (small.run("check").status, refresh(small)[0]) == (1, 1)
    assert small.edit("ci.env", "1.9", "1.10").run("check").status == 0


SPELLINGS = {
    "sha512": lambda content: hashlib.sha512(content).hexdigest(),
    "md5 in capitals": lambda content: hashlib.md5(content).hexdigest().upper(),
    "blake2b": lambda content: hashlib.blake2b(content).hexdigest(),
    "integrity": lambda content: "sha256-" + base64.b64encode(hashlib.sha256(content).digest()).decode(),
    "for URLs": lambda content: base64.urlsafe_b64encode(hashlib.sha512(content).digest()).decode().rstrip("="),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_digests_beside_the_version_move(small, archives, tmp_path, spell):
    built(small, {}, f"SUMS = '{spell(archives[0])}' '{spell(MOVES.encode())}'\n", upstream=archive_at(tmp_path))
    assert refresh(small) == (0, "")
    refreshed = (small / "patches/moves.patch").read_bytes()
    assert small.read("Makefile").endswith(f"SUMS = '{spell(archives[1])}' '{spell(refreshed)}'\n")


@pytest.mark.parametrize("more", ["", '    checksum: {file: Makefile, pattern: "^{checksum} "}\n'])
def test_the_archives_name_moves_with_its_digest(small, archives, tmp_path, more):
    old, new = map(SPELLINGS["sha512"], archives)
    assert refresh(built(small, {}, f"{old}  demo-1.9.tar.gz\n", upstream=archive_at(tmp_path), more=more)) == (0, "")
    assert small.read("Makefile").endswith(f"{new}  demo-1.10.tar.gz\n")


@pytest.mark.parametrize("most_words", [0, 1000])
def test_digests_elsewhere_need_a_person_until_they_have_moved(small, archives, tmp_path, monkeypatch, most_words):
    monkeypatch.setattr("patchbot.rebase.leftovers.outdated.MOST_WORDS", most_words)
    spell = SPELLINGS["sha512"]
    built(small, {"sums": f"{spell(archives[0])}\n{spell(MOVES.encode())}\n"}, upstream=archive_at(tmp_path))
    status, blockers = refresh(small)
    assert status == 1
    assert "sums, line 1 still has a digest of the archive of 1.9" in blockers
    assert "sums, line 2 still has the old digest of moves.patch" in blockers
    status, blockers = refresh(small.edit("sums", *map(spell, archives)))
    assert (status, "line 1" in blockers, "line 2" in blockers) == (1, False, True)
    assert refresh(small.edit("sums", spell(MOVES.encode()), "")) == (0, "")


def test_a_checksum_of_an_archive_that_patchbot_does_not_know(small, upstream):
    status, blockers = refresh(built(small, {}, f"APP_SHA256 = {'a1' * 32}\nGO_SHA256 = {'b2' * 32}\n", upstream=GIT))
    assert (status, "Makefile, line 2" in blockers, "line 3" in blockers) == (1, True, False)
    assert (refresh(small)[0], small.read("patches/taken.patch")) == (1, TAKEN)
    assert refresh(small.edit("Makefile", "a1", "c3")) == (0, "")


def test_a_nameless_checksum_belongs_to_the_version_above_it(small, upstream):
    lines = f"hash = sha256-{'A' * 43}=\nother_version = 2.0\nhash = sha256-{'B' * 43}=\n"
    status, blockers = refresh(built(small, {}, lines, upstream=GIT))
    assert (status, "Makefile, line 2" in blockers, "line 4" in blockers) == (1, True, False)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("ci/windows.yaml", "env:\n  APP_VERSION: 1.9\n"),
        ("ci/windows.yaml", "env:\r\n  demoVersion: '1.9'\r\n"),
        (".github/workflows/a.yml", "- uses: actions/checkout@v4\n  with:\n    repository: o/demo\n    ref: v1.9\n"),
        ("app.yaml", "modules:\n  - name: demo\n    version: 1.9\n"),
        ("get.sh", "curl -O https://example.org/demo/archive/refs/tags/v1.9.tar.gz\n"),
        ("get.sh", "git clone https://example.org/demo.git --branch v1.9\n"),
        ("get.sh", "git clone -b v1.9 https://example.org/demo\n"),
        ("ci/get.mk", "URL = https://example.org/demo-$(VERSION).tgz\nVERSION = 1.9\n"),
        ("get.sh", "git checkout demo-1_9\n"),
        ("build.props", "<DemoVersion>1.9</DemoVersion>\n"),
        ("versions.rb", "{'demo' => '1.9'}\n"),
        ("sums", "sha256 0 DeMo-1.9.tar.gz\n"),
        ("requirements.txt", "demo==1.9\n"),
        ("demo/VERSION.mk", "VERSION = 1.9\n"),
        (".demo-version", "1.9\n"),
        ("demo-version.txt", "v1.9\n"),
        ("ci.yml", 'matrix:\n  demo: ["1.8", "1.9"]\n'),
        ("ci.yml", "demo_version:\n  - 1.8\n  - 1.9\n"),
        ("ci/a.sh", "cat patches/* | patch -d $NAME-$VERSION\nVERSION=1.9\n"),
        ("bake.hcl", 'variable "DEMO_VERSION" {\n  default = "1.9"\n'),
        ("job.yaml", "env:\n  - name: DEMO_VERSION\n    value: '1.9'\n"),
        ("Makefile", "APP_VERSION := 1.9\nTAG := v1.9\n"),
        ("Makefile", "APP_VERSION := 1.9\nall:\n\tgit checkout v1.9\n"),
    ],
)
def test_the_old_version_where_it_is_this_projects(small, path, content):
    status, blockers = refresh(built(small, {path: content}))
    assert (status, small.read("patches/taken.patch")) == (1, TAKEN)
    assert f"{path}, line {len(content.splitlines())} still has 1.9" in blockers


def test_prose_and_other_projects_raise_no_alarm(small, commits):
    files = {
        "CHANGELOG": f"demo 1.9 ({commits[0]}), with patches/taken.patch\n",
        "README.md": "Builds demo-1.9.\n",
        "docs/usage.txt": "demo 1.9\n",
        "debian/control": "Depends: demo (>= 1.9)\nBreaks: demo < 1.9\n",
        "deps.env": "OTHER_VERSION=1.9\nDEMO_TOOLS_VERSION=1.9\nDEMO_VERSION=1.9.5\n# DEMO_VERSION=1.9\n",
        "other/Makefile": "VERSION = 1.9\nURL = https://example.org/demo/deps/other-$(VERSION).tgz\n",
        "get.sh": "curl -O https://example.org/demo/deps/other-1.9.tgz\ngit checkout v1.9\n",
        "app.yaml": "- name: demo\n  version: latest\n- name: other\n  version: 1.9\n",
        "store.yaml": "changes:\n  - 'Updated demo to version 1.9.'\n",
        "b.yaml": "other:\n  default: 1.9\n  sizes:\n    - 1.9\n",
        "demo.desktop": "[Desktop Entry]\nVersion=1.9\n",
        ".gitignore": "/demo-1.9.tar.xz\n",
        "hint.sh": 'echo "demo 1.9 needs a fix"\nMIN_DEMO_VERSION=1.9\n',
        "a.cmake": "find_package(demo 1.9 REQUIRED)\n",
        ".github/ISSUE_TEMPLATE/bug.yml": "placeholder: demo 1.9\n",
        "flat.ini": "name = other\nversion = 1.9\nname = demo\n",
        "a.xml": '<?xml version="1.9"?>\n',
        "other/series": "taken.patch\n",
        "other/taken.patch": MOVES,
    }
    built(small, files, "OTHER = https://example.org/other-1.9.tar.gz\n", upstream=GIT)
    assert refresh(small.write({"untracked.env": "DEMO_VERSION=1.9\n"})) == (0, "")
    assert {path: small.read(path) for path in files} == files


@pytest.mark.parametrize("unrelated", ["[ci]", '["ci/*.env"]', "[{file: ci/old.env, pattern: OLDEST_}]"])
def test_a_setting_silences_a_false_alarm(small, unrelated):
    files = {"ci/old.env": "OLDEST_DEMO_VERSION=1.9\n"}
    assert refresh(built(small, files, more=f"    unrelated: {unrelated}\n")) == (0, "")


def test_another_series_of_the_same_upstream_keeps_its_pin(small, commits):
    places = '{file: Makefile, pattern: "LTS_DEMO_VERSION = {version}"}'
    commit = '    commit: {file: Makefile, pattern: "LTS_COMMIT = {commit}"}\n'
    lts = f"LTS_DEMO_VERSION = 1.9\nLTS_COMMIT = {commits[0]}\n"
    both = settings(entry(version=PIN, upstream=GIT), entry("lts", "lts", places, GIT, commit))
    assert built(small, both | {"lts/a.patch": MOVES}, lts).run("refresh", "demo").status == 0
    assert small.read("Makefile") == "APP_VERSION := 1.10\n" + lts


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("patches:\n  - patches/moves.patch\n  - patches/taken.patch\n", "patches:\n  - patches/moves.patch\n"),
        ('[\r\n "moves.patch",\r\n "./patches/taken.patch"\r\n]\r\n', '[\r\n "moves.patch"\r\n]\r\n'),
        ("P = \\\n\t$(DIR)/moves.patch \\\n\t$(DIR)/taken.patch\nall:\n", "P = \\\n\t$(DIR)/moves.patch\nall:\n"),
        ("P += taken.patch # Sent upstream\nP += moves.patch\n", "P += moves.patch\n"),
    ],
)
def test_a_dropped_patch_leaves_its_list(small, before, after):
    assert refresh(built(small, {"list": before})) == (0, "")
    assert small.read("list") == after


def test_a_dropped_patch_takes_its_digest_along(small):
    digest = hashlib.sha256(TAKEN.encode()).hexdigest()
    assert refresh(built(small, {}, f"source=(\n  taken.patch\n)\nsums=(\n  '{digest}'\n)\n")) == (0, "")
    assert small.read("Makefile") == "APP_VERSION := 1.10\nsource=(\n)\nsums=(\n)\n"


@pytest.mark.parametrize(
    "lines",
    [
        "patch -p1 < patches/taken.patch\n",
        "P = moves.patch taken.patch\n",
        "patch -i \\\n  patches/taken.patch\n",
        "for name in moves taken; do patch < patches/$name.patch; done\n",
    ],
)
def test_a_patch_that_the_build_asks_for_stays(small, lines):
    status, blockers = refresh(built(small, {"build.sh": lines}))
    assert (status, small.read("patches/taken.patch"), small.read("build.sh")) == (1, TAKEN, lines)
    assert "still asks for patches/taken.patch" in blockers
    assert refresh(small.write({"build.sh": ""})) == (0, "")
    assert not (small / "patches/taken.patch").exists()


@pytest.fixture
def versioned(small):
    (small / "patches").rename(small / "1.9")
    (small / "patches").mkdir()
    (small / "1.9").rename(small / "patches/1.9")
    return small


def test_what_the_build_finds_by_the_version_is_renamed(versioned):
    files = {"config-1.9.sh": "true\n", "other-1.9.conf": "", "notes-1.9.txt": ""}
    (versioned.write(files) / "config-1.9.sh").chmod(0o755)
    uses = "all:\n\t./config-$(APP_VERSION).sh other-$(OTHER_VERSION).conf patches/$(APP_VERSION)\n"
    assert refresh(built(versioned, {}, uses, path="patches/1.9")) == (0, "")
    names = {path for path in versioned.files() if "1." in path and not path.startswith("up/")}
    assert names == {
        "config-1.10.sh",
        "other-1.9.conf",
        "notes-1.9.txt",
        "patches/1.10/series",
        "patches/1.10/moves.patch",
    }
    assert (versioned / "config-1.10.sh").stat().st_mode & 0o100
    assert versioned.run("check", "--json").statuses == {"moves.patch": "clean"}


def test_a_folder_that_the_build_spells_out_keeps_its_name(versioned):
    assert refresh(built(versioned, {"Dockerfile": "COPY patches/1.9 /p\n"}, path="patches/1.9")) == (0, "")
    assert (versioned / "patches/1.9/moves.patch").exists()


def test_a_folder_for_the_new_version_is_not_overwritten(versioned):
    status, blockers = refresh(built(versioned, {"patches/1.10/own.patch": MOVES}, path="patches/1.9"))
    assert (status, versioned.read("patches/1.9/taken.patch")) == (1, TAKEN)
    assert "will take patches/1.10" in blockers


def test_a_patch_that_is_named_after_the_version(small):
    small.write({"own/fix-1.9.patch": MOVES})
    built(small, {}, "all:\n\tpatch < own/fix-$(APP_VERSION).patch\n", path="own/fix-1.9.patch")
    assert refresh(small) == (0, "")
    assert small.run("check", "--json").statuses == {"fix-1.10.patch": "clean"}


def test_a_dropped_patch_that_the_build_finds_by_the_version(small):
    built(small, {"own/fix-1.9.patch": TAKEN}, "all:\n\tpatch < own/fix-$(APP_VERSION).patch\n", path="own")
    status, blockers = refresh(small)
    assert (status, "Makefile, line 3 still asks for" in blockers) == (1, True)
    assert refresh(small.write({"Makefile": "APP_VERSION := 1.10\n"})) == (0, "")
    assert [path.name for path in (small / "own").iterdir()] == [".gitkeep"]


def test_an_archive_in_the_repository_is_never_renamed(small):
    status, blockers = refresh(built(small, {"demo-1.9.tar.gz": b"\0"}, "SRC = demo-$(APP_VERSION).tar.gz\n"))
    assert (status, (small / "demo-1.9.tar.gz").exists()) == (1, True)
    assert "will look for demo-1.10.tar.gz" in blockers


@pytest.mark.parametrize("folder", ["", "vendor/demo/"])
def test_a_source_in_the_repository_must_be_imported(small, folder):
    small.write({f"up/{version}/configure.ac": f"AC_INIT(demo, {version})\n" for version in ("1.9", "1.10")})
    built(small, {f"{folder}f.txt": OLD, f"{folder}configure.ac": "AC_INIT(demo, 1.9)\n"})
    status, blockers = refresh(small)
    assert (status, small.read("patches/taken.patch"), "configure.ac" in blockers) == (1, TAKEN, False)
    assert "is not yet that of 1.10" in blockers
    assert refresh(small.write({f"{folder}f.txt": NEW}).edit(f"{folder}configure.ac", "1.9", "1.10")) == (0, "")
    assert not (small / "patches/taken.patch").exists()


def test_a_version_that_someone_else_moved_leaves_nothing_behind(small, commits):
    built(small, {}, f"REV = {commits[0]}\n", upstream=GIT).edit("Makefile", "1.9", "1.10").commit()
    ran = small.run("check", "--json")
    assert (ran.status, len(json.loads(ran.out)["series"][0]["blockers"])) == (1, 1)
    assert refresh(small) == (0, "")
    assert small.read("Makefile") == f"APP_VERSION := 1.10\nREV = {commits[1]}\n"
    assert small.read("patches/series") == "moves.patch\n"


def test_an_annotated_tag_moves_by_its_id(small, upstream):
    old, new = upstream.git("rev-parse", "v1.9", "v1.10").split()
    assert refresh(built(small, {}, f"_tag={old}\n", upstream=GIT)) == (0, "")
    assert small.read("Makefile").endswith(f"_tag={new}\n")


def test_a_comment_on_the_commit_moves_with_it(small, commits):
    assert refresh(built(small, {}, f"REV = {commits[0]} # v1.9\n# Since 1.9\n", upstream=GIT)) == (0, "")
    assert small.read("Makefile").endswith(f"REV = {commits[1]} # v1.10\n# Since 1.9\n")


def test_a_digest_as_nix_writes_it_moves(small, archives, tmp_path):
    assert as_nix(hashlib.sha256(b"").hexdigest()) == "0mdqa9w1p6cmli6976v4wi0sw9r4p5prkj7lzfd1877wk11c9c73"
    old, new = (as_nix(hashlib.sha256(archive).hexdigest()) for archive in archives)
    assert refresh(built(small, {}, f'sha256 = "{old}";\n', upstream=archive_at(tmp_path))) == (0, "")
    assert small.read("Makefile").endswith(f'"{new}";\n')


@pytest.mark.parametrize(
    ("lines", "is_ours"),
    [
        ("x = y\n" * 20 + "sha256sums=(\n  DIGEST\n", True),
        ("APP_SHA256_ARM64 = DIGEST\n", True),
        ("ZIP_SHA256 = DIGEST\n", True),
        ("\techo 'DIGEST  demo-$(APP_VERSION).tar.gz' | sha256sum -c\n", True),
        (f'sha256 = "{"0mdqa9w1p6cml" * 4}";\n', True),
        ("APP_REV = 0123abcdef45\n", True),
        ("repository: other/tool\nref: DIGEST\n", False),
        ('repo = "demo";\nhash = "DIGEST";\n', True),
        ("OTHER_REV = 0123abcdef45\n", False),
        ("url = https://example.org/other.patch\nsha256 = DIGEST\n", False),
        ("\techo 'DIGEST  other-2.0.tar.gz' | sha256sum -c\n", False),
    ],
)
def test_whose_an_unknown_digest_is(small, upstream, lines, is_ours):
    status, blockers = refresh(built(small, {}, lines.replace("DIGEST", "a1" * 32), upstream=GIT))
    assert (status, f"line {1 + len(lines.splitlines())} " in blockers) == (is_ours, is_ours)


@pytest.mark.parametrize(
    "use", ['"cfg/%s.ini" % APP_VERSION', '"cfg/" + APP_VERSION + ".ini"', '"cfg/{}.ini".format(APP_VERSION)']
)
def test_a_file_whose_name_a_program_puts_together(small, use):
    assert refresh(built(small, {"cfg/1.9.ini": "", "build.py": f"open({use})\n"})) == (0, "")
    assert (small / "cfg/1.10.ini").exists()


def test_the_last_command_of_a_block_is_left_to_a_person(small):
    script = "patch -i patches/moves.patch\nif true; then\n  patch -i patches/taken.patch\nfi\n"
    status, _ = refresh(built(small, {"build.sh": script}, more="    listed_in: build.sh\n"))
    assert (status, small.read("build.sh"), small.read("patches/taken.patch")) == (1, script, TAKEN)


def test_a_glob_that_matches_no_patch_any_more_is_named(small):
    files = {"patches/series": "taken.patch\n", "a.sh": "cat other/*.patch\ncat patches/*.patch\n"}
    todo = built(small, files, "all:\n\tgit apply $(P)/*.patch\n").run("refresh", "--json").series[0]["todo"]
    places = ("Makefile, line 3", "a.sh, line 2")
    assert todo == [f"No patch is left. Check that {place} can do without." for place in places]


def test_a_general_name_in_another_spelling(small):
    pin = '{file: build.sh, pattern: "UPSTREAM_TAG=v{version}"}'
    small.write({"build.sh": "UPSTREAM_TAG=v1.9\n", "build.ps1": '$UpstreamTag = "v1.9"\r\n'})
    assert "build.ps1, line 1" in refresh(small.write(settings(entry(version=pin))).commit())[1]


@pytest.mark.parametrize(("unrelated", "status"), [("[]", 1), ("[../.github]", 0)])
def test_the_workflows_above_a_project_in_a_subfolder(small, unrelated, status):
    files = small.files() | settings(entry(more=f"    unrelated: {unrelated}\n"))
    inner = Repository(small / "inner").write(files)
    small.write({".github/ci.yml": "DEMO_VERSION: 1.9\n", "sibling/Makefile": "DEMO_VERSION = 1.9\n"}).commit()
    ran, blockers = refresh(inner)
    assert (ran, "../.github/ci.yml, line 1" in blockers, "sibling" in blockers) == (status, status, False)


def test_a_short_commit_cannot_be_the_only_pin(small, commits):
    pin = '    commit: {file: Makefile, pattern: "REV = {commit}"}\n'
    small.write(
        settings(entry(upstream=GIT, more=pin).replace('    version: "1.9"\n', ""))
        | {"Makefile": f"REV = {commits[0][:9]}\n"}
    )
    assert "Write it in full" in small.run("check").err


def test_a_neighbour_in_a_tree_of_recipes_keeps_its_version(small, archives, tmp_path):
    recipe = (
        "include $(TOPDIR)/rules.mk\nPKG_NAME:=demo\nPKG_VERSION:=1.9\nPKG_RELEASE:=1\n"
        f"PKG_SOURCE:=demo-$(PKG_VERSION).tar.gz\nPKG_SOURCE_URL:={tmp_path.as_uri()}\n"
        f"PKG_HASH:={hashlib.sha256(archives[0]).hexdigest()}\n"
        "include $(INCLUDE_DIR)/package.mk\n$(eval $(call BuildPackage,demo))\n"
    )
    neighbour = "PKG_VERSION:=1.9\nPKG_SOURCE_URL:=https://example.org/demo/demo-$(PKG_VERSION)\n"
    files = {"net/demo/Makefile": recipe, "net/demo/patches/010-a.patch": MOVES, "net/tool/Makefile": neighbour}
    assert refresh(small.write(files | settings("  - {name: demo, path: net/demo}\n")).commit()) == (0, "")


@pytest.mark.parametrize(("padding", "digit"), [("=", "/"), ("", "_")])
def test_padding_tells_the_alphabets_of_base64_apart(padding, digit):
    digests = Digests()
    digests.add({"sha256": "69" * 32}, Digested("an archive", lambda: {"sha256": "ff" * 32}))
    (found,) = digests.find(as_base64("69" * 32) + padding)
    assert found.replacement().startswith(digit)


def test_another_projects_version_beside_the_pin_is_not_mentioned(small):
    ran = built(small, {}, "GOSU_VERSION := 1.9\nTITLE := 1.9\n").run("refresh", "--json")
    assert ran.series[0]["todo"] == ["Makefile still mentions 1.9 on line 3."]


def test_a_patch_that_the_build_has_copied_elsewhere_stays(small):
    status, blockers = refresh(built(small, {"Dockerfile": "COPY patches /tmp\nRUN git apply /tmp/taken.patch\n"}))
    assert (status, "Dockerfile, line 2 still asks for patches/taken.patch" in blockers) == (1, True)


def test_a_link_to_a_dropped_patch_holds_it(small):
    (small / "arm").mkdir()
    (small / "arm/0001.patch").symlink_to("../patches/taken.patch")
    status, blockers = refresh(built(small, {}))
    assert (status, small.read("arm/0001.patch"), "arm/0001.patch still links to" in blockers) == (1, TAKEN, True)
    (small / "arm/0001.patch").unlink()
    assert refresh(small) == (0, "")


def test_a_copy_of_the_old_archive_must_be_replaced(small, archives, tmp_path):
    built(small, {"source.tar.gz": archives[0], "icons.zip": b"\0"}, upstream=archive_at(tmp_path))
    for _ in range(2):
        status, blockers = refresh(small)
        assert (status, small.read("patches/taken.patch"), "icons" in blockers) == (1, TAKEN, False)
        assert "source.tar.gz is still the archive of 1.9" in blockers
    assert refresh(small.write({"source.tar.gz": archives[1]})) == (0, "")


@pytest.mark.parametrize(
    ("files", "makefile", "is_ours"),
    [
        ({"ci/sums.env": "DEMO_SHA256=DIGEST\n"}, "", True),
        ({"ci/sums.env": "DEMO_TOOLS_SHA256=DIGEST\nSHA256=DIGEST\nAPP_COMMIT=$(cat x)\n"}, "", False),
        ({}, "sha3 = DIGEST\n", True),
        ({}, "DOCS_URL = https://example.org/docs-$(APP_VERSION).zip\nDOCS_SHA256 = DIGEST\n", True),
        ({}, "DOCS_URL = https://example.org/docs-$(DOCS_VERSION).zip\nDOCS_SHA256 = DIGEST\n", False),
        ({"sums/1.9.sha256": "DIGEST\n"}, "SUM = $(file <sums/$(APP_VERSION).sha256)\n", True),
    ],
)
def test_an_unknown_digest_under_other_names(small, upstream, files, makefile, is_ours):
    files = {path: content.replace("DIGEST", "a1" * 32) for path, content in files.items()}
    assert refresh(built(small, files, makefile.replace("DIGEST", "a1" * 32), upstream=GIT))[0] == is_ours


@pytest.mark.parametrize("digest", ["a1", "c3"])
def test_an_unknown_digest_that_someone_elses_bump_left(small, upstream, digest):
    built(small, {}, f"hash = {'a1' * 32}\n", upstream=GIT).edit("Makefile", "1.9", "1.10")
    status, _ = refresh(small.edit("Makefile", "a1", digest).commit())
    assert status == (small / "patches/taken.patch").exists() == (digest == "a1")


@pytest.mark.parametrize(
    ("line", "is_ours"),
    [
        ("URL = https://example.org/1.9/$(NAME)-$(APP_VERSION).tgz", True),
        ("DEMO_MAJOR_VERSION = 1.9", True),
        ("\tgit clone -b stable-1.9 $(URL)", True),
        ("URL = https://example.org/1.9/other.tgz", False),
        ("OTHER_SERIES = 1.9", False),
    ],
)
def test_the_first_two_numbers_of_the_version(small, line, is_ours):
    (small / "up/1.9").rename(small / "up/1.9.3")
    status, blockers = refresh(built(small, {"Makefile": f"APP_VERSION := 1.9.3\n{line}\n"}))
    assert (status, "Makefile, line 2 still has 1.9." in blockers) == (is_ours, is_ours)


@pytest.mark.parametrize(
    ("lost", "old", "new"),
    [("1.10", "-b v$APP_VERSION", "-b $APP_VERSION"), ("1.9", '--branch "${APP_VERSION}"', '-b "v${APP_VERSION}"')],
)
def test_a_build_that_spells_a_tag_as_it_used_to_be(small, upstream, lost, old, new):
    upstream.git("tag", lost, f"v{lost}")
    upstream.git("tag", "--delete", f"v{lost}")
    built(small, {"get.sh": f"git clone {old} $URL\ngit clone -b v$GO_VERSION -b $GO_TAG\n"}, upstream=GIT)
    for _ in range(2):
        status, blockers = refresh(small)
        assert (status, "get.sh, line 1 would not find the new tag" in blockers) == (1, True)
    assert refresh(small.edit("get.sh", old, new)) == (0, "")


def test_a_version_above_the_projects_name(small):
    item = '{\n  "tag": "v1.9",\n  "url": "https://example.org/demo.git"\n}\n'
    assert "ci/a.json, line 2 still has 1.9" in refresh(built(small, {"ci/a.json": item}))[1]


@pytest.mark.parametrize("path", ["demo-1.9.ebuild", "images/1.9/list"])
def test_a_list_for_the_old_version_keeps_its_patch(small, path):
    status, _ = refresh(built(small, {path: "PATCHES=(\n  taken.patch\n)\n"}))
    assert (status, "taken.patch" in small.read(path), small.read("patches/taken.patch")) == (1, True, TAKEN)


def test_a_line_is_counted_in_the_file_as_it_stays(small):
    script = "COPY patches/taken.patch /tmp/\nRUN git apply patches/moves.patch taken.patch\n"
    assert "build, line 2 still asks" in refresh(built(small, {"build": script}, more="    listed_in: build\n"))[1]


SIZES = {
    "Flatpak": "sources:\n  - sha256: {sha256}\n    size: {size}\n",
    "Gentoo": "DIST demo-{version}.tar.gz {size} SHA256 {sha256}\n",
    "FreeBSD": "SHA256 (demo-{version}.tar.gz) = {sha256}\nSIZE (demo-{version}.tar.gz) = {size}\n",
}


@pytest.fixture
def described(archives):
    assert len(archives[0]) != len(archives[1])
    pairs = zip(("1.9", "1.10"), archives, strict=True)
    return [{"version": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()} for name, data in pairs]


@pytest.mark.parametrize("form", SIZES.values(), ids=SIZES)
def test_the_archives_size_moves_with_its_digest(small, described, tmp_path, form):
    old, new = (form.format(**archive) + "\n" * 5 + f"BUFFER = {described[0]['size']}\n" for archive in described)
    assert refresh(built(small, {}, old, upstream=archive_at(tmp_path))) == (0, "")
    assert small.read("Makefile") == "APP_VERSION := 1.10\n" + new


@pytest.mark.parametrize("form", SIZES.values(), ids=SIZES)
def test_a_size_elsewhere_needs_a_person_even_once_its_digest_is_mended(small, described, tmp_path, form):
    old, new = described
    assert refresh(built(small, {"ci/sums": form.format(**old)}, upstream=archive_at(tmp_path)))[0] == 1
    status, blockers = refresh(small.write({"ci/sums": form.format(**new | {"size": old["size"]})}))
    assert (status, "still has the size of the archive of 1.9" in blockers) == (1, True)
    assert refresh(small.write({"ci/sums": form.format(**new)})) == (0, "")


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("ci.env", "DEMO_MAJOR=1\nDEMO_MINOR=9\n"),
        ("v.h", "#define DEMO_VERSION_MAJOR 1\n#define DEMO_VERSION_MINOR 9\n#define DEMO_VERSION_PATCH 0\n"),
        ("v.cmake", 'set(APP_MAJOR_VERSION "1")\r\nset(APP_MINOR_VERSION "9")\r\n'),
    ],
)
def test_a_version_in_parts(small, path, content):
    status, blockers = refresh(built(small, {path: content}))
    assert (status, f"{path}, line 2 still has a part of 1.9" in blockers) == (1, True)
    assert refresh(small.edit(path, "9", "10")) == (0, "")


def test_other_numbers_in_parts_and_block_comments_raise_no_alarm(small):
    files = {
        "a.env": "OTHER_MAJOR=1\nOTHER_MINOR=9\nDEMO_MAJOR=1\nMIN_DEMO_MAJOR=1\nMIN_DEMO_MINOR=9\nMAJOR=1\nMINOR=9\n",
        "b.env": "DEMO_MAJOR=1\nDEMO_MINOR=9\nDEMO_PATCH=4\n",
        "a.c": "/*\n  DEMO_VERSION=1.9\n*/\nint a; /* as in\n  demo-1.9.tar.gz */\n",
    }
    assert refresh(built(small, files)) == (0, "")


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.c", 'char *a = " /* ";\n/* The pin: */ char *demo_version = "1.9"; /* */\n'),
        ("a.nix", "rm -r $out/*\nDEMO_VERSION=1.9\nls */\n"),
        ("a.sh", "ls /* \nDEMO_VERSION=1.9\nls */\n"),
    ],
)
def test_what_only_looks_like_a_block_comment(small, path, content):
    assert f"{path}, line 2 still has 1.9" in refresh(built(small, {path: content}))[1]
