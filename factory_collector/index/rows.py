"""Between a diagnosed glidein and its rows."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from factory_collector.diagnose.model import Evidence, Glidein, NodeRun, Outcome

RUN_COLUMNS = ("node", "host", "outcome", "failure_class", "script")
_GLIDEIN_COLUMNS = ("job", "entry", "frontend", "nodes")


def _details(item: Glidein | NodeRun, columns: tuple[str, ...]) -> str:
    """Return the other fields as JSON. Those at their default are left out, so a new field needs no migration."""
    values = {
        field.name: value
        for field in fields(item)
        if field.name not in columns and (value := getattr(item, field.name)) != field.default
    }
    return json.dumps(values, separators=(",", ":"), default=lambda part: list(vars(part).values()))


def glidein_details(glidein: Glidein) -> str:
    return _details(glidein, _GLIDEIN_COLUMNS)


def run_row(run: NodeRun) -> tuple[str | None, ...]:
    return (*(getattr(run, column) for column in RUN_COLUMNS), _details(run, RUN_COLUMNS))


def _load(details: str) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in json.loads(details).items()}


def to_run(row: sqlite3.Row) -> NodeRun:
    values = {column: row[column] for column in RUN_COLUMNS} | _load(row["details"])
    values["outcome"] = Outcome(row["outcome"]) if row["outcome"] else None
    values["evidence"] = tuple(Evidence(*parts) for parts in values.get("evidence", ()))
    return NodeRun(**values)


def to_glidein(row: sqlite3.Row, runs: Iterable[NodeRun] = ()) -> Glidein:
    return Glidein(row["job"], row["entry"], frontend=row["frontend"], nodes=tuple(runs), **_load(row["details"]))
