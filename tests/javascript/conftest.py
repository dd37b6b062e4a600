import os

import pytest

from tests.javascript.projects import Project
from tests.javascript.registry import Registry


@pytest.fixture
def registry(monkeypatch, tmp_path):
    """The only registry that patchbot and the package managers know, with their telemetry and update checks off."""
    registry = Registry()
    for name in [
        name for name in os.environ if name.upper().startswith(("NPM_", "YARN_", "BUN_", "COREPACK_", "XDG_"))
    ]:
        monkeypatch.delenv(name)
    (home := tmp_path / "home").mkdir()
    (home / ".npmrc").write_text(f"registry={registry.url}\naudit=false\nfund=false\nupdate-notifier=false\n")
    (home / ".yarnrc").write_text(f'registry "{registry.url}"\ndisable-self-update-check true\n')
    (home / ".yarnrc.yml").write_text(
        f"npmRegistryServer: {registry.url}\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n"
        "nodeLinker: node-modules\nenableImmutableInstalls: false\n"
    )
    for name, value in {"HOME": home, "DO_NOT_TRACK": 1, "COREPACK_ENABLE_NETWORK": 0, "CI": "true"}.items():
        monkeypatch.setenv(name, str(value))
    yield registry
    registry.close()


@pytest.fixture
def project(tmp_path, registry, monkeypatch):
    return Project(tmp_path / "home" / "project", registry, monkeypatch)
