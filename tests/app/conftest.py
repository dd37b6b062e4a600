import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from patchbot.app.database import open_database
from patchbot.app.store import Store
from tests.app.databases import postgres_database
from tests.app.deployment import Deployment
from tests.app.standin import SECRET, AppGitHub
from tests.tools import require_variable


@pytest.fixture(scope="session")
def private_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/app.sqlite"


@pytest.fixture
def postgres():
    with postgres_database(require_variable("PATCHBOT_TEST_POSTGRES")) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def store(database):
    engine = open_database(database)
    yield Store(engine)
    engine.dispose()


@pytest.fixture
def github(tmp_path, private_key):
    with AppGitHub(tmp_path, private_key) as github:
        yield github


@pytest.fixture
def deployment(request, tmp_path, github):
    """On SQLite, unless the test asks for `postgres`."""
    database = request.getfixturevalue("postgres" if "postgres" in request.fixturenames else "sqlite")
    with Deployment(tmp_path, github, database) as deployment:
        yield deployment
    for process in deployment.processes:
        print(process.log)
        assert "Traceback" not in process.log or "OperationalError" in process.log  # DBOS logs outages in full.
        assert not any(secret in process.log for secret in (SECRET, *github.minted))
