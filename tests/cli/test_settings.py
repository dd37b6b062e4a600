import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchbot.errors import UsageError
from patchbot.project.config import settings_in
from patchbot.project.yamlfile import parse_yaml
from patchbot.recipes.text import as_text
from tests.cli.packaging import entry, settings

GOOD = "series:\n" + entry()


def load(text):
    return settings_in(parse_yaml(as_text("patchbot.yaml", text.encode(errors="surrogateescape"))))


@pytest.mark.parametrize("version", ["1.10", "010", "1e3", "2024-01-01", "no", "1_000"])
def test_versions_stay_strings(version):
    assert load("series:\n" + entry(version=version)).series[0].version == version


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD.replace("version", "verison", 1), "line 4: unknown key `verison`. Did you mean `version`?"),
        (GOOD + "    tag: v{version}\n", "line 6: unknown key `tag`. It belongs under `upstream`"),
        (GOOD + "    patches: {a: {kep: true}}\n", "unknown key `kep`. Did you mean `keep`?"),
        (GOOD + "zzz: 1\n", "line 6: unknown key `zzz`. The keys here are series, forge, github, commits."),
        (GOOD + "    path: again\n", "line 6: `path` is repeated from line 3"),
        (GOOD + entry(), "line 6: two series are named `demo`"),
        (GOOD.replace("    path: patches\n", ""), "line 2: `path` is missing"),
        (GOOD + "    strip: one\n", "line 6: `strip` takes a number"),
        (GOOD + "    merge: squash\n", "line 6: `merge`: Invalid value 'squash'"),
        (GOOD + "    releases: {ignore: 1.2}\n", "line 6: `ignore` takes a list"),
        (GOOD.replace('"up/{version}"', "{version}"), "line 5: `directory` takes text"),
        (GOOD.replace("patches", "../patches"), "line 3: `../patches` leads outside the repository"),
        (GOOD.replace("    path", "\tpath"), "line 3: not valid YAML"),
        (GOOD + "# caf\udce9\n", "line 6: a control character, or not UTF-8"),
        ("series:\n  name: demo\n", "line 1: `series` takes a list"),
        ("just words", "line 1: the file takes keys with values"),
        (GOOD.replace("\n", "\r"), "with LF or CRLF line endings"),
        (GOOD.replace("\n", "\r") + "\n", "with LF or CRLF line endings"),
        ("# nothing\n", "is empty"),
        pytest.param("[" * 100_000, "nested deeper than the limit of 20 levels", id="deep"),
        pytest.param("#" * 2**21, "larger than the limit of 1 MiB", id="large"),
        pytest.param("[" + "a," * 200_000, "more than the limit of 100,000 values", id="wide"),
        pytest.param("\n" * 600_000, "or 500,000 lines", id="long"),
        ("series: [{upstream: {tag: v{version}}}]", "needs quotes"),
        ("series: &loop [*loop]", "aliases expand past the limit"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12)),
            "aliases expand past the limit",
            id="laughs",
        ),
    ],
)
def test_what_is_wrong_is_named(text, message):
    with pytest.raises(UsageError) as error:
        load(text)
    assert message in str(error.value)


def test_anchors_share_settings():
    text = GOOD.replace("- name", "- &first\n    name") + "  - {<<: *first, name: other}\n"
    assert [(one.name, one.path) for one in load(text).series] == [("demo", "patches"), ("other", "patches")]


def test_a_version_behind_an_anchor_is_not_edited(small):
    small.write({"more/README": ""} | settings(entry(version="&pin 1.9"), entry("more", "more", "*pin")))
    ran = small.run("refresh", "demo")
    assert ran.status == 2
    assert "line 4: `version` has to change, but is shared through an anchor" in ran.err


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n\n"),
        lambda text: text.rstrip(),
        lambda text: "# Grüße 😀\n" + text,
    ],
    ids=["bom", "crlf", "spaces", "no-newline", "non-ascii"],
)
def test_files_as_people_save_them_keep_every_other_byte(small, save):
    text = save(small.read("patchbot.yaml"))
    small.write({"patchbot.yaml": text, "patches/series": save("taken.patch\nmoves.patch\n")})
    assert small.run("refresh", "--json").statuses == {"moves.patch": "offset", "taken.patch": "upstreamed"}
    assert small.read("patchbot.yaml") == text.replace("1.9", "1.10")
    assert small.read("patches/series") == "".join(
        line.partition("taken")[0] if "taken" in line else line
        for line in save("taken.patch\nmoves.patch\n").splitlines(True)
    )


PIECES = ["series", "name", "path", "patches", "version", "<<", ": ", "- ", "\n", "  ", "&a ", "*a", "? ", "!!int "]


@given(st.lists(st.sampled_from([*PIECES, *"{}[],'\"|>~#\\\x00\r", '"\\U99999999"', GOOD, "---\n", "%YAML 1.1\n"])))
def test_any_text_loads_or_is_refused(pieces):
    with contextlib.suppress(UsageError):
        assert all(one.name for one in load("".join(pieces)).series)
