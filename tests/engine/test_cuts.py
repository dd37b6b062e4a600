"""A patch that removes code or comments it out, where upstream has cut that code too."""

import pytest

from tests.engine.examples import changed, judged, lines
from tests.engine.world import diff, rebase, statuses

JS = "function start() {|  load(config);|  // Tell the vendor.|  sendUsage(report);|  serve(port);|}|"
OFF = "  sendUsage( =>   // Not wanted here.|  // sendUsage("
GONE = "  // Tell the vendor.|  sendUsage(report);| => "
PY = "def start():|    if fresh:|        load(config)|    # Tell the vendor.|    send_usage(report)|    serve(port)|"
PY_GONE = "    # Tell the vendor.|    send_usage(report)| => "
SH = "load config|send_usage report|serve port|"

# ruff: noqa: E501
# fmt: off
CASES = {
    "commented-out": ("upstreamed", "m.js", JS, OFF, GONE),
    "removed-but-for-its-comment": ("upstreamed", "m.js", JS, "  sendUsage(report);| => ", GONE),
    "python": ("upstreamed", "m.py", PY, "    send_usage =>     # send_usage", PY_GONE),
    "neighbour-retouched": ("superseded", "m.js", JS, OFF, GONE + " ;; serve(port) => serve(port, 80)"),
    "neighbour-with-a-new-name": ("conflict", "m.js", JS, OFF, GONE + " ;; serve(port) => serve(port, CHATTY)"),
    "folded-number": ("conflict", "m.py", "a()|make(folder)|chmod(folder, 511)|z()|", "chmod( => # chmod(", "folder)|chmod(folder, 511) => folder, 511)"),
    "neighbour-now-in-a-block": ("superseded", "m.py", PY, "    send_usage =>     # send_usage", PY_GONE + " ;;     serve =>         serve"),
    "script": ("superseded", "m.sh", SH, "send_usage report| => ", "send_usage report|serve port => serve port 80"),
    "comment-that-ships": ("conflict", "m.sh", SH, "send_usage => # send_usage", "send_usage report| => "),
    "comment-for-a-tool": ("conflict", "m.js", JS, "  sendUsage(report); =>   /* webpackIgnore: true */", GONE),
    "folded-into-a-neighbour": ("conflict", "m.js", JS, OFF, GONE + " ;; serve(port) => serve(port, report)"),
    "reworded": ("conflict", "m.js", JS, OFF, "sendUsage(report) => metrics.post()"),
    "moved-down": ("conflict", "m.js", JS + "function stop() {|  close(port);|}|", OFF, GONE + " ;;   close =>   sendUsage(report, 2);|  close"),
    "moved-to-another-file": ("conflict", "m.js", JS, OFF, GONE + " ;; u.js::  => setInterval(() => {|  sendUsage(report);|});|".replace("() => ", "function () ")),
    "whole-function-gone": ("conflict", "m.js", "let a;|" + JS + "let z;|", OFF, JS + " => "),
    "also-adds-code": ("conflict", "m.js", JS, "  sendUsage(report); =>   // sendUsage(report);|  forget(report);", GONE),
    "comment-left-open": ("conflict", "m.js", JS + "let z;|", "  sendUsage( =>   /* sendUsage( ;; }| => */ }|", GONE),
}
# fmt: on


@pytest.mark.parametrize("name", CASES)
def test_a_cut_that_upstream_may_have_made(name):
    status, *case = CASES[name]
    assert judged(*case).status == status


def test_lines_that_only_an_unsettled_patch_adds_are_not_upstreams_cut():
    old = {"m.js": lines(JS)}
    first = changed(old, "  serve(port); =>   trace(request);|  serve(port, debug);")
    second = changed(first, "  trace( =>   // trace(")
    patches = diff(old["m.js"], first["m.js"], "m.js"), diff(first["m.js"], second["m.js"], "m.js")
    assert statuses(rebase(old, changed(old, "serve(port) => serve(port, 80)"), *patches)[0]) == [
        "conflict",
        "blocked",
    ]
