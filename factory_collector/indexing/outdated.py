"""Stops calling a glidein running when nothing shows any more that it is.

A job can leave the queue without a last event and without logs. This needs no file of the job's, since its pulled logs
may have expired. If they change again, or its final logs come, it is read anew.
"""

import time

from msgspec.structs import replace

from factory_collector.hosts.history_sql import save_result
from factory_collector.hosts.update import update_verdicts
from factory_collector.index import running
from factory_collector.index.daily_sums import sum_up_stale_days
from factory_collector.index.database import Connection, sole_writer, transaction
from factory_collector.index.lookup import ListedGlidein, with_nodes
from factory_collector.indexing.saving import to_storable
from factory_collector.model.glidein import DAY, Outcome
from factory_collector.model.phrases import utc


def give_up_on_outdated(connection: Connection) -> None:
    """Give up on the glideins that nobody has seen for a day. Call it as the sole writer, within a transaction."""
    for listed in running.seen_running(connection, before=int(time.time()) - DAY):
        _store_as_unknown(connection, listed, "nothing is known of it since")


def give_up_on(connection: Connection, listed: ListedGlidein, why: str, unless_seen_since: float | None = None) -> None:
    """Give up on one glidein, if the index still calls it running."""
    with sole_writer(connection), transaction(connection):
        latest = running.reload(connection, listed)
        if latest and (seen := latest.glidein.seen_running) and not (unless_seen_since and seen >= unless_seen_since):
            _store_as_unknown(connection, latest, why)
            update_verdicts(connection)


def _store_as_unknown(connection: Connection, listed: ListedGlidein, why: str) -> None:
    glidein = with_nodes(connection, listed)
    seen = glidein.seen_running or listed.time
    cause = f"it was running at {utc(seen)} UTC, and {why}"
    nodes = tuple(
        replace(run, outcome=None, cause=cause, cause_key=run.cause_key or why)
        if run.outcome == Outcome.RUNNING
        else run
        for run in glidein.nodes
    )
    glidein = replace(glidein, nodes=nodes, seen_running=None, node_hours_lost_per_hour=0)
    storable = to_storable(glidein, listed.time)
    running.replace_reading(connection, listed.id, storable.rows, save_result(connection, storable.result))
    sum_up_stale_days(connection)
