"""Built files: bundles with a hash in their name, and several builds of one file."""

import pytest

from patchbot.engine.lines.bundles import rehashed
from patchbot.report import Place, Status
from tests.engine.world import diff, edit, numbered, rebase

CORE = """\
function connect(options) {
  const socket = options.transport.open(options.address);
  socket.setTimeout(options.timeout);
  socket.listen('message', options.handler);
  return socket;
}
"""
FIXED = edit(CORE, "options.timeout", "options.timeout || options.fallbackTimeout")
MINIFIED = (
    '"use strict";\nfunction c(o){const s=o.transport.open(o.address);'
    'return s.setTimeout(o.timeout),s.listen("message",o.handler),s}'
)


@pytest.mark.parametrize(
    ("old", "new"), [("dep-B0xT9_qa.js", "dep-Cq41-zXe.js"), ("main.0a1b2c3d4e5f.min.js", "main.ffe1b2c3d4e5.min.js")]
)
def test_a_bundle_is_followed_though_another_build_is_as_like_it(old, new):
    was, now = numbered(60) + CORE, numbered(61) + CORE
    before, after = ({f"{build}/{name}": text for build in ("cjs", "esm")} for name, text in [(old, was), (new, now)])
    report, files = rebase(before, after, diff(was, edit(was, CORE, FIXED), f"esm/{old}"))
    assert report.patches[0].status is Status.MERGED
    assert files == {f"cjs/{new}": now, f"esm/{new}": edit(now, CORE, FIXED)}


@pytest.mark.parametrize(
    ("departed", "arrived"),
    [
        (["dep-B0xT9_qa.js"], ["dep-Cq41-zXe.js", "dep-Dr52aYf0.js"]),
        (["dep-B0xT9_qa.js", "dep-Dr52aYf0.js"], ["dep-Cq41-zXe.js"]),
        (["dep-B0xT9_qa.js"], ["cli-Cq41-zXe.js"]),
        (["node-fallback.js"], ["node-polyfill.js"]),
        (["lib/my-utils.js"], ["lib/useStore.js"]),
    ],
)
def test_other_names_do_not_tell(departed, arrived):
    assert rehashed(departed[0], departed, arrived) is None


def doubts(old, new, path="dist/core.js", before=CORE, after=FIXED):
    report, _ = rebase({path: before} | old, {path: before} | new, diff(before, after, path))
    assert report.patches[0].status is Status.CLEAN
    return [doubt.place for doubt in report.doubts]


def test_a_new_build_without_the_change_raises_a_doubt():
    assert doubts({}, {"dist/core.min.js": MINIFIED}) == [Place("dist/core.min.js", 2)]
    assert doubts({}, {"dist/esm/index.mjs": MINIFIED}, "lib/index.js") == [Place("dist/esm/index.mjs", 2)]


def test_so_does_one_of_code_without_properties():
    code = "var retries = 3;\nvar delay = retries * 100;\n"
    built = {"dist/core.mjs": "const retries=3,delay=retries*100;"}
    assert doubts({}, built, before=code, after=edit(code, "= 3", "= 5")) == [Place("dist/core.mjs", 1)]


def test_so_does_a_new_form_of_the_types():
    types = "interface Options {\n  maxAge?: number;\n  dotfiles?: boolean;\n}\n"
    more = edit(types, "}", "  shouldServe?: () => boolean;\n}")
    assert [place.file for place in doubts({}, {"index.d.mts": types}, "index.d.ts", types, more)] == ["index.d.mts"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"dist/core.min.js": MINIFIED}, {"dist/core.min.js": MINIFIED + ";"}),
        ({"dist/core-B0xT9_qa.js": MINIFIED}, {"dist/core-Cq41-zXe.js": MINIFIED + ";"}),
        ({}, {"dist/core.min.js": MINIFIED.replace("o.timeout", "o.timeout||o.fallbackTimeout")}),
        ({}, {"dist/core.mjs": "export * from './core.js';\n"}),
    ],
    ids=["it was there before", "under another hash", "it has the change", "it only passes on"],
)
def test_other_builds_raise_none(old, new):
    assert doubts(old, new) == []


@pytest.mark.parametrize("has_it", [False, True])
def test_upstream_took_the_patch_but_perhaps_not_into_a_new_build(has_it):
    build = MINIFIED.replace("o.timeout", "o.timeout||o.fallbackTimeout") if has_it else MINIFIED
    new = {"dist/core.js": FIXED, "dist/core.min.js": build}
    report, _ = rebase({"dist/core.js": CORE}, new, diff(CORE, FIXED, "dist/core.js"))
    assert report.patches[0].status is Status.UPSTREAMED
    assert [doubt.place for doubt in report.doubts] == ([] if has_it else [Place("dist/core.min.js", 2)])
