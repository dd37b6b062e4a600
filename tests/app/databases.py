import uuid
from contextlib import contextmanager

import psycopg


@contextmanager
def postgres_database(server):
    """The URL of a new, empty database."""
    name = f"patchbot_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield f"{server.rpartition('/')[0]}/{name}"
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
