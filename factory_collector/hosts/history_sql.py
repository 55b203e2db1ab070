"""The SQL of the hosts' history: glideins' results and operators' notes.

A ``GlideinResult`` is a row of ``trials``, and a ``HostResult`` one of ``sightings``. Each change notes the hosts and
hours that it makes stale. So write within a transaction, and end it with ``update.update_verdicts``.
"""

import itertools
from collections.abc import Iterator

from factory_collector.hosts.outages import CutOff
from factory_collector.hosts.results import GlideinResult, HostResult
from factory_collector.hosts.sites_sql import ENTRIES_OF_SITE
from factory_collector.hosts.verdict import HostRun, Note
from factory_collector.index.database import Connection
from factory_collector.model.glidein import HOUR

_GLIDEIN_COLUMNS = "entry, job, started, ended, frontend, judged"
_HOST_COLUMNS = "host, name, scheduler_name, result, cause, cause_key, others, others_failed, event, cut_off, in_outage"
_NOTE_COLUMNS = "entry, host, time, kind, text, author, until"
_IN_SPAN = "entry = ? AND started >= ? AND started < ?"


def find_result(connection: Connection, glidein: GlideinResult) -> int | None:
    """Return the id under which the same glidein is stored, if it is."""
    query = "SELECT max(id) FROM trials WHERE entry = ? AND started = ? AND job = ?"
    found: int | None = connection.execute(query, (glidein.entry, glidein.started, glidein.job)).fetchone()[0]
    return found


def save_result(connection: Connection, glidein: GlideinResult) -> int | None:
    """Store a glidein's result in place of any from an import or a copy of its tree, and return its id."""
    delete_result(connection, find_result(connection, glidein))
    if not glidein.hosts:
        return None
    result_id = connection.execute(
        f"INSERT INTO trials ({_GLIDEIN_COLUMNS}, failures) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (*glidein[:-1], len(glidein.failures)),
    ).lastrowid
    connection.executemany(
        f"INSERT INTO sightings (trial_id, at_entry, {_HOST_COLUMNS}) VALUES (?, ?{', ?' * len(HostResult._fields)})",
        ((result_id, glidein.entry, *host) for host in glidein.hosts),
    )
    _mark_stale(connection, "id = ?", result_id)
    return result_id


def delete_result(connection: Connection, result_id: int | None) -> None:
    if result_id is not None:
        _mark_stale(connection, "id = ?", result_id)
        connection.execute("DELETE FROM trials WHERE id = ?", (result_id,))


def mark_all_stale(connection: Connection) -> None:
    _mark_stale(connection, "1")
    connection.execute("INSERT OR IGNORE INTO stale_hosts SELECT entry, host FROM host_notes")


def _mark_stale(connection: Connection, condition: str, *values: object) -> None:
    for statement in (
        f"stale_hours SELECT entry, started - started % {HOUR} FROM trials",
        "stale_hosts SELECT entry, host FROM trials JOIN sightings ON trial_id = id",
        f"""stale_outages SELECT coalesce(site, entry), cut_off - cut_off % {HOUR}
            FROM trials JOIN sightings ON trial_id = id AND failures AND cut_off LEFT JOIN sites USING (entry)""",
    ):
        connection.execute(f"INSERT OR IGNORE INTO {statement} WHERE {condition}", values)


def _mark_host_stale(connection: Connection, entry: str, host: str) -> None:
    connection.execute("INSERT OR IGNORE INTO stale_hosts VALUES (?, ?)", (entry, host))


def save_comparison(connection: Connection, result_id: int, entry: str, failure: HostResult) -> None:
    """Store how a failure compares with its neighbours."""
    connection.execute(
        "UPDATE sightings SET others = ?, others_failed = ?, event = ? WHERE trial_id = ? AND host = ?",
        (failure.others, failure.others_failed, failure.incident_id, result_id, failure.host),
    )
    _mark_host_stale(connection, entry, failure.host)


def read_cut_offs(connection: Connection, site: str, first: int, end: int) -> list[CutOff]:
    """Return the runs at a site that broke off in a span, in order of time."""
    rows = connection.execute(
        f"""SELECT cut_off, host, id, started, in_outage
            FROM sightings INDEXED BY sightings_cut_off CROSS JOIN trials ON id = trial_id
            WHERE at_entry IN ({ENTRIES_OF_SITE}) AND cut_off >= ?1 AND cut_off < ?3
            ORDER BY cut_off, host, entry, started, job""",
        (first, site, end),
    )
    return list(map(CutOff._make, rows))


