"""Opens the database and brings its tables up to date. DBOS keeps its own tables beside ours."""

from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS

from patchbot.errors import UnavailableError, UsageError

# One entry for each version of the schema. Append only, in SQL that both SQLite and PostgreSQL accept.
# Processes of the previous release may still be running, so a new column needs a default.
MIGRATIONS = (
    (
        "CREATE TABLE patchbot_deliveries (id TEXT PRIMARY KEY, received_at BIGINT NOT NULL)",
        "CREATE INDEX patchbot_deliveries_age ON patchbot_deliveries (received_at)",
        """CREATE TABLE patchbot_repositories (
            id BIGINT PRIMARY KEY, installation BIGINT NOT NULL, name TEXT NOT NULL,
            sweep_at BIGINT NOT NULL, watch TEXT)""",
        "CREATE INDEX patchbot_repositories_sweep ON patchbot_repositories (sweep_at)",
        """CREATE TABLE patchbot_upstreams (
            repository BIGINT NOT NULL REFERENCES patchbot_repositories ON DELETE CASCADE, name TEXT NOT NULL,
            PRIMARY KEY (repository, name))""",
        "CREATE INDEX patchbot_upstreams_name ON patchbot_upstreams (name)",
        """CREATE TABLE patchbot_waiting (
            job TEXT PRIMARY KEY, repository BIGINT NOT NULL, attempt INTEGER NOT NULL, due_at BIGINT NOT NULL)""",
        "CREATE TABLE patchbot_workers (id TEXT PRIMARY KEY, expires_at BIGINT NOT NULL)",
    ),
    (
        """CREATE TABLE patchbot_slots (
            repository BIGINT PRIMARY KEY, installation BIGINT NOT NULL, worker TEXT NOT NULL)""",
    ),
)
MIGRATION_LOCK = int.from_bytes(b"patchbot")


def open_database(address: str) -> sa.Engine:
    url = parse_url(address)
    try:
        engine = open_sqlite(url) if url.drivername == "sqlite" else open_postgres(url)
        migrate(engine)
        DBOS.migrate(url.render_as_string(hide_password=False))
    except (sa.exc.DBAPIError, OSError) as error:
        cause = getattr(error, "orig", error)
        raise UnavailableError(f"cannot open the database {url.set(query={})}: {cause}") from error
    return engine


def parse_url(address: str) -> sa.URL:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("")
    if url.get_backend_name() in ("postgres", "postgresql") and url.database:
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise UsageError("PATCHBOT_DATABASE_URL must look like sqlite:///FILE or postgresql://USER@HOST/DATABASE")


def open_postgres(url: sa.URL) -> sa.Engine:
    # An overflow connection is made anew for each transaction, which costs most just when a burst needs it.
    engine = sa.create_engine(
        url, pool_size=10, max_overflow=0, pool_pre_ping=True, pool_timeout=8, connect_args={"connect_timeout": 5}
    )
    # Frees the locks of a process that froze inside a transaction.
    run_on_connect(engine, "SET idle_in_transaction_session_timeout = '20s'")
    return engine


def open_sqlite(url: sa.URL) -> sa.Engine:
    file = Path(str(url.database))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode=0o600)
    # With one connection, writers queue in this process. SQLite would have them sleep and try again.
    engine = sa.create_engine(url, pool_size=1, max_overflow=0, connect_args={"timeout": 30})
    run_on_connect(engine, "PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "PRAGMA foreign_keys = ON")
    return engine


def run_on_connect(engine: sa.Engine, *statements: str) -> None:
    def run(connection: sa.engine.interfaces.DBAPIConnection, _record: object) -> None:
        for statement in statements:
            connection.cursor().execute(statement)
        connection.commit()

    sa.event.listen(engine, "connect", run)


def is_outage(error: BaseException) -> bool:
    disconnected = isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated
    return disconnected or isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError)


def migrate(engine: sa.Engine, migrations: Sequence[Sequence[str]] = MIGRATIONS) -> None:
    """All or nothing, and safe when several processes start at once."""
    with engine.begin() as connection:
        execute = connection.exec_driver_sql
        is_sqlite = engine.dialect.name == "sqlite"
        execute("BEGIN IMMEDIATE" if is_sqlite else f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
        execute("CREATE TABLE IF NOT EXISTS patchbot_schema (version INTEGER PRIMARY KEY)")
        found = execute("SELECT max(version) FROM patchbot_schema").scalar() or 0
        if found > len(migrations):
            raise UsageError(
                f"the database has schema version {found}, and this patchbot knows up to {len(migrations)}: "
                "upgrade patchbot, or restore a backup from before the upgrade"
            )
        for version, statements in enumerate(migrations[found:], start=found + 1):
            for statement in statements:
                execute(statement)
            execute(f"INSERT INTO patchbot_schema VALUES ({version})")
