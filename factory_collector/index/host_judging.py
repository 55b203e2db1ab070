"""Works out again the verdicts that new runs and notes bear on, so that a query only has to read them."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from factory_collector.diagnose.blame import REACH, Neighbourhood, Sighting
from factory_collector.diagnose.model import DAY, HOUR
from factory_collector.diagnose.standing import RULES_VERSION, Ledger, Standing
from factory_collector.index.database import Connection, transaction
from factory_collector.index.host_lookup import SIGHTING_COLUMNS, host_events

_SAVE_STANDING = f"INSERT INTO standings VALUES (?, ?{', ?' * len(Standing._fields)})"
_IN_SPAN = "trials CROSS JOIN sightings ON trial_id = id WHERE entry = ? AND started >= ? AND started < ?"
# One entry's runs of this long are in memory at a time.
_MOST_AT_ONCE = 4 * DAY


@contextmanager
def changing_hosts(connection: Connection) -> Iterator[None]:
    """A transaction in which to change notes, sites or history."""
    with transaction(connection):
        yield
        judge_stale_hosts(connection)


def judge_stale_hosts(connection: Connection) -> None:
    """Call it within a transaction. What is stale is noted in the index, so an interrupted run loses nothing."""
    if connection.execute("SELECT rules FROM judged_by").fetchone()[0] != RULES_VERSION:
        _mark_all_stale(connection)
    hours = connection.execute("SELECT entry, hour FROM stale_hours ORDER BY entry, hour").fetchall()
    for entry, rows in itertools.groupby(hours, lambda row: row["entry"]):
        for first, end in _spans(row["hour"] for row in rows):
            _judge_lone_failures(connection, entry, first, end)
            _gather_incidents(connection, entry, first, end)
    stale = "SELECT DISTINCT coalesce(site, entry), host FROM stale_hosts LEFT JOIN sites USING (entry) ORDER BY 1, 2"
    for site, host in connection.execute(stale):
        ledger = Ledger(host)
        for event in (events := host_events(connection, site, host)):
            ledger.add(event)
        connection.execute("DELETE FROM standings WHERE site = ? AND host = ?", (site, host))
        if events:
            connection.execute(_SAVE_STANDING, (site, host, *ledger.standing()))
    connection.execute("DELETE FROM stale_hours")
    connection.execute("DELETE FROM stale_hosts")


def _mark_all_stale(connection: Connection) -> None:
    connection.execute("UPDATE judged_by SET rules = ?", (RULES_VERSION,))
    connection.execute(f"INSERT OR IGNORE INTO stale_hours SELECT entry, started - started % {HOUR} FROM trials")
    connection.execute("INSERT OR IGNORE INTO stale_hosts SELECT at_entry, host FROM sightings")
    connection.execute("INSERT OR IGNORE INTO stale_hosts SELECT entry, host FROM host_notes")


def _spans(hours: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Yield the stretches of time in which a run of these hours can be a neighbour."""
    first = end = None
    for hour in hours:
        if first is None or end is None:
            first = hour - REACH
        elif hour - REACH > end or end - first > _MOST_AT_ONCE:
            yield first, end
            first = max(end, hour - REACH)
        end = hour + HOUR + REACH
    if first is not None and end is not None:
        yield first, end


def _judge_lone_failures(connection: Connection, entry: str, first: int, end: int) -> None:
    query = f"SELECT id, started, {SIGHTING_COLUMNS} FROM {_IN_SPAN}"
    lone = connection.execute(f"{query} AND alone AND cause IS NOT NULL", (entry, first, end)).fetchall()
    if not lone:
        return
    around = connection.execute(f"{query} ORDER BY started, job, host", (entry, first - REACH, end + REACH))
    neighbourhood = Neighbourhood([(row[1], Sighting(*row[2:])) for row in around])
    for trial_id, started, *stored in lone:
        judged = neighbourhood.judge(started, Sighting(*stored))
        if judged != tuple(stored):
            connection.execute(
                "UPDATE sightings SET others = ?, others_failed = ?, in_crowd = ? WHERE trial_id = ? AND host = ?",
                (judged.others, judged.others_failed, judged.in_crowd, trial_id, judged.host),
            )
            connection.execute("INSERT OR IGNORE INTO stale_hosts VALUES (?, ?)", (entry, judged.host))


def _gather_incidents(connection: Connection, entry: str, first: int, end: int) -> None:
    connection.execute("DELETE FROM incidents WHERE entry = ? AND hour >= ? AND hour < ?", (entry, first, end))
    pieces: dict[tuple[int, str], list[tuple[int, str, Sighting]]] = {}
    query = f"SELECT started, job, {SIGHTING_COLUMNS} FROM {_IN_SPAN} AND failures AND cause IS NOT NULL"
    for started, job, *stored in connection.execute(f"{query} ORDER BY started, job, host", (entry, first, end)):
        if (sighting := Sighting(*stored)).in_incident:
            pieces.setdefault((started - started % HOUR, sighting.cause_key), []).append((started, job, sighting))
    for (hour, cause_key), runs in pieces.items():
        hosts, jobs = dict.fromkeys(run[2].host for run in runs), dict.fromkeys(run[1] for run in runs)
        connection.execute(
            "INSERT INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (entry, hour, cause_key, runs[0][2].cause, runs[0][0], runs[-1][0], "\0".join(hosts), " ".join(jobs)),
        )
