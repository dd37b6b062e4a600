import gzip
import lzma
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchbot.errors import UsageError
from patchbot.report import Failure
from patchbot.settings import UpstreamSettings
from tests.cli.packaging import MOVES, NEW, OLD, TAKEN, Repository, diff
from tests.recipes.packages import as_people_save_it, bump, read, reason, tarball
from tests.tools import require_program
from tests.upstream import sources

CONTROL = "Source: demo\nMaintainer: Packager <packager@example.org>\n\nPackage: demo\nArchitecture: all\n"
WATCH = "version=4\nhttps://example.org/pub/demo-(.*)\\.tar\\.gz\n"
KEY = "debian/upstream/signing-key.asc"


def entry(version="1.0-3", suite="unstable", items="  * Old.\n", date="Mon, 01 Jan 2024 10:00:00 +0000"):
    return f"demo ({version}) {suite}; urgency=medium\n\n{items}\n -- Packager <packager@example.org>  {date}\n"


FILES = {
    "debian/changelog": entry(),
    "debian/control": CONTROL,
    "debian/source/format": "3.0 (quilt)\n",
    "debian/watch": WATCH,
    "debian/patches/series": "# Backports\nfixes/taken.patch\n# Ours\nmoves.patch\n",
    "debian/patches/fixes/taken.patch": TAKEN,
    "debian/patches/moves.patch": f"Description: Ours\nForwarded: not-needed\n\n{MOVES}",
}


@pytest.fixture
def package(tmp_path):
    return Repository(tmp_path / "demo").write(FILES)


@pytest.fixture
def releases(package, tmp_path):
    """1.0 and 1.1 on the disk, and a watch file that leads there."""
    tarball(tmp_path / "up/demo-1.0.tar.gz", "demo-1.0", {"f.txt": OLD, "blob/x": "old\n"})
    package.write({"debian/watch": WATCH.replace("https://example.org/pub", f"file://{tmp_path}/up")})
    assert package.run("init").status == 0
    return tarball(tmp_path / "up/demo-1.1.tar.gz", "demo-1.1", {"f.txt": NEW.replace("default_5\n", "nearby\n")})


def load(package, files=(), **settings):
    return read(package.write({f"debian/{name}": text for name, text in dict(files).items()}), "debian", **settings)


def test_dpkg_source_accepts_a_bump_that_refreshes_one_patch_and_drops_another(package, releases, monkeypatch):
    monkeypatch.setenv("DEBFULLNAME", "Uploader")
    monkeypatch.setenv("DEBEMAIL", "uploader@example.org")
    package.write({"debian/changelog": entry("2:1.0+dfsg-3")})
    result = package.run("refresh", "--to", "1.1", "--json")
    assert (result.status, result.statuses) == (0, {"fixes/taken.patch": "upstreamed", "moves.patch": "fuzz"})
    assert package.read("debian/patches/series") == "# Backports\n# Ours\nmoves.patch\n"
    assert package.read("debian/patches/moves.patch").startswith("Description: Ours\nForwarded: not-needed\n\n")
    assert not (package / "debian/patches/fixes/taken.patch").exists()
    written = package.files()
    assert package.run("refresh", "--to", "1.1").status == 0
    assert package.files() == written

    build = releases.parent
    shutil.unpack_archive(releases, build)
    shutil.copytree(package / "debian", build / "demo-1.1/debian")
    shutil.copy(releases, build / "demo_1.1+dfsg.orig.tar.gz")
    command = [require_program("dpkg-source"), "-b", "demo-1.1"]
    log = subprocess.check_output(command, cwd=build, text=True, stderr=subprocess.STDOUT)
    assert "changelog" not in log
    assert "Version: 2:1.1+dfsg-1\n" in (build / "demo_1.1+dfsg-1.dsc").read_text()
    assert "ours\n" in (build / "demo-1.1/f.txt").read_text()
    parsed = subprocess.check_output(["dpkg-parsechangelog", "-SMaintainer"], cwd=package.root, text=True)
    assert parsed == "Uploader <uploader@example.org>\n"


def test_a_watch_file_may_leave_the_compression_open(package, releases):
    releases.with_suffix(".xz").write_bytes(lzma.compress(gzip.decompress(releases.read_bytes())))
    releases.unlink()
    package.write({"debian/watch": f"version=4\nfile://{releases.parent}/ @PACKAGE@@ANY_VERSION@@ARCHIVE_EXT@\n"})
    assert package.run("check", "--to", "1.1", "--json").statuses["moves.patch"] == "fuzz"


