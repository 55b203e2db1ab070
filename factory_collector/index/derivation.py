"""Fills in, for the rows of an index of schema 1, the columns and the sums that follow from what those rows hold."""

import functools
import sqlite3

from msgspec.structs import replace

from factory_collector.index.daily_sums import DAY_OF_GLIDEIN, sum_up_stale_days
from factory_collector.index.rows import to_glidein, to_run
from factory_collector.index.verdict_columns import split_tags, verdict_columns
from factory_collector.model.glidein import NodeRun, Outcome
from factory_collector.model.harm import is_fault

# For any other glidein, the columns' defaults are right.
_UNUSUAL = "worst_nodes IS NOT NULL OR node_count = 0 OR instr(tags, ',running,') OR instr(history, '\"held\"')"


def derive_and_sum_up(connection: sqlite3.Connection) -> None:
    """Bring every row up to date, within a transaction."""
    connection.create_function("fingerprint_of", 5, _fingerprint)
    connection.create_function("is_fault", 2, lambda outcome, findings: is_fault(outcome, split_tags(findings)))
    connection.execute(
        """UPDATE runs SET fingerprint = fingerprint_of(outcome, failure_class, script, findings, cause_key),
                           faulty = NOT healthy AND is_fault(outcome, findings)"""
    )
    rows = connection.cursor()
    rows.row_factory = sqlite3.Row
    for (glidein_id,) in connection.execute(f"SELECT id FROM glideins WHERE {_UNUSUAL}").fetchall():
        glidein = to_glidein(rows.execute("SELECT * FROM glideins WHERE id = ?", (glidein_id,)).fetchone())
        runs = rows.execute("SELECT * FROM runs WHERE glidein_id = ? ORDER BY position", (glidein_id,))
        columns = verdict_columns(replace(glidein, nodes=tuple(map(to_run, runs))))
        assignments = ", ".join(f"{column} = ?" for column in columns)
        connection.execute(f"UPDATE glideins SET {assignments} WHERE id = ?", [*columns.values(), glidein_id])
    connection.execute(f"INSERT OR IGNORE INTO stale_days SELECT DISTINCT entry, {DAY_OF_GLIDEIN} FROM glideins")
    sum_up_stale_days(connection)


@functools.lru_cache(maxsize=4096)
def _fingerprint(
    outcome: str | None, failure_class: str | None, script: str | None, findings: str, cause_key: str
) -> str:
    """Return the fingerprint of a run that was stored without a reason."""
    known = Outcome(outcome) if outcome else None
    run = NodeRun("", None, known, failure_class, script, cause_key=cause_key, findings=split_tags(findings))
    return run.fingerprint
