import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    """Keeps the user's cache, git settings and GitHub credentials out of every test."""
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "GIT_", "DEB"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATCHBOT_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Packager")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "packager@example.org")