def test_patches_are_measured_against_the_repacked_tree(package, releases):
    package.write(
        {
            "debian/copyright": "Format: x\nFiles-Excluded:\n blob\n# why\n *.jar\n\nFiles: *\n",
            "debian/patches/series": "blob.patch\n",
            "debian/patches/blob.patch": diff("old\n", "new\n", "blob/x"),
        }
    )
    result = package.run("check", "--to", "1.0", "--json")
    assert result.statuses == {"blob.patch": "broken"}
    assert "*.jar" in result.out
    assert bump(load(package), "1.1").todo[0].startswith("Fetch and repack")


@pytest.mark.parametrize(
    ("file", "content", "tool"),
    [
        (".git-dpm", "# see git-dpm(1)\ndemo_1.0.orig.tar.gz\n", "git-dpm"),
        ("source/options", "single-debian-patch\n", "dpkg-source"),
    ],
)
def test_generated_patches_are_only_checked(package, releases, file, content, tool):
    before = package.write({f"debian/{file}": content}).files()
    assert package.run("check", "--to", "1.1", "--json").statuses["moves.patch"] == "fuzz"
    result = package.run("refresh", "--to", "1.1")
    assert f"{tool} generates" in result.out + result.err
    assert package.files() == before


def test_a_git_dpm_file_of_long_ago_does_not_count(package):
    assert bump(load(package, {".git-dpm": "demo_0.1.orig.tar.gz\n"}), "1.1").files


@pytest.mark.parametrize(
    ("old", "pin", "to", "new"),
    [
        ("1.0-3", "1.0", "1.1", "1.1-1"),
        ("1:9.2p1-2+deb12u10", "9.2p1", "10.0p1", "1:10.0p1-1"),
        ("4.13+dfsg1-1", "4.13", "4.14", "4.14+dfsg1-1"),
        ("1.0~ds-1.1", "1.0", "1.1", "1.1~ds-1"),
        ("1.0.dfsg.2-1", "1.0", "1.1", "1.1.dfsg.2-1"),
        ("1.0-beta-x-2", "1.0-beta-x", "1.0.1", "1.0.1-1"),
        ("1.0-2ubuntu3", "1.0", "1.1", "1.1-0ubuntu1"),
        ("2.0+really1.0-1", "1.0", "1.1", "2.0+really1.1-1"),
        ("1:2.0+really1.0-1", "1.0", "2.0", "1:2.0+really2.0-1"),
        ("1:2.0+really1.0-1", "1.0", "2.0.1", "1:2.0.1-1"),
        ("1.0-1", "1.0", "1.1-rc1", "1.1~rc1-1"),
        ("1.0b1-1", "1.0b1", "1.0b2", "1.0b2-1"),
        ("1.0-3", "1.0", "1.0", "1.0-4"),
    ],
)
def test_versions(package, old, pin, to, new):
    recipe = load(package, {"changelog": entry(old)})
    assert recipe.series.version == pin
    items = f"  * New upstream release {to}.\n" * (to != pin) + "  * Drop moves.patch, applied upstream.\n"
    added = entry(new, "UNRELEASED", items, "Tue, 05 Mar 2030 12:30:00 +0000")
    assert bump(recipe, to, ["moves.patch"]).files["debian/changelog"].decode() == f"{added}\n{entry(old)}"
    subprocess.run([require_program("dpkg"), "--compare-versions", new, "gt", old], check=True)


def test_an_unreleased_entry_is_added_to(package):
    recipe = load(package, {"changelog": entry("1.0-4", "UNRELEASED") + "\n" + entry()})
    amended = entry("1.1-1", "UNRELEASED", "  * Old.\n  * New upstream release 1.1.\n")
    assert bump(recipe, "1.1").files["debian/changelog"].decode() == amended + "\n" + entry()


def test_a_pre_release_is_spelled_as_the_watch_file_implies(package):
    watch = WATCH.replace("https", "opts=uversionmangle=s/-rc/~rc/ https")
    assert load(package, {"changelog": entry("1.1~rc1-1"), "watch": watch}).series.version == "1.1-rc1"


