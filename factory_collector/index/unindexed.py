"""Applies the filters to glideins that are not in the index, such as those in a schedd's queue."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing

from factory_collector.index.filters import Filters
from factory_collector.index.lookup import passing_nodes
from factory_collector.index.rows import Rows, insert_rows, to_rows
from factory_collector.index.schema import migrate
from factory_collector.model.glidein import Glidein

_NO_FILES = {"cluster": 0, "fingerprint": "", "parts": 0, "logs": "none", "read_at": 0}


def apply_filters(filters: Filters, glideins: Iterable[tuple[Glidein, int]]) -> dict[int, frozenset[str]]:
    """Return the position of each glidein that passes, with its nodes that do. Each comes with its time.

    They go through an index in memory, so that the filters need no second form beside their SQL.
    """
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        migrate(connection, "memory")
        for position, (glidein, time) in enumerate(glideins):
            rows = to_rows(glidein, time)
            row = rows.glidein | _NO_FILES | {"id": position, "directory_id": position}
            insert_rows(connection, Rows(row, rows.runs, []))
        return passing_nodes(connection, filters)
