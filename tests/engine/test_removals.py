"""Upstream has removed the same lines as the patch, and may have kept what they do."""

import pytest

from tests.engine.examples import judged

GUARDED = "    if settings.get('ask_the_server', True):|        check_for_updates()|"
START = f"def start():|    load(config)|{GUARDED}    serve(port)|    wait()|"
SETUP = "setup(|    name='x',|    setup_requires=['setuptools_scm'],|    packages=find_packages(),|)|"
ERROR = '\tif (!info.has_time)|\t\treport_error(ERR_OUT_OF_RANGE,|\t\t\t"invalid time stamp for %s", path);|'


@pytest.mark.parametrize(
    "since",
    [
        "wait()| => wait()|    check_for_updates(quiet=True)|",
        "cli.py::  => def main():|    check_for_updates()|",
        "wait()| => wait()|    app.checkForUpdates()|",
    ],
    ids=["further-down", "in-another-file", "in-another-style"],
)
def test_one_line_of_a_block_that_returns_ends_the_proof(since):
    assert judged("m.py", START, f"{GUARDED} => ", f"{GUARDED} => ").dropped
    assert not judged("m.py", START, f"{GUARDED} => ", f"{GUARDED} =>  ;; {since}").dropped


def test_a_quoted_name_may_return_in_another_language():
    cut = "    setup_requires=['setuptools_scm'],| => "
    assert not judged("setup.py", SETUP, cut, f"{cut} ;; pyproject.toml::  => requires = ['setuptools_scm']|").dropped


def test_a_constant_that_another_file_now_uses_too_is_no_return():
    old = f"int f(void)|{{|\tread_time();|{ERROR}\treport_error(0);|\treport_error(1);|\tdone();|}}|"
    other = "n.c::  => void g(void)|{|\treport_error(ERR_OUT_OF_RANGE,|\t\tsize);|}|"
    assert judged("m.c", old, f"{ERROR} => ", f"{ERROR} =>  ;; {other}").dropped


def test_what_all_lines_of_another_file_have_is_no_return():
    rules = "".join(f"AC_CHECK_FUNCS([{name}])|" for name in ("open", "read", "seek", "stat"))
    cut = "AC_CHECK_FUNCS([fork])| => "
    since = f"{cut} ;; io.m4:: [stat])| => [stat])|AC_CHECK_FUNCS([sync])|"
    assert judged("configure.ac", "AC_INIT([x])|AC_CHECK_FUNCS([fork])|AC_OUTPUT|", cut, since, io_m4=rules).dropped