@pytest.mark.parametrize(
    ("old", "rule", "pin", "new"),
    [
        ("1.0~github-1", "dversionmangle=s/~github$//", "1.0", "1.1~github-1"),
        ("1:1.0+nodocs2+ds-1", r"dversionmangle=s/\+nodocs\d*//;s/@DEB_EXT@//", "1.0", "1:1.1+nodocs2+ds-1"),
        ("1.0+dfsg-1", "dversionmangle=auto", "1.0", "1.1+dfsg-1"),
        ("0~1.0-1", "dversionmangle=s/^0~//", "1.0", "0~1.1-1"),
        ("1.0~rc1-1", "dversionmangle=s/~/-/", "1.0-rc1", "1.1-1"),
        ("1.0+y-1", r"dversionmangle=tr/w-y/a-c/;s{\+c}{}", "1.0", "1.1+y-1"),
        ("1.0+dfsg-1", "dversionmangle=tr/a/b/", "1.0", "1.1+dfsg-1"),
    ],
)
def test_what_the_watch_file_takes_off_the_version_is_put_back(package, old, rule, pin, new):
    recipe = load(package, {"changelog": entry(old), "watch": WATCH.replace("https", f"opts={rule} https")})
    assert recipe.series.version == pin
    assert bump(recipe, "1.1").files["debian/changelog"].startswith(f"demo ({new})".encode())


@pytest.mark.parametrize("version", ["1.0+git20300101-1", "1.0+git1-1"])
def test_a_snapshot_is_no_release_whatever_the_watch_file_takes_off(package, version):
    watch = WATCH.replace("https", r"opts=dversionmangle=s/\+git.*// https")
    assert "is not how upstream" in reason(load(package, {"changelog": entry(version), "watch": watch}))


def test_files_included_outlast_files_excluded(package, releases):
    patches = {"debian/patches/series": "blob.patch\n", "debian/patches/blob.patch": diff("old\n", "new\n", "blob/x")}
    package.write(patches | {"debian/copyright": "Format: x\nFiles-Excluded: blob\nFiles-Included: */blob/x\n"})
    assert package.run("check", "--to", "1.0", "--json").statuses == {"blob.patch": "clean"}


def test_a_compressed_patch_is_refreshed_and_an_empty_one_stays(package, releases):
    packed = gzip.compress(MOVES.encode())
    package.write({"debian/patches/series": "empty\nm.gz\n", "debian/patches/m.gz": packed, "debian/patches/empty": ""})
    assert package.run("refresh", "--to", "1.1").status == 0
    assert b"nearby" in gzip.decompress((package / "debian/patches/m.gz").read_bytes())
    misnamed = load(package, {"patches/series": "moves.patch\n", "patches/moves.patch": packed}).series.patches[0]
    assert "needs its name to end in .gz" in misnamed.problem


@pytest.fixture
def server(package, tmp_path):
    package.write({"patchbot.yaml": "series:\n  - {name: demo, path: debian}\n"})
    yield (server := sources.Server(tmp_path))
    server.stop()


def newest(package, watch):
    ran = package.write({"debian/watch": watch}).run("check", "--json")
    assert ran.series[0]["error"] is None, ran.out
    return ran.series[0]["to"]


@pytest.mark.parametrize("line", [r"/pub/ demo-(.+)\.tar\.gz", "/get.html .*/demo@ANY_VERSION@@ARCHIVE_EXT@"])
def test_releases_are_listed_by_the_page_that_the_watch_file_names(package, server, line):
    files = {f"/pub/demo-{version}.tar.gz": sources.tar({"d/f.txt": OLD.encode()}) for version in ("1.0", "1.1")}
    page = "".join(f'<a href="{path}">get</a>' for path in files).encode()
    server.pages |= files | {"/pub/": page, "/get.html": page}
    assert newest(package, f"version=4\n{server.url}{line}\n") == "1.1"


