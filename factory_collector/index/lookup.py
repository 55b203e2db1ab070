"""Reads from the index."""

import json
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from factory_collector.diagnose.model import Glidein
from factory_collector.index.database import Connection
from factory_collector.index.rows import to_glidein, to_run

_SELECT = "SELECT glideins.*, path FROM glideins JOIN directories ON directories.id = directory_id"


@dataclass(frozen=True)
class Listed:
    """A glidein of the index. Its nodes are left out until ``with_nodes`` adds them."""

    id: int
    glidein: Glidein
    directory: Path
    time: int
    node_count: int
    outcomes: dict[str, int]
    unreadable: int
    logs_removed: bool


@dataclass(frozen=True)
class Filters:
    """Which glideins to list. An empty field lets all through."""

    entries: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()


def _listed(row: sqlite3.Row) -> Listed:
    return Listed(
        id=row["id"],
        glidein=to_glidein(row),
        directory=Path(os.fsdecode(row["path"])),
        time=row["time"],
        node_count=row["node_count"],
        outcomes=json.loads(row["outcomes"]),
        unreadable=row["unreadable"],
        logs_removed=bool(row["logs_removed"]),
    )


def find_jobs(connection: Connection, cluster: int) -> list[Listed]:
    return [_listed(row) for row in connection.execute(f"{_SELECT} WHERE cluster = ? ORDER BY entry, job", (cluster,))]


def list_glideins(connection: Connection, filters: Filters, limit: int | None = None) -> Iterator[Listed]:
    """Yield glideins, newest first."""
    conditions = ["1"]
    values: list[object] = []
    if filters.entries:
        conditions.append(f"entry IN ({_marks(filters.entries)})")
        values += filters.entries
    if filters.outcomes:
        conditions.append(
            f"EXISTS (SELECT 1 FROM runs WHERE glidein_id = glideins.id AND outcome IN ({_marks(filters.outcomes)}))"
        )
        values += filters.outcomes
    query = f"{_SELECT} WHERE {' AND '.join(conditions)} ORDER BY time DESC, glideins.id DESC LIMIT ?"
    return map(_listed, connection.execute(query, [*values, limit or -1]))


def _marks(values: tuple[str, ...]) -> str:
    return ", ".join("?" * len(values))


def with_nodes(connection: Connection, listed: Listed) -> Glidein:
    rows = connection.execute("SELECT * FROM runs WHERE glidein_id = ? ORDER BY position", (listed.id,))
    return replace(listed.glidein, nodes=tuple(map(to_run, rows)))
