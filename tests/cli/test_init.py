"""`init` on plain folders of patches, with builds as projects really write them."""

import hashlib
import io
import tarfile

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from patchbot.disk.overlay import Overlay
from patchbot.project.config import load_settings
from patchbot.project.discovery import propose_settings
from patchbot.project.locations import pin_of
from patchbot.upstream import Access, folder_tree
from tests.cli.packaging import MOVES, NEW, OLD, Repository, diff

OTHER = OLD.replace("setting", "option")
FOR_OTHER = diff(OTHER, OTHER.replace("default_8\n", "ours\n"))


class Host:
    """Upstream projects, as archives and repositories under one address."""

    def __init__(self, root):
        self.root, self.url = root, root.as_uri()
        root.mkdir()

    def archive(self, name, content=OLD):
        with tarfile.open(self.root / f"{name}.tar.gz", "w:gz") as archive:
            member = tarfile.TarInfo(f"{name}/f.txt")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content.encode()))
        return hashlib.sha256((self.root / f"{name}.tar.gz").read_bytes()).hexdigest()

    def commit(self, name, tag=None, content=OLD):
        repository = Repository(self.root / f"{name}.git").write({"f.txt": content}).commit()
        if tag:
            repository.git("tag", tag)
        return repository.git("rev-parse", "HEAD").strip()


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "host")


def initialised(repository, files):
    """The entries, which must be complete: every patch applies to its pin."""
    ran = repository.write(files).run("init")
    assert (ran.status, ran.out.splitlines()[-1]) == (0, "Next: patchbot check")
    assert set(repository.run("check", "--pinned", "--json").statuses.values()) == {"clean"}
    return yaml.safe_load(repository.read("patchbot.yaml"))["series"]


@pytest.mark.parametrize(
    ("file", "text", "pattern"),
    [
        ("Makefile", "NAME = zed\nVERSION ?= 2.0\nURL = HOST/$(NAME)-$(VERSION).tar.gz\n", "VERSION ?= {version}"),
        ("ci/get.sh", "wget HOST/zed-2.0.tar.gz\ncat patches/* | patch -p1\n", "HOST/zed-{version}.tar.gz"),
        ("CMakeLists.txt", 'set(ZED_VER "2.0")\nset(URL "HOST/zed-${ZED_VER}.tar.gz")\n', 'set(ZED_VER "{version}'),
        ("deps.bzl", 'ZED = "2.0"\nurls = ["HOST/zed-" + ZED + ".tar.gz"]\n', 'ZED = "{version}'),
        (
            "build.yaml",
            "zed_version: 2.0\nrun: curl HOST/zed-${{ env.zed_version }}.tar.gz\n",
            "zed_version: {version}",
        ),
        ("Dockerfile", "\ufeffARG V=2.0\r\nADD HOST/zed-$V.tar.gz /\r\n", "ARG V={version}"),
    ],
)
def test_a_download_gives_the_version_and_the_upstream(empty, host, file, text, pattern):
    host.archive("zed-2.0")
    (found,) = initialised(empty, {file: text.replace("HOST", host.url), "patches/a.patch": MOVES})
    assert found["version"] == {"file": file, "pattern": pattern.replace("HOST", host.url)}
    assert found["upstream"] == {"archive": f"{host.url}/zed-{{version}}.tar.gz"}


@pytest.mark.parametrize(
    "commands",
    [
        'TAG="${TAG:-v2.0}"\ngit clone --branch "$TAG" URL\n',
        "ZED_VERSION=2.0\ngit clone URL zed\ncd zed\ngit checkout -q v$ZED_VERSION\n",
        "git clone --depth 1 -b v2.0 URL\n",
    ],
)
def test_a_clone_command_gives_them_too(empty, host, commands):
    host.commit("zed", "v2.0")
    url = f"{host.url}/zed.git"
    (found,) = initialised(empty, {"build.sh": commands.replace("URL", url), "patches/a.patch": MOVES})
    assert (found["name"], found["upstream"]) == ("zed", {"git": url, "tag": "v{version}"})


def test_a_version_in_a_file_of_its_own(empty, host):
    host.archive("zed-2.0")
    files = {"zed_version.txt": "2.0\n", "downloads.ini": f"[zed]\nurl = {host.url}/zed-%(_zed_version)s.tar.gz\n"}
    (found,) = initialised(empty, files | {"patches/a.patch": MOVES})
    assert found["version"] == {"file": "zed_version.txt", "pattern": "^{version}$"}


def test_a_tag_and_commit_in_data_files_that_a_script_reads(empty, host):
    data = '{\n  "tag": "2.0",\n  "commit": "' + host.commit("zed", "2.0") + '"\n}\n'
    script = (
        f"REV=$(jq -r .commit pins/${{KIND}}.json)\ngit remote add origin {host.url}/zed.git\n"
        "git apply --ignore-whitespace patches/*\n"
    )
    files = {"pins/stable.json": data, "pins/beta.json": data, "get.sh": script, "patches/a.patch": MOVES}
    (found,) = initialised(empty, files)
    assert {place["file"] for place in found["version"]} == {"pins/stable.json", "pins/beta.json"}
    assert [place["pattern"] for place in found["commit"]] == ['"commit": "{commit}'] * 2
    assert (found["applied_with"], found["ignore_whitespace"]) == ("git apply", True)