@pytest.mark.parametrize(("old", "new"), [("1.0", "2.1.3"), ("1.0", "2.1"), ("1", "2")])
@pytest.mark.parametrize("folder", [r"v([\d.]+)", "v@ANY_VERSION@"])
def test_releases_in_folders_that_are_named_after_them(package, server, folder, old, new):
    archive = sources.tar({"d/f.txt": OLD.encode()})
    server.pages["/pub/"] = f'<a href="v{old}/">old</a><a href="v{new}/">new</a>'.encode()
    for name, file in (old, "demo-1.0.tar.gz"), (new, "demo-2.1.3.tar.gz"):
        server.pages |= {f"/pub/v{name}/": f'<a href="{file}">get</a>'.encode(), f"/pub/v{name}/{file}": archive}
    assert newest(package, f"version=4\n{server.url}/pub/{folder}/demo-(.+)\\.tar\\.gz\n") == "2.1.3"


@pytest.mark.parametrize(
    ("field", "release"),
    [("", "1.5"), (r"Custom-Version: v(\d+\.\d*[02468])", "1.4"), ("Release-Only: yes", "1.1")],
)
def test_version_5_chooses_among_a_forges_tags(package, server, tmp_path, field, release):
    project = sources.Repository(tmp_path / "group/demo.git")
    for version in ("1.0", "1.1", "1.4", "1.5"):
        project.commit({"f.txt": OLD.encode()}, tag=f"v{version}")
    server.pages["/api/v4/projects/group%2Fdemo/releases?per_page=100"] = b'[{"tag_name":"v1.1","name":"v1.5"}]'
    assert newest(package, f"Version: 5\n\nTemplate: Gitlab\nDist: {server.url}/group/demo\n{field}\n") == release


def test_a_snapshot_needs_the_version_setting(package):
    files = {"changelog": entry("1.0+git20300101-1")}
    assert "debian/changelog, line 1: 1.0+git20300101 is not how upstream" in reason(load(package, files))
    assert bump(load(package, version="1.0"), "1.1").files["debian/changelog"].startswith(b"demo (1.1-1)")


def test_options_count_only_where_quilt_itself_runs(package):
    assert load(package, {"patches/series": "moves.patch -p0\n"}).series.patches[0].strip == 1
    assert load(package, {"source/format": "1.0\n"}).series.patches[0].strip == 0


def test_a_vendors_series_keeps_its_files(package):
    recipe = load(package, {"patches/ubuntu.series": "moves.patch\n"})
    assert "debian/patches/ubuntu.series" in recipe.series.notes[0]
    assert "debian/patches/moves.patch" not in bump(recipe, drop=["moves.patch"]).files
    assert len(load(package, variables={"vendor": "Ubuntu"}).series.patches) == 1


