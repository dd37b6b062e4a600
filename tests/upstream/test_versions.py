from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from patchbot.errors import UsageError
from patchbot.settings import ReleaseSettings
from patchbot.templates import expand, matcher
from patchbot.upstream import version_order
from patchbot.upstream.git.remote import RemoteRef
from patchbot.upstream.git.tags import Tags
from patchbot.upstream.updates import Updates
from tests.upstream.sources import upstream


def tags(names, template=None):
    return Tags({f"tags/{name}": RemoteRef(name, name) for name in names}, template, "https://example.org/curl.git")


def later_releases(versions, pin, settings):
    return list(Updates(versions, pin, settings).newest_first())[::-1]


def newest(names, template, pin, **settings):
    return [pin, *later_releases(tags(names.split(), template).versions(pin), pin, ReleaseSettings(**settings))][-1]


@pytest.mark.parametrize(
    "ascending",
    [
        "1.2 1.9 1.9.1 1.10 2 10.0",
        "9.2 9.2p1 9.2p2 9.2p10 9.3p1 10.0p1",
        "1.1.1-pre9 1.1.1 1.1.1a 1.1.1w 1.1.1z 1.1.1za 1.1.2",
        "1.0.dev1 1.0a1 1.0-alpha.2 1.0b1 1.0-beta10 1.0pre1 1.0-rc 1.0rc1 1.0.0-RC2 1.0 1.0.post1 1.0.1",
        "1.3.8rc4 1.3.8 1.3.8.a 1.3.8.c 1.3.8d 1.3.9",
        "7.1.1-9 7.1.1-43 7.1.2-0",
        "1.0-rc1+9 1.0 1.0+8 1.0+10 1.0.1",
    ],
)
def test_order(ascending):
    assert all(version_order(low) < version_order(high) for low, high in pairwise(ascending.split()))


@pytest.mark.parametrize(
    ("names", "template", "pin", "expected"),
    [
        ("v1.9 v1.10 v1.11-rc1 v1.11a1 v2.0.dev0 v2.0-beta v2.0-M1", "v{version}", "1.9", "1.10"),
        ("V_9_2_P1 V_9_9_P2 V_10_0_P1 ABOUT_TO_ADD", "V_{version}", "9.2p1", "10.0p1"),
        ("V_9_2_P1 V_10_0_P1", "V_{version}", "9_2_P1", "10_0_P1"),
        ("V_9_2_P1 V_10_0_P1", None, "9.2p1", "10.0p1"),
        ("curl-8_5_0 curl-8_10_1 tiny-curl-8_11_0", "curl-{version}", "8.5.0", "8.10.1"),
        ("curl-8_5_0 curl-8_10_1 tiny-curl-8_5_0 tiny-curl-8_11_0", None, "8.5.0", "8.10.1"),
        ("curl-8_5_0 curl-8_10_1", "curl-{version_underscores}", "8.5.0", "8.10.1"),
        ("r1-2-3 r1-3-0", "r{major}-{minor}-{micro}", "1.2.3", "1.3.0"),
        ("OpenSSL_1_1_1 OpenSSL_1_1_1a OpenSSL_1_1_1w", None, "1.1.1", "1.1.1w"),
        ("1.0 v1.1 curl-1.2 docs-3.0", None, "1.0", "1.2"),
        ("pcre2-10.40 pcre2-10.42", None, "10.40", "10.42"),
        ("core/v1.0 core/v1.1 cli/v2.0", None, "1.0", "1.1"),
        ("v1.0 v1.1 v20050101 v2019.04.01 v219 v1.1.20200101", "v{version}", "1.0", "1.1"),
        ("v2023.04 v2024.01 v20240301 v3.0", "v{version}", "2023.04", "2024.01"),
        ("20230101 20240301", None, "20230101", "20240301"),
        ("2023c 2024a 2024b", None, "2023c", "2024b"),
        ("v1.0 v1.1 r9 2.0", None, "v1.0", "2.0"),
        ("v1.0 v1.1 1.1", None, "v1.0", "v1.1"),
        ("v48.3 48.4 49.0", "v{version}", "48.3", "49.0"),
        ("v48.3 v49_0", "v{version}", "48.3", "49.0"),
        ("48.3 v49.0", "{version}", "48.3", "49.0"),
        ("v48.3 49.0", "v{version}", "49.0", "49.0"),
        ("core-1.0 core-v1.1 cli-v2.0", None, "1.0", "1.1"),
        ("jdk-17.0.2+8 jdk-17.0.2+10 jdk-17.0.2+9", "jdk-{version}", "17.0.2+8", "17.0.2+10"),
        ("v1.2+dist1 v1.2+dist2 v1.3+dist1 v1.3+other1 v1.4", None, "1.2+dist1", "1.3+dist1"),
        ("v1.2 v1.2+k3s1 v1.3 v1.3+k3s1", None, "1.2", "1.3"),
        ("v3.9.0 v3.9.1 v4 v4.0.0-beta", None, "3.9.0", "3.9.1"),
        ("v3.9.0 v4", None, "3.9.0", "3.9.0"),
        ("0.23 0.24 25 26", None, "0.23", "26"),
        ("v2.4 v2.5 v19.01.02 v20.11.12", None, "2.4", "2.5"),
        ("v18.09.1 v19.03.2 v23.01.1", None, "18.09.1", "23.01.1"),
        ("v18.9.0 v20.0.0 v20.10.0", None, "18.9.0", "20.10.0"),
        ("v3.38 v40.0 v40.10", None, "3.38", "40.10"),
        ("1.21 1.22 1.22_01", None, "1.21", "1.22"),
        ("1.8.0_282 1.8.0_292", None, "1.8.0_282", "1.8.0_292"),
        ("v21.4b2 v21.5b0 v21.5b1 v22.1a1", None, "21.4b2", "21.5b1"),
        ("v2.0b1 v2.0 v2.1b1", None, "2.0b1", "2.0"),
        ("v15.0.0 v16.0.0-0 v16.0.0-1", None, "15.0.0", "15.0.0"),
        ("v16.0.0-0 v16.0.0-1 v16.0.0", None, "16.0.0-0", "16.0.0"),
        ("7.1.1-8 7.1.1-9 7.1.1-10", None, "7.1.1-8", "7.1.1-10"),
        ("1.3 1.3-1", None, "1.3", "1.3-1"),
        ("1.114 1.115 1.20 1.25", None, "1.20", "1.25"),
        ("app-R2023b app-R2024a", "app-{version}", "R2023b", "R2024a"),
        ("v1.0 v1.1 vendor-2.0", "v{version}", "1.0", "1.1"),
        ("rpm-4.18.0-rc1 rpm-4.18.0-release rpm-6.0.2-release rpm-6.1.0-rc1", None, "4.18.0", "6.0.2"),
        ("e2fsprogs-1.46 e2fsprogs-1.47", None, "1.46", "1.47"),
        ("v99 v100", None, "99", "100"),
        ("v1.0 v1.1 v1.2-win32 v1.3-start", None, "1.0", "1.1"),
        ("v1.0-jre v1.1-jre v1.2-android", None, "1.0-jre", "1.1-jre"),
        ("v1.0.0 v2 v2.0 v2.0.0", None, "1.0.0", "2.0.0"),
        ("v1.0 v2.0-rc1", None, "2.0-rc1", "2.0-rc1"),
        ("v2.0-rc1 v2.0", None, "2.0rc1", "2.0"),
    ],
)
def test_newest(names, template, pin, expected):
    assert newest(names, template, pin) == expected
    assert tags(names.split(), template).ref(expected, [pin])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"range": "2.x"}, "2.10.1"),
        ({"range": "2.1"}, "2.1.5"),
        ({"range": "2.1.*"}, "2.1.5"),
        ({"range": "<3"}, "2.10.1"),
        ({"range": r"/2\.1\.\d+/"}, "2.1.5"),
        ({"range": ">=2, <2.10"}, "2.1.5"),
        ({"range": "<=3.x"}, "3.0"),
        ({"range": "1.x"}, "2.1"),
        ({"ignore": ("20.*", "3.0")}, "2.10.1"),
    ],
)
def test_range_and_ignore(settings, expected):
    assert newest("1.9 2.1 2.1.5 2.10.1 3.0 20.0", None, "2.1", **settings) == expected


