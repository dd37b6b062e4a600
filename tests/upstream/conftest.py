import pytest

from tests.upstream.sources import Repository, Server


@pytest.fixture(autouse=True)
def no_user_indexes(monkeypatch, tmp_path):
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "CARGO_REGISTRY_DEFAULT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))


@pytest.fixture
def project(tmp_path):
    repository = Repository(tmp_path / "project")
    repository.commit({"main.c": b"one\n", "doc/read me.txt": b"hello\n"}, "v1.0")
    repository.commit({"main.c": b"two\n"}, "v2.0")
    return repository


@pytest.fixture
def remote(project, server):
    """The project behind a server, so that its files have to be fetched."""
    project.url = f"{server.url}/project"
    return project


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(*options):
        servers.append(Server(tmp_path, *options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def server(serve):
    return serve()