PUB = "https://example.org/pub"
TARBALL = {"archive": f"{PUB}/demo-{{version}}.tar.gz"}
ANY_ARCHIVE = {"archive": f"{PUB}/demo-{{version}}{{extension}}"}
SIGNED = TARBALL | {"key": KEY, "signature": f"{PUB}/demo-{{version}}.tar.gz.asc"}
TAGS = {"git": "https://github.com/owner/demo.git", "export": True}
ON_GITLAB = {"git": "https://example.org/group/demo.git", "export": True}
WATCHES = [
    (rf"{PUB}/demo-([\d.]+)\.tar\.gz debian uupdate", TARBALL),
    (rf"{PUB}/ .*/demo-?(\d\S+)\.tar\.gz", TARBALL),
    (f"{PUB} @PACKAGE@@ANY_VERSION@@ARCHIVE_EXT@", ANY_ARCHIVE),
    (rf"{PUB}/ (?:.*/)?demo[-_]v?(\d[^/]*)\.(?:tar\.xz|tar\.gz)", ANY_ARCHIVE),
    (rf"{PUB}/demo-(.+)\.(?:tar\.bz2|tar\.xz)", ANY_ARCHIVE),
    (rf"{PUB}/demo-(.+)\.tar\.(?:bz2|lz)", ANY_ARCHIVE),
    (rf"{PUB}/demo-(.+)\.tar\.[gx]z", ANY_ARCHIVE),
    (rf"{PUB}/demo-(.+)\.tar\..*", ANY_ARCHIVE),
    (r"https://example.org/get.html /pub/demo-(.+)\.tar\.gz", TARBALL | {"index": "https://example.org/get.html"}),
    (rf"{PUB}/demo_(\d+)_(\d+)\.tgz", {"archive": f"{PUB}/demo_{{version_underscores}}.tgz"}),
    (rf"{PUB}/demo2\.([\d.]+)\.tgz", {"archive": f"{PUB}/demo2.{{version}}.tgz"}),
    (rf"{PUB}/demo(\d)(\d)\.tgz", {"archive": f"{PUB}/demo{{major}}{{minor}}.tgz"}),
    (rf"{PUB}/demo-([\d.]+)(-\d+)?\.tar\.gz", TARBALL),
    (rf"{PUB}/ (?:|.*/)demo(?:[_\-]v?|)(\d[^\s/]*)\.tar\.gz", TARBALL),
    (rf"{PUB}/ .*demo-(.+)\.tar\.gz", TARBALL),
    (rf"{PUB}/ ./demo-(.+)\.tar\.gz", TARBALL | {"index": f"{PUB}/"}),
    (rf"{PUB}/ pub/demo-(.+)\.tar\.gz", TARBALL | {"index": f"{PUB}/"}),
    (rf"{PUB}/releases.html demo-(.+)\.tar\.gz", TARBALL | {"index": f"{PUB}/releases.html"}),
    (
        rf"opts=pgpsigurlmangle=s/$/.asc/ {PUB}/index.json 1.0/demo-(.+)\.tgz",
        {
            "archive": f"{PUB}/{{major}}.{{minor}}/demo-{{version}}.tgz",
            "signature": f"{PUB}/{{major}}.{{minor}}/demo-{{version}}.tgz.asc",
            "key": KEY,
            "index": f"{PUB}/index.json",
        },
    ),
    (
        r"opts=downloadurlmangle=s%tag/(r-(.*))%download/$1/d-$2.tgz% "
        r"https://github.com/owner/demo/tags .*/releases/tag/r-(\d.*)",
        {"archive": "https://github.com/owner/demo/releases/download/r-{version}/d-{version}.tgz"},
    ),
    (r"opts=mode=git https://github.com/owner/demo.git refs/tags/part/v?([\d.]+)", TAGS | {"tag": "part/v{version}"}),
    (f"opts=pgpsigurlmangle=s/$/.asc/ \\\n  {PUB}/demo-(.*).tar.gz", SIGNED),
    (f'opts="pasv, \\\n pgpsigurlmangle=s%(\\.gz)$%$1.asc%" \\\n {PUB}/demo-(.*).tar.gz', SIGNED),
    (f"opts=pgpmode=auto {PUB}/demo-(.*).tar.gz", TARBALL | {"key": KEY}),
    (f"opts=pgpmode=none {PUB}/demo-(.*).tar.gz", TARBALL),
    ("opts=downloadurlmangle=s/old/pub/ https://example.org/old/demo-(.*).tar.gz", TARBALL),
    (f"opts=component=doc {PUB}/doc-(.*).tar.gz\n{PUB}/demo-(.*).tar.gz", TARBALL),
    (r"https://github.com/owner/@PACKAGE@/tags .*/v?(\d\S+)\.tar\.gz", TAGS),
    (r"opts=searchmode=plain https://api.github.com/repos/owner/demo/releases https://x/tarball/v?([\d.]+)", TAGS),
    (
        r"https://github.com/owner/demo/releases .*/download/v[\d.]+/demo-(.*)\.tar\.xz",
        {"archive": "https://github.com/owner/demo/releases/download/v{version}/demo-{version}.tar.xz"},
    ),
    (
        r"opts=downloadurlmangle=s%archive/refs/tags/(.*)\.tar\.gz%releases/download/$1/d-$1.tar.xz% "
        r"https://github.com/owner/demo/tags .*/(\d.*)\.tar\.gz",
        {"archive": "https://github.com/owner/demo/releases/download/{version}/d-{version}.tar.xz"},
    ),
    (r"https://example.org/group/demo/-/tags .*/v(\d\S*)\.tar\.gz", ON_GITLAB),
    (r"opts=mode=git https://example.org/group/demo.git refs/tags/v([\d.]+)", ON_GITLAB),
    (
        r"opts=mode=git,gitexport=all https://example.org/demo.git refs/tags/v(.+)",
        {"git": "https://example.org/demo.git"},
    ),
    (rf"{PUB}/v(\d+\.\d+)/ demo-(.+)\.tgz", {"archive": f"{PUB}/v{{major}}.{{minor}}/demo-{{version}}.tgz"}),
    (
        r"https://example.org/get .*/demo-(.*)\.tgz",
        {"archive": "demo-{version}.tgz", "index": "https://example.org/get"},
    ),
    (
        r"https://sf.net/demo/ demo-(.+)\.tgz",
        {
            "archive": "https://downloads.sourceforge.net/demo/demo-{version}.tgz",
            "index": "https://qa.debian.org/watch/sf.php/demo/",
        },
    ),
    (r"https://pypi.example.org/Demo/Demo-(.+)\.tar\.gz", {"pypi": "Demo"}),
    (r"https://example.org/list.cgi?upstream=crates.example/demo-sys .*/(.+)/download", {"crate": "demo-sys"}),
]
PARAGRAPHS = [
    (f"Source: {PUB}\nMatching-Pattern: @PACKAGE@-(.*).tar.gz\nPgp-Sig-Url-Mangle: s/$/.asc/", SIGNED),
    (f"Source: {PUB}", ANY_ARCHIVE),
    ("Template: GitHub\nOwner: owner\nProject: demo", TAGS),
    (
        "Template: GitHub\nDist: https://github.com/owner/demo\nCustom-Version: lib-v(1\\..*)",
        TAGS | {"tag": "lib-v{version}"},
    ),
    (
        "Template: GitHub\nOwner: owner\nProject: demo\nRelease-Only: yes",
        TAGS | {"index": "https://api.github.com/repos/owner/demo/releases?per_page=100"},
    ),
    ("Template: Gitlab\nDist: https://example.org/group/demo", ON_GITLAB),
    ("Source: https://example.org/group/demo\nMode: gitlab", ON_GITLAB),
    ("Source: https://example.org/group/demo/\nMode: gitlab\nMatching-Pattern: .*@ANY_VERSION@", ON_GITLAB),
    ("Template: Pypi\nDist: demo", {"pypi": "demo"}),
]
WATCH_FILES = [(f"# A comment\nversion=4\n{line}\n", upstream) for line, upstream in WATCHES] + [
    (f"Version: 5\n\n{fields}\n", upstream) for fields, upstream in PARAGRAPHS
]


