import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from patchbot.app.database import open_database
from patchbot.app.store import Store
from tests.app.databases import postgres_database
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
