"""The search index's file: an SQLite database of *segments*, which are written once and dropped whole.

A segment covers some glideins with two tables. The first has their text as the web view shows it, and the second the
lines that hold secrets. The web's search asks only the first, so that not even its speed depends on a secret.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from factory_collector.index.database import SEARCH_INDEX, Connection, transaction
from factory_collector.index.lookup import SearchableGlidein
from factory_collector.index.permissions import make_file
from factory_collector.model.glidein import DIAGNOSIS_VERSION
from factory_collector.search.index.keys import DamagedError, Key
from factory_collector.search.index.tables import Layout, columns_with

# Raise it when this format changes, or what a search reads of a glidein. A file of another version is built anew.
_FORMAT = 2
_VERSION = 1000 * DIAGNOSIS_VERSION + _FORMAT
_LOCK_SECONDS = 120
_SCHEMA = f"""
    PRAGMA page_size = 1024;
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE segments (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT, label BLOB, contents BLOB);
    CREATE TABLE blocks (id INTEGER PRIMARY KEY, data BLOB);
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
# A block's id is its segment's id, its table's number and its own, with this many bits for each of the last two.
_ID_BITS = 20

WITHOUT_SECRETS, SECRET_LINES = 0, 1


class Member(NamedTuple):
    """A glidein to cover. ``stamp`` was taken before any of it is read, so no change in between goes unnoticed."""

    glidein: SearchableGlidein
    stamp: int
    place: int
    log_bytes: int


class Contents(NamedTuple):
    """What a segment covers. The lists have an item for each glidein, whose columns follow those of the one before.

    ``always_scanned`` lists the columns that a search must read in any case, if only to warn of it.
    With less than ``least_log_bytes`` of its logs left, it is too large for them.
    """

    stamps: list[int]
    places: list[int]
    widths: list[int]
    least_log_bytes: int
    always_scanned: list[int]
    layouts: list[Layout]


class Segment(NamedTuple):
    """A stored segment. Its random ``label`` ties its blocks to it."""

    id: int
    key: Key
    label: bytes
    contents: Contents

    def columns_with(self, connection: Connection, table: int, gram: bytes) -> int:
        """Return the columns that may have a gram. Raises DamagedError, also if the segment has just been dropped."""

        def read_block(number: int) -> bytes:
            query = "SELECT CAST(coalesce(data, '') AS BLOB) FROM blocks WHERE id = ?"
            rows = connection.execute(query, [_block_id(self.id, table, number)])
            return self.key.open(b"".join(data for (data,) in rows), _block_label(self.label, table, number))

        return columns_with(gram, self.contents.layouts[table], read_block)


def _block_id(segment: int, table: int = 0, number: int = 0) -> int:
    return (segment << _ID_BITS | table) << _ID_BITS | number


def _block_label(label: bytes, table: int, number: int) -> bytes:
    return label + b"%d %d" % (table, number)


def search_index_file(index: Path) -> Path:
    """Return the search index that belongs to an index."""
    return Path(f"{index.resolve()}{SEARCH_INDEX}")


@contextmanager
def open_segments(index: Path, seconds: float = _LOCK_SECONDS) -> Iterator[Connection]:
    """Open the search index. Raises DamagedError if it is of another version, and SQLite's errors."""
    address = f"{search_index_file(index).as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, timeout=seconds, isolation_level=None, uri=True)) as connection:
        if connection.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
            raise DamagedError
        yield connection


def start_afresh(index: Path) -> None:
    """Replace the search index by an empty one."""
    path = search_index_file(index)
    for each in (Path(f"{path}-journal"), path):
        each.unlink(missing_ok=True)
    make_file(path, like=index)
    with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS, isolation_level=None)) as connection:
        connection.executescript(_SCHEMA)


def read_segments(connection: Connection, keys: dict[str, Key]) -> list[Segment]:
    """Return the segments that open with these keys, the newest first."""
    segments = []
    rows = connection.execute("SELECT id, key, label, contents FROM segments ORDER BY id DESC").fetchall()
    for id_, name, label, sealed in rows:
        with suppress(KeyError, DamagedError):
            contents = msgspec.json.decode(keys[name].open(sealed, label), type=Contents)
            segments.append(Segment(id_, keys[name], label, contents))
    return segments


def segment_ids(connection: Connection) -> set[int]:
    """Return the ids of all segments, whether or not they can be opened."""
    return {id_ for (id_,) in connection.execute("SELECT id FROM segments")}


def add_segment(connection: Connection, key: Key, contents: Contents, tables: list[list[bytes]]) -> None:
    """Store a segment and the blocks of its tables, all at once or not at all."""
    label = os.urandom(8)
    row = key.name, label, key.seal(msgspec.json.encode(contents), label)
    with transaction(connection):
        id_ = connection.execute("INSERT INTO segments (key, label, contents) VALUES (?, ?, ?)", row).lastrowid or 0
        blocks = (
            (_block_id(id_, table, number), key.seal(block, _block_label(label, table, number)))
            for table, its_blocks in enumerate(tables)
            for number, block in enumerate(its_blocks)
        )
        connection.executemany("INSERT INTO blocks VALUES (?, ?)", blocks)


def drop_segment(connection: Connection, id_: int) -> None:
    """Delete a segment, which shrinks the file."""
    with transaction(connection):
        connection.execute("DELETE FROM segments WHERE id = ?", [id_])
        connection.execute("DELETE FROM blocks WHERE id >= ? AND id < ?", [_block_id(id_), _block_id(id_ + 1)])