@pytest.mark.parametrize(("watch", "upstream"), WATCH_FILES)
def test_watch_files_as_people_save_them(package, watch, upstream):
    for saved in (watch, *as_people_save_it(watch).values()):
        assert load(package.write({KEY: ""}), {"watch": saved}).series.upstream == UpstreamSettings(**upstream)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (rf"{PUB}/(stable|old)/demo-(.*)\.tar\.gz", "line 2: only a search of upstream's pages"),
        (rf"{PUB}/ demo-.*-(\d.*)\.tar\.gz", "line 2: the pattern demo-.*-"),
        (rf"opts=downloadurlmangle=s/a/b/ {PUB}/latest.md .*/demo-(.*)\.tar\.gz", "line 2: only the page itself"),
        (rf"{PUB}/ ([\d.]+)/demo-([\d.]+)\.tar\.gz", "line 2: the pattern"),
        (rf"opts=downloadurlmangle=s/1\.0/latest/ {PUB}/demo-(.*).tgz", "line 2: cannot tell what downloadurlmangle"),
        ("opts=mode=git https://example.org/demo.git HEAD", "line 2 follows a branch"),
        (f"opts=downloadurlmangle=s/a/system(1)/e {PUB}/demo-(.*).tgz", "line 2: cannot read the rule"),
        (f"opts=downloadurlmangle=s/x{{9999}}{{9999}}// {PUB}/demo-(.*).tgz", "line 2: cannot apply the rule"),
        ("x" * 5000, "line 2: the entry is longer than the limit"),
    ],
    ids=lambda value: value[:40],
)
def test_a_watch_file_that_cannot_be_followed_gives_way_to_the_metadata(package, line, message):
    assert message in reason(load(package, {"watch": f"version=4\n{line}\n"}))
    series = load(package, {"upstream/metadata": '---\nRepository: "https://example.org/demo.git -b x"\n'}).series
    assert series.upstream == UpstreamSettings(git="https://example.org/demo.git")
    assert message in series.notes[0]