def test_the_trial_tells_which_of_several_downloads_is_patched(empty, host):
    host.archive("one-1.0", OTHER)
    digest = host.archive("two-2.0")
    dockerfile = (
        f"ARG GLIBC_VERSION=2.36\nARG A_VERSION=1.0\nARG B_VERSION=2.0\nARG B_SHA256={digest}\n"
        f"ADD {host.url}/one-$A_VERSION.tar.gz {host.url}/two-$B_VERSION.tar.gz /\n"
    )
    (found,) = initialised(empty, {"Dockerfile": dockerfile, "patches/x.patch": MOVES})
    assert found["version"]["pattern"] == "ARG B_VERSION={version}"
    assert found["checksum"]["pattern"] == "ARG B_SHA256={checksum}"


@pytest.mark.parametrize(
    ("names", "path"),
    [
        (["m.patch"], "patches/m.patch"),
        (["m-1.patch", "m-2.patch"], "patches/m-*.patch"),
        (["m.patch", "z.diff"], None),
    ],
)
def test_a_folder_that_mixes_upstreams_is_split(empty, host, names, path):
    host.archive("one-1.0", OTHER)
    host.archive("two-2.0")
    patches = {f"patches/{name}": diff(OLD, OLD.replace(f"_{9 * n}\n", "_x\n")) for n, name in enumerate(names, 1)}
    script = f"wget {host.url}/one-1.0.tar.gz\nwget {host.url}/two-2.0.tar.gz\n"
    found = initialised(empty, patches | {"patches/o.patch": FOR_OTHER, "build.sh": script})
    assert {one["name"]: one["path"] for one in found} == {
        "one": "patches/o.patch",
        "two": path or "patches/{m.patch,z.diff}",
    }


def test_the_script_that_names_the_patches_gives_their_order(empty, host):
    host.archive("zed-2.0")
    first = OLD.replace("default_8\n", "ours\n")
    script = f"wget {host.url}/zed-2.0.tar.gz\npatch -p1 < patches/z.patch\npatch -p1 < patches/a.patch\n"
    files = {
        "build.sh": script,
        "patches/z.patch": MOVES,
        "patches/a.patch": diff(first, first.replace("ours", "more")),
    }
    (found,) = initialised(empty, files)
    assert found["listed_in"] == "build.sh"


@pytest.mark.parametrize(("tag", "upstream"), [("v2.0", None), (None, {"branch": "main"})])
def test_a_submodule_follows_releases_if_it_is_at_one_and_else_its_branch(empty, host, tag, upstream):
    commit = host.commit("zed", tag)
    modules = f'[submodule "zed"]\n\tpath = lib/zed\n\turl = {host.url}/zed.git\n'
    empty.write({".gitmodules": modules}).commit().git(
        "update-index", "--add", "--cacheinfo", f"160000,{commit},lib/zed"
    )
    (empty / "lib/zed").mkdir(parents=True)
    (found,) = initialised(empty, {"patches/a.patch": MOVES.replace("/f.txt", "/lib/zed/f.txt")})
    assert (found["version"], found.get("upstream"), found["strip"]) == ({"submodule": "lib/zed"}, upstream, 3)


def test_a_release_that_the_patches_do_not_apply_to_is_not_proposed(empty, host):
    host.archive("zed-2.0", OTHER)
    ran = empty.write({"build.sh": f"wget {host.url}/zed-2.0.tar.gz\n", "patches/a.patch": MOVES}).run("init")
    assert (
        "Missing: patches: `version` and `upstream`. The patches apply to none of these: zed 2.0 in build.sh."
        in ran.out
    )
    assert "Next: patchbot check" not in ran.out
    assert "need a `version`" in empty.run("check").err


def test_a_version_that_nothing_fetches_is_not_offered(empty):
    ran = empty.write({"Dockerfile": "ARG GLIBC_VERSION=2.36\n", "patches/a.patch": MOVES}).run("init")
    assert "No build file fetches a release." in ran.out
    assert "GLIBC" not in ran.out


def test_names_decide_where_nothing_can_be_tried(empty):
    patches = {"patches/curl/a.patch": MOVES, "patches/zlib/series": "a\n", "patches/zlib/a": MOVES}
    ran = empty.write(patches | {"Dockerfile": "ARG CURL_VERSION=8.5.0\nARG ZLIB_VERSION=1.3\n"}).run("init")
    found = yaml.safe_load(empty.read("patchbot.yaml"))["series"]
    assert [(one["name"], one["version"]["pattern"]) for one in found] == [
        ("curl", "ARG CURL_VERSION={version}"),
        ("zlib", "ARG ZLIB_VERSION={version}"),
    ]
    assert "Missing: patches/curl: `upstream`." in ran.out