@pytest.mark.parametrize("pin", ["main", "1" * 40, "v1.0"])
def test_a_pin_that_is_no_release_has_no_newest(pin):
    with pytest.raises(UsageError, match="--to"):
        newest("v1.0 v2.0", "v{version}", pin)


def test_a_range_that_is_not_understood():
    with pytest.raises(UsageError, match=r"releases\.range 'latest'"):
        newest("1.0", None, "1.0", range="latest")


@pytest.mark.parametrize(
    ("names", "template", "version"),
    [
        ("v1.2.3 V_1_2_3 R1_2_3 curl1.2.3", None, "2.3"),
        ("v1.01", None, "1.1"),
        ("v1.2", "v{major}.{minor}", "1.2.3"),
        ("1.2", "core-{version}", "1.2"),
    ],
)
def test_a_tag_of_another_version_is_not_taken(names, template, version):
    assert tags(names.split(), template).ref(version, []) is None


def test_rival_tags_are_refused_unless_another_version_decides():
    rivals = tags(["core-1.0", "cli-1.0", "core-2.0"])
    with pytest.raises(UsageError, match=r"cli-1\.0 or core-1\.0"):
        rivals.ref("1.0", [])
    assert rivals.ref("1.0", ["2.0"]).id == "core-1.0"


def test_a_template_of_many_placeholders_meets_a_limit(monkeypatch):
    monkeypatch.setattr("patchbot.regexes.MAX_SECONDS", 0.01)
    version_in = matcher("{version}{version_dashes}{version_underscores}{major}{minor}{micro}{major}x")
    with pytest.raises(UsageError, match="limit"):
        version_in("1" * 250 + "-x")


def test_templates():
    template = "{major}.{minor}/{version}/{version_underscores}/{version_dashes}/{micro}"
    assert expand(template, "8.5.1") == "8.5/8.5.1/8_5_1/8-5-1/1"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "needs one of"),
        ({"git": "/x", "tag": "v{verison}"}, "holds {verison}"),
        ({"git": "/x", "tag": "v1.0"}, "must hold {version}"),
        ({"pypi": "a", "crate": "a"}, "both pypi and crate"),
        ({"git": "/x", "key": "key.asc"}, "only the signatures of archives"),
        ({"archive": "file:///{version}", "signature": "file:///{version}.asc"}, "no key"),
    ],
)
def test_wrong_settings(settings, message):
    with pytest.raises(UsageError, match=message):
        upstream(**settings)


NAMES = st.text("0129._-+/vVpPrcaéİ²٣ (", min_size=1, max_size=10)


@given(st.lists(NAMES), NAMES, st.sampled_from([None, "v{version}", "{major}_{minor}"]), st.none() | NAMES)
def test_any_tags_give_later_releases_or_a_clear_error(names, pin, template, allowed):
    try:
        later = later_releases(tags([*names, f"v{pin}"], template).versions(pin), pin, ReleaseSettings(allowed))
    except UsageError:
        return
    assert all(version_order(version) > version_order(pin) or "-" in pin for version in later)