@pytest.mark.parametrize(
    ("versions", "to", "outside"),
    [(r"1\.0\.\d+", "1.1", True), (r"1\.0\.\d+", "1.0.1", False), (r"1\.0\.\d+|1\.1\.\d+", "1.1", False)],
)
def test_leaving_the_branch_that_the_watch_file_follows_is_pointed_out(package, versions, to, outside):
    todo = bump(load(package, {"watch": WATCH.replace(".*", versions)}), to).todo
    assert ("Update debian/watch, which follows only 1.0.x." in todo) == outside


@pytest.mark.parametrize(
    "line",
    [
        r"https://github.com/owner/demo/releases .*/download/[^/]+/demo-(.*)\.tar\.xz",
        r"https://github.com/owner/demo/releases (?:.*?/)?demo-(.*)\.tar\.xz",
        r"opts=downloadurlmangle=s%tag/(.*)%download/$1/d.tgz% https://github.com/owner/demo/tags .*/tag/v?(\d.*)",
    ],
)
def test_tags_stand_in_for_an_upload_whose_address_is_open(package, line):
    series = load(package, {"watch": f"version=4\n{line}\n"}).series
    assert series.upstream == UpstreamSettings(**TAGS)
    assert "tarballs may have more files" in series.notes[0]


def test_an_indent_separates_words_before_version_4(package):
    watch = f"version=3\nopts=pasv\\\n  {PUB}/demo-(.*).tar.gz\n"
    assert load(package, {"watch": watch}).series.upstream == UpstreamSettings(**TARBALL)


@pytest.mark.parametrize("watch", [WATCH.replace(".*", r"1\.0\.\d+"), WATCH.replace("pub", "pub/v1.0")])
def test_the_watch_file_holds_the_series_to_its_branch(package, watch):
    package.write({f"up/{version}/f.txt": OLD for version in ("1.0", "1.0.2", "1.1")})
    package.write({"debian/watch": watch})
    yaml = "series:\n  - name: demo\n    path: debian\n    upstream: {directory: 'up/{version}'}\n"
    for more, target in [("", "1.0.2"), ("    releases: {range: '1.x'}\n", "1.1")]:
        assert package.write({"patchbot.yaml": yaml + more}).run("check", "--json").series[0]["to"] == target


def test_the_metadata_lists_the_releases_of_an_archive(package):
    upstream = load(package, {"upstream/metadata": "Repository: https://example.org/demo.git\n"}).series.upstream
    assert upstream == UpstreamSettings(git="https://example.org/demo.git", **TARBALL)


@pytest.mark.parametrize("file", ["changelog", "patches/series"])
@pytest.mark.parametrize("suite", ["unstable", "UNRELEASED"])
def test_files_as_people_save_them(package, file, suite):
    clean = load(package, {"changelog": entry(suite=suite)})
    text = package.read(f"debian/{file}")
    expected = as_people_save_it(bump(clean, "1.1", ["fixes/taken.patch"]).files[f"debian/{file}"].decode())
    for how, saved in as_people_save_it(text).items():
        recipe = load(package, {file: saved})
        assert recipe.series == clean.series, how
        written = bump(recipe, "1.1", ["fixes/taken.patch"]).files[f"debian/{file}"].decode()
        assert written.split() == expected[how].split(), how
        assert how == "trailing spaces" or written == expected[how], how


NOISE = [*'\\()[]{}*+?|./;,="$~-:#1é²a \n', "(?:", "{9}", "s/", "$1", "//", "@ANY_VERSION@", "opts=", "--"]


@settings(max_examples=200)
@given(
    st.sampled_from(
        [("watch", text) for text, _ in WATCH_FILES] + [("changelog", entry("1:1.0~b1+ds-1", "UNRELEASED"))] * 5
    ),
    st.lists(st.tuples(st.integers(0, 120), st.integers(0, 3), st.sampled_from(NOISE)), max_size=4),
)
def test_any_package_is_read_and_bumped_or_refused(tmp_path_factory, sample, edits):
    file, text = sample
    for position, removed, noise in edits:
        text = text[:position] + noise + text[position + removed :]
    package = Repository(tmp_path_factory.getbasetemp() / "fuzzed-package").write(FILES | {KEY: ""})
    recipe = load(package, {file: text})
    if isinstance(recipe, Failure):
        assert f"debian/{file}" in recipe.message
        return
    try:
        assert b"New upstream release 1.1." in bump(recipe, "1.1").files["debian/changelog"]
    except UsageError as error:
        assert "debian/changelog" in str(error)