def test_a_download_that_fails_is_proposed_and_said_to_be_untried(empty, host):
    ran = empty.write({"build.sh": f"wget {host.url}/zed-2.0.tar.gz\n", "patches/a.patch": MOVES}).run("init")
    assert "the version is 2.0, in build.sh. The patches could not be tried on it" in ran.out


def test_a_person_is_asked_for_what_is_open(empty, host, tmp_path):
    host.commit("zed", "v2.0")

    class Person:
        def choose(self, question, options):
            return options.index("b 2.0 in Dockerfile")

        def ask(self, question):
            return f"{host.url}/zed.git"

    empty.write({"Dockerfile": "ARG A_VERSION=1.0\nARG B_VERSION=2.0\n", "patches/x.patch": MOVES})
    proposal = propose_settings(folder_tree(empty.root), "main", Access(tmp_path / "cache"), Person())
    assert proposal.missing == ()
    assert empty.write({"patchbot.yaml": proposal.text}).run("check", "--json").statuses == {"x.patch": "clean"}


def test_from_init_to_the_next_release(empty, host):
    def dockerfile(version, content):
        digest = host.archive(f"zed-{version}", content)
        return f"FROM os@sha256:{'0' * 64}\nARG ZED={version}\nRUN get {digest} {host.url}/zed-$ZED.tar.gz\n"

    initialised(empty, {"Dockerfile": dockerfile("2.0", OLD), "patches/a.patch": MOVES})
    expected = dockerfile("2.1", NEW)
    assert (empty.run("refresh").status, empty.read("Dockerfile")) == (0, expected)


def test_existing_settings_are_kept_and_the_workflow_is_added_when_asked(small):
    before = small.files()
    assert (small.run("init").status, small.files()) == (2, before)
    assert small.run("init", "--workflow").status == 0
    after = small.files()
    assert b"schedule:" in after.pop(".github/workflows/patchbot.yml")
    assert after == before


def test_init_with_nothing_to_find(empty):
    assert (empty.write({"README": "Hello\n"}).run("init").status, list(empty.files())) == (2, ["README"])


WORDS = ["ARG ", "VERSION", "=", "1.2", "${VERSION}", "{version}", "https://example.org/a-", ".tgz", "git clone -b "]


@given(st.lists(st.sampled_from([*WORDS, "f" * 64, *' \n"#$^\\(\udcff'])))
def test_whatever_init_proposes_loads_and_finds_its_version(tmp_path_factory, pieces):
    files = {"Dockerfile": "".join(pieces).encode(errors="surrogateescape"), "patches/a.patch": MOVES.encode()}
    tree = Overlay.of(folder_tree(tmp_path_factory.mktemp("empty")), files)
    (found,) = load_settings(Overlay.of(tree, {"patchbot.yaml": propose_settings(tree).text.encode()})).series
    assert found.version is None or "1.2" in pin_of(tree, found)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("CMakeLists.txt", "FetchContent_Declare(zed\n  GIT_REPOSITORY URL\n  GIT_TAG COMMIT\n)\n"),
        ("build.sh", "git clone URL\ngit checkout v2.0\nvalidate\n"),
        ("Makefile", "ZED_VERSION = 2.0\nZED_REV = SHORT\nall:\n\tgit clone URL\n\tgit checkout $(ZED_REV)\n"),
        ("PKGBUILD", 'pkgver=2.0\nsource=("git+URL#tag=v$pkgver")\n'),
        ("app.json", '{\n  "type": "git",\n  "url": "URL",\n  "tag": "v2.0"\n}\n'),
        ("zed.wrap", "[wrap-git]\nurl = URL\nrevision = v2.0\n"),
        (".github/workflows/a.yml", "env:\n  ZED: 2.0\nrun: git clone -b v${{ env.ZED }} URL\n"),
    ],
)
def test_the_ways_to_check_a_release_out(empty, host, file, text):
    commit, url = host.commit("zed", "v2.0"), f"{host.url}/zed.git"
    text = text.replace("COMMIT", commit).replace("SHORT", commit[:9]).replace("URL", url)
    (found,) = initialised(empty, {file: text, "patches/a.patch": MOVES})
    assert (found["version"]["file"], found["upstream"]["git"]) == (file, url)


def test_identical_lines_that_refresh_would_refuse_are_named(empty, host):
    host.commit("zed", "v2.0")
    build = f"ARG VERSION=2.0\nRUN git clone -b v$VERSION {host.url}/zed.git\n\nFROM other\nARG VERSION=2.0\n"
    ran = empty.write({"Dockerfile": build, "patches/a.patch": MOVES}).run("init")
    assert "Missing: patches: one place for the pin" in ran.out