def save_in_outage(connection: Connection, changed: list[CutOff]) -> None:
    """Store whether these runs were part of an outage."""
    rows = ((each.in_outage, each.result_id, each.host) for each in changed)
    connection.executemany("UPDATE sightings SET in_outage = ? WHERE trial_id = ? AND host = ?", rows)
    connection.executemany(
        f"INSERT OR IGNORE INTO stale_hours SELECT entry, started - started % {HOUR} FROM trials WHERE id = ?",
        {(each.result_id,) for each in changed},
    )


def fewest_judged(connection: Connection, entry: str, first: int, end: int) -> int | None:
    """Return the least ``judged`` of the glideins with a failure that started in a span, if there are any."""
    query = f"SELECT min(judged) FROM trials WHERE {_IN_SPAN} AND failures"
    fewest: int | None = connection.execute(query, (entry, first, end)).fetchone()[0]
    return fewest


def read_results(
    connection: Connection, span: tuple[str, int, int] | None = None, *, failed_hosts_only: bool = False
) -> Iterator[tuple[int, GlideinResult]]:
    """Yield all results with their ids, by entry and start, or those of one entry between two times."""
    wanted = "CASE WHEN failures THEN id END AND cause IS NOT NULL" if failed_hosts_only else "id"
    rows = connection.execute(
        f"""SELECT id, {_GLIDEIN_COLUMNS}, {_HOST_COLUMNS} FROM trials LEFT JOIN sightings ON trial_id = {wanted}
            WHERE {_IN_SPAN if span else 1} ORDER BY entry, started, job, host""",
        span or (),
    )
    width = len(GlideinResult._fields)
    for (result_id, *own), its in itertools.groupby(rows, lambda row: row[:width]):
        hosts = tuple(HostResult(*row[width:]) for row in its if row[width] is not None)
        yield result_id, GlideinResult._make((*own, hosts))


def host_events(connection: Connection, site: str, host: str) -> list[HostRun | Note]:
    """Return a host's runs and notes in order of time. A note comes after the runs that started in its second."""
    runs = connection.execute(
        f"""SELECT started, entry, job, (judged = 1) * ended, {_HOST_COLUMNS}
            FROM sightings CROSS JOIN trials ON id = trial_id
            WHERE host = ?1 AND at_entry IN ({ENTRIES_OF_SITE}) ORDER BY started, entry, length(job), job""",
        (host, site),
    )
    events = [HostRun(row[0], row[1], row[2], row[3], HostResult(*row[4:])) for row in runs]
    # Few hosts have a note, and this is the faster question.
    if not connection.execute("SELECT 1 FROM host_notes WHERE host = ?", (host,)).fetchall():
        return [*events]
    notes = _notes(connection, f"host = ?1 AND entry IN ({ENTRIES_OF_SITE})", host, site)
    return sorted([*events, *notes.values()], key=lambda event: event.time)


def spellings_of(connection: Connection, site: str, host: str) -> set[str]:
    """Return every name under which a host has been part of a glidein."""
    query = f"SELECT DISTINCT name FROM sightings WHERE host = ?1 AND at_entry IN ({ENTRIES_OF_SITE})"
    return {name for (name,) in connection.execute(query, (host, site))}


def all_notes(connection: Connection) -> list[Note]:
    return list(_notes(connection, "1").values())


def _notes(connection: Connection, condition: str, *values: object) -> dict[int, Note]:
    rows = connection.execute(f"SELECT id, {_NOTE_COLUMNS} FROM host_notes WHERE {condition} ORDER BY id", values)
    return {row[0]: Note(*row[1:]) for row in rows}


def has_note(connection: Connection, note: Note) -> bool:
    return note in _notes(connection, "host = ?", note.host).values()


def save_note(connection: Connection, note: Note) -> None:
    connection.execute(f"INSERT INTO host_notes ({_NOTE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", note)
    _mark_host_stale(connection, note.entry, note.host)


def delete_last_note(connection: Connection, site: str, host: str) -> Note | None:
    """Take back the note that was written last, whatever its date, and return it."""
    if not (notes := _notes(connection, f"host = ?1 AND entry IN ({ENTRIES_OF_SITE})", host, site)):
        return None
    note_id, note = notes.popitem()
    connection.execute("DELETE FROM host_notes WHERE id = ?", (note_id,))
    _mark_host_stale(connection, note.entry, host)
    return note


def results_before(connection: Connection, time: int) -> list[int]:
    """Return the ids of the results of glideins that started before ``time``, the oldest first."""
    return [id_ for (id_,) in connection.execute("SELECT id FROM trials WHERE started < ? ORDER BY started", (time,))]
