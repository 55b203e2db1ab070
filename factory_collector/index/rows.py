"""Turns a diagnosed glidein into its rows of the tables ``glideins`` and ``runs``, and back."""

import functools
import json
import sqlite3
from collections import Counter
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import fields

from factory_collector.index.ids import IdRow, id_rows, insert_ids
from factory_collector.index.verdict_columns import USAGE_COLUMNS, join_tags, split_tags, verdict_columns
from factory_collector.model.glidein import UNKNOWN, Glidein, History, NodeRun, Outcome, Reason, State
from factory_collector.model.harm import is_fault
from factory_collector.model.json_keys import (
    GLIDEIN,
    REASON,
    STORED_HISTORY,
    STORED_RUN,
    Keys,
    compact_json,
    from_list,
    from_stored,
    to_list,
    to_stored,
    with_objects_as_lists,
)
from factory_collector.model.usage import Usage
from glidein_plugin.common.hostlist import short_name

Row = dict[str, Any]
STILL_RUNNING = 2**40


def _split(keys: Keys, columns: str) -> tuple[Keys, Keys]:
    """Return the keys that have a column of their own, and the rest, which go into ``details`` as JSON."""
    own = {key: keys[key] for key in columns.split()}
    return own, {key: field for key, field in keys.items() if key not in own}


_GLIDEIN_COLUMNS, _GLIDEIN_DETAILS = _split(GLIDEIN, "job entry frontend history condor_version script_checksum")
_RUN_COLUMNS, _RUN_DETAILS = _split(
    STORED_RUN, "node host outcome failure_class script cause cause_key wasted_seconds findings reason os"
)


class Rows(Struct, frozen=True):
    """One glidein, ready to be stored."""

    glidein: Row
    runs: list[Row]
    ids: list[IdRow]


_DEFAULTS = {kind: {field.name: field.default for field in fields(kind)} for kind in (Glidein, NodeRun, History)}


def _dump(item: Glidein | NodeRun | History, keys: Keys) -> str:
    """Fields at their default are left out, and get it back when they are loaded. So a new one needs no migration."""
    defaults = _DEFAULTS[type(item)]
    changed = {key: value for key, field in keys.items() if (value := getattr(item, field)) != defaults[field]}
    return compact_json(with_objects_as_lists(changed))


def dump_history(history: History | None) -> str | None:
    return _dump(history, STORED_HISTORY) if history else None


def load_history(stored: str | None) -> History | None:
    return History(**from_stored(json.loads(stored), STORED_HISTORY)) if stored else None


def load_reason(stored: str | None) -> Reason | None:
    return Reason(**from_list(json.loads(stored), REASON)) if stored else None


def _dump_outcomes(runs: Iterable[NodeRun]) -> str:
    """A key is an outcome, and behind it the node's state in a word where that differs, as in ``ok idle``."""
    return _dump_counts(*[" ".join(dict.fromkeys([run.outcome or UNKNOWN, run.state_in_a_word])) for run in runs])


@functools.lru_cache(maxsize=64)
def _dump_counts(*words: str) -> str:
    return json.dumps(Counter(words), sort_keys=True)


def load_outcomes(stored: str) -> tuple[Counter[str], Counter[str]]:
    """Return the numbers of nodes by their outcome, and by their state in a word."""
    outcomes: Counter[str] = Counter()
    states: Counter[str] = Counter()
    for key, number in json.loads(stored).items():
        outcomes[key.partition(" ")[0]] += number
        states[key.rpartition(" ")[2]] += number
    return outcomes, states


def to_rows(glidein: Glidein, time: int) -> Rows:
    """Return the rows of a glidein that is to be listed at ``time``."""
    row = to_stored(glidein, _GLIDEIN_COLUMNS) | {
        **verdict_columns(glidein),
        **dict(zip(USAGE_COLUMNS, glidein.usage or Usage(), strict=True)),
        "state": glidein.history.state if glidein.history else None,
        "time": time,
        "ran_from": glidein.started,
        "ran_until": glidein.started and (STILL_RUNNING if _is_running(glidein) else glidein.ended or time),
        "node_count": len(glidein.nodes),
        "outcomes": _dump_outcomes(glidein.nodes),
        "findings": _dump_counts(*[finding for run in glidein.nodes for finding in run.findings]),
        "wasted_seconds": glidein.wasted_seconds,
        "unreadable": len(glidein.all_problems),
        "history": dump_history(glidein.history),
        "details": _dump(glidein, _GLIDEIN_DETAILS),
    }
    return Rows(row, [_run_row(position, run) for position, run in enumerate(glidein.nodes)], id_rows(glidein))


def _is_running(glidein: Glidein) -> bool:
    if glidein.nodes:
        return glidein.is_running
    return bool(glidein.history and glidein.history.state == State.RUNNING)


def _run_row(position: int, run: NodeRun) -> Row:
    return to_stored(run, _RUN_COLUMNS) | {
        "position": position,
        "host_key": short_name(run.host) if run.host else None,
        "findings": join_tags(run.findings),
        "reason": run.reason and json.dumps(to_list(run.reason, REASON)),
        "fingerprint": run.fingerprint,
        "healthy": run.is_healthy,
        "faulty": is_fault(run.outcome, run.findings),
        "details": _dump(run, _RUN_DETAILS),
    }


def to_run(row: sqlite3.Row) -> NodeRun:
    stored = {key: row[key] for key in _RUN_COLUMNS} | json.loads(row["details"])
    stored |= {"outcome": row["outcome"] and Outcome(row["outcome"]), "findings": split_tags(row["findings"])}
    stored["reason"] = row["reason"] and json.loads(row["reason"])
    return NodeRun(**from_stored(stored, STORED_RUN))


def to_glidein(row: sqlite3.Row) -> Glidein:
    """Return a glidein without its nodes."""
    stored = {key: row[key] for key in _GLIDEIN_COLUMNS} | json.loads(row["details"])
    return Glidein(**from_stored(stored | {"history": load_history(row["history"])}, GLIDEIN))


def insert_rows(connection: sqlite3.Connection, rows: Rows) -> int:
    """Add a glidein and its runs, and return its id."""
    glidein_id = connection.execute(_insert_into("glideins", *rows.glidein), [*rows.glidein.values()]).lastrowid or 0
    if rows.runs:
        values = ([glidein_id, *run.values()] for run in rows.runs)
        connection.executemany(_insert_into("runs", "glidein_id", *rows.runs[0]), values)
    insert_ids(connection, glidein_id, rows.ids)
    return glidein_id


@functools.cache
def _insert_into(table: str, *columns: str) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' for _ in columns)})"
