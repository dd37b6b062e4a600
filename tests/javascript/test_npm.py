"""The npm upstream, and where its registry and login come from."""

import base64
from pathlib import Path

import pytest

from patchbot.errors import UnavailableError, UsageError
from patchbot.settings import ReleaseSettings, UpstreamSettings
from patchbot.upstream import Access, Policy, open_upstream
from patchbot.upstream.archives.npmrc import default_registry, login_for, npm_settings, registry_for
from tests.engine.world import MemoryTree
from tests.javascript.registry import Registry


@pytest.fixture
def other():
    registry = Registry()
    yield registry
    registry.close()


@pytest.fixture
def access(tmp_path, registry):
    return Access(tmp_path / "cache", root=tmp_path)


def upstream(access, name="lib", files=None, **settings):
    return open_upstream(UpstreamSettings(npm=name, **settings), MemoryTree(files or {}), access)


def index_js(upstream, version="1.0.0"):
    return upstream.trees([version])[version].read(["index.js"])["index.js"].content


def add_to_user_settings(text):
    with (Path.home() / ".npmrc").open("a") as file:
        file.write(text)


@pytest.mark.parametrize(
    ("pin", "newest"),
    [("1.0.0", "1.10.0"), ("1.10.0-1", "1.10.0"), ("2.0.0", "2.1.0")],
    ids=["up to latest", "from a pre-release", "past latest"],
)
def test_the_newest_release(registry, access, pin, newest):
    for version in ("1.0.0", "1.9.0", "1.10.0-1", "1.10.0", "1.11.0", "1.12.0"):
        registry.publish("@team/lib", version, {}, deprecated="Broken." if version in ("1.11.0", "1.12.0") else False)
    for version in ("2.0.0", "2.1.0", "2.2.0-0", "3.0.0-rc.1"):
        registry.publish("@team/lib", version, {}, latest=False)
    assert (
        upstream(access, "@team/lib").newest(pin, ReleaseSettings(range="<2" if pin < "2" and "-" in pin else None))
        == newest
    )


def test_a_package_that_is_deprecated_as_a_whole_still_moves(registry, access):
    for version in ("1.0.0", "1.1.0"):
        registry.publish("lib", version, {}, deprecated="Use another.")
    assert upstream(access).newest("1.0.0", ReleaseSettings()) == "1.1.0"


@pytest.mark.parametrize("removed", ["shasum", "integrity"])
def test_a_tarball_must_have_its_checksum(registry, access, removed):
    for version in ("1.0.0", "1.1.0"):
        del registry.publish("lib", version, {"index.js": version})["dist"][removed]
    registry.tarballs["lib/-/lib-1.1.0.tgz"] = registry.tarballs["lib/-/lib-1.0.0.tgz"]
    assert index_js(upstream(access)) == b"1.0.0"
    with pytest.raises(UnavailableError, match="checksum"):
        index_js(upstream(access), "1.1.0")


def test_what_the_registry_lacks_is_named(registry, access):
    registry.publish("lib", "1.0.0", {})["dist"].update(integrity=None, shasum=None)
    with pytest.raises(UsageError, match=r"has no version 1\.0\.1; the nearest are 1\.0\.0"):
        index_js(upstream(access), "1.0.1")
    with pytest.raises(UnavailableError, match="no tarball with a checksum"):
        index_js(upstream(access))
    with pytest.raises(UsageError, match="not a package's name"):
        index_js(upstream(access, "../lib"))


BASIC = base64.b64encode(b"me:secret").decode()


@pytest.mark.parametrize(
    ("name", "text", "login"),
    [
        (".npmrc", "\ufeff; Ours.\r\n@team:registry = URL\r\nADDRESS:_authToken=${NPM_TOKEN} # Why.", "Bearer secret"),
        (".npmrc", f'registry="URL"\nADDRESS:_auth={BASIC}\n', f"Basic {BASIC}"),
        (".npmrc", "registry=URL\nADDRESS:username=me\nADDRESS:_password=c2VjcmV0\n", f"Basic {BASIC}"),
        (
            ".yarnrc.yml",
            "npmScopes:\n  team:\n    npmRegistryServer: URL\n    npmAuthToken: ${NPM_TOKEN:-}\n",
            "Bearer secret",
        ),
        (".yarnrc", '"@team:registry" "URL"\n', None),
        ("bunfig.toml", '[install.scopes]\nteam = {url = "URL", token = "$NPM_TOKEN"}\n', "Bearer secret"),
    ],
)
def test_the_repository_names_a_registry_and_its_login(other, access, monkeypatch, name, text, login):
    monkeypatch.setenv("NPM_TOKEN", "secret")
    other.publish("@team/lib", "1.0.0", {"index.js": "private"})
    other.login = login
    files = {name: text.replace("URL", other.url).replace("ADDRESS", other.address)}
    assert index_js(upstream(access, "@team/lib", files)) == b"private"


def test_a_login_goes_to_its_own_registry_only(registry, other, access):
    add_to_user_settings(f"{registry.address}:_authToken=secret\n")
    other.publish("lib", "1.0.0", {"index.js": "elsewhere"})
    registry.packages = other.packages

    assert index_js(upstream(access)) == b"elsewhere"
    assert index_js(upstream(access, files={".npmrc": f"registry={other.url}"})) == b"elsewhere"

    assert {login for _, login in registry.requests} == {"Bearer secret"}
    assert {login for _, login in other.requests} == {None}
    assert login_for("https://host.example/b/", {"//host.example/a/:_authToken": "secret"}) is None


def test_a_pull_requests_settings_read_no_variables(registry, other, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "secret")
    other.publish("lib", "1.0.0", {"index.js": "theirs"})
    access = Access(tmp_path / "cache")

    index_js(upstream(access, files={".npmrc": f"registry={other.url}\n{other.address}:_authToken=${{SECRET}}"}))
    with pytest.raises(UsageError, match="needs the variable SECRET"):
        index_js(upstream(access, files={".npmrc": f"registry={other.url}${{SECRET}}/"}))

    assert "secret" not in str(other.requests)


def test_the_environment_outranks_the_files_and_the_app_gets_neither(registry, other, access, monkeypatch):
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", other.url)
    tree = MemoryTree({"app/.npmrc": "registry=https://own.example"})
    app = Access(access.cache, Policy(public_only=True))

    assert registry_for("lib", npm_settings(tree, "app/.npmrc", access)) == other.url
    assert registry_for("lib", npm_settings(tree, "app/.npmrc", app)) == "https://own.example/"
    assert registry_for("lib", npm_settings(tree, None, app)) == default_registry()
    assert default_registry().startswith("https://") and default_registry().count("/") == 3
