"""The index's tables, and the steps from any earlier version to this one."""

import sqlite3
from collections.abc import Sequence

from glidein_plugin.errors import InputError

APPLICATION_ID = int.from_bytes(b"GNLI")

# Step N takes an index from version N-1 to N. Never edit one that was released: add the next.
# Factories run SQLite 3.34, which has no STRICT, RETURNING or ->>.
MIGRATIONS: Sequence[Sequence[str]] = (
    (
        "CREATE TABLE trees (path BLOB PRIMARY KEY, indexed_at INTEGER NOT NULL)",
        "CREATE TABLE directories (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE)",
        """CREATE TABLE glideins (
            id INTEGER PRIMARY KEY,
            directory_id INTEGER NOT NULL REFERENCES directories,
            job TEXT NOT NULL,
            cluster INTEGER NOT NULL,
            entry TEXT NOT NULL,
            frontend TEXT,
            time INTEGER NOT NULL,  -- its end, or else when its files arrived
            node_count INTEGER NOT NULL,
            outcomes TEXT NOT NULL,  -- JSON: the number of nodes with each outcome
            unreadable INTEGER NOT NULL,  -- the number of files that could not be read
            fingerprint TEXT NOT NULL,
            had_stdout INTEGER NOT NULL,
            had_stderr INTEGER NOT NULL,
            logs_removed INTEGER NOT NULL DEFAULT 0,
            details TEXT NOT NULL,  -- JSON: the fields that no query filters on
            UNIQUE (directory_id, job)
        )""",
        "CREATE INDEX glideins_by_cluster ON glideins (cluster)",
        "CREATE INDEX glideins_by_time ON glideins (time)",
        "CREATE INDEX glideins_by_entry ON glideins (entry, time)",
        """CREATE TABLE runs (
            glidein_id INTEGER NOT NULL REFERENCES glideins ON DELETE CASCADE,
            position INTEGER NOT NULL,
            node TEXT NOT NULL,
            host TEXT,
            outcome TEXT,
            failure_class TEXT,
            script TEXT,
            details TEXT NOT NULL,
            PRIMARY KEY (glidein_id, position)
        ) WITHOUT ROWID""",
    ),
)


def schema_version(connection: sqlite3.Connection, name: str, migrations: Sequence[Sequence[str]] = MIGRATIONS) -> int:
    """Return the index's version, after making sure that it is ours and not from a later release."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or tables):
        raise InputError(f"{name} is a database of another program; it was left as it is")
    if version > len(migrations):
        raise InputError(
            f"{name} has version {version}, and this release reads up to {len(migrations)}; upgrade glidein-nodelogs"
        )
    return int(version)


def migrate(connection: sqlite3.Connection, name: str, migrations: Sequence[Sequence[str]] = MIGRATIONS) -> None:
    """Bring an index up to date, all at once or not at all."""
    if schema_version(connection, name, migrations) == len(migrations):
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Asked again under the lock: another process may have migrated meanwhile.
        for step in migrations[schema_version(connection, name, migrations) :]:
            for statement in step:
                connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {len(migrations)}")
