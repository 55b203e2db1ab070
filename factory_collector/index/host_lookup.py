"""Reads the host history and the verdicts on it."""

import itertools
import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

from factory_collector.diagnose.blame import Sighting, Trial
from factory_collector.diagnose.model import HOUR
from factory_collector.diagnose.standing import HostRun, Note, Standing, in_order
from factory_collector.index.database import Connection

SIGHTING_COLUMNS = ", ".join(Sighting._fields)
_NOTE_COLUMNS = ", ".join(Note._fields)
_NOTEWORTHY = "(state != 'good' OR marked_until) AND (since >= ? OR marked_until)"
_ENTRIES_OF_SITE = (
    "SELECT entry FROM sites WHERE site = ?2 UNION ALL SELECT ?2 WHERE ?2 NOT IN (SELECT entry FROM sites)"
)


class IncidentPiece(NamedTuple):
    """The hosts of one entry that failed together, with one cause and within one hour."""

    site: str
    entry: str
    cause_key: str
    cause: str
    first: int
    last: int
    hosts: list[str]
    jobs: list[str]


def host_events(connection: Connection, site: str, host: str) -> list[HostRun | Note]:
    runs = connection.execute(
        f"""SELECT started, entry, job, {SIGHTING_COLUMNS} FROM sightings CROSS JOIN trials ON id = trial_id
            WHERE host = ?1 AND at_entry IN ({_ENTRIES_OF_SITE}) ORDER BY started, entry, length(job), job""",
        (host, site),
    )
    notes = connection.execute(
        f"SELECT {_NOTE_COLUMNS} FROM host_notes WHERE host = ?1 AND entry IN ({_ENTRIES_OF_SITE}) ORDER BY time, id",
        (host, site),
    )
    return in_order(
        (HostRun(row[0], row[1], row[2], Sighting(*row[3:])) for row in runs), (Note(*row) for row in notes)
    )


def standings(
    connection: Connection,
    sites: Collection[str] = (),
    hosts: Collection[str] = (),
    *,
    noteworthy_since: int | None = None,
    offset: int = 0,
    limit: int = -1,
) -> Iterator[tuple[str, str, Standing]]:
    """Yield site, host and standing. ``noteworthy_since`` leaves out those that are surely good by now."""
    conditions, values = _among(sites, hosts)
    source = "standings"
    if noteworthy_since is not None:
        source += " INDEXED BY standings_in_doubt"
        conditions += f" AND {_NOTEWORTHY}"
        values.append(noteworthy_since)
    cursor = connection.cursor()
    cursor.row_factory = None
    query = f"SELECT * FROM {source} WHERE {conditions} ORDER BY site, host LIMIT ? OFFSET ?"
    return ((row[0], row[1], Standing._make(row[2:])) for row in cursor.execute(query, [*values, limit, offset]))


def surely_good_as_json(connection: Connection, sites: Collection[str], noteworthy_since: int) -> Iterator[str]:
    """Yield the documents of the other hosts. SQLite writes them four times as fast, and they can be 100,000."""
    conditions, values = _among(sites, ())
    times = ", ".join(
        f"'{key}', strftime('%Y-%m-%dT%H:%M:%SZ', {key}, 'unixepoch')"
        for key in ("first_seen", "last_seen", "first_failure", "last_failure")
    )
    query = f"""SELECT json_object(
                    'site', site, 'host', host, 'name', name, 'state', 'good', 'marked', json('false'),
                    'expired', json(iif(state = 'bad', 'true', 'false')), 'expires', NULL, 'runs', runs,
                    'failures', failures, 'kinds', json(kinds), 'cause', cause, {times},
                    'glideins', json(glideins), 'note', note
                ) FROM standings WHERE {conditions} AND NOT ({_NOTEWORTHY}) ORDER BY site, host"""
    return (text for (text,) in connection.execute(query, [*values, noteworthy_since]))


def _among(sites: Collection[str], hosts: Collection[str]) -> tuple[str, list[object]]:
    chosen = {column: names for column, names in (("site", sites), ("host", hosts)) if names}
    conditions = " AND ".join(f"{column} IN (SELECT value FROM json_each(?))" for column in chosen)
    return conditions or "1", [json.dumps(sorted(names)) for names in chosen.values()]


def count_hosts(connection: Connection, sites: Collection[str] = (), hosts: Collection[str] = ()) -> dict[str, int]:
    """Return the number of hosts at each site."""
    conditions, values = _among(sites, hosts)
    return dict(connection.execute(f"SELECT site, count(*) FROM standings WHERE {conditions} GROUP BY site", values))


def declared_sites(connection: Connection) -> dict[str, str]:
    """Return the site of each entry that has been given one."""
    return dict(connection.execute("SELECT entry, site FROM sites ORDER BY entry"))


def entries_by_site(connection: Connection) -> dict[str, list[str]]:
    # Leaps from one entry to the next, where DISTINCT would read every trial.
    rows = connection.execute(
        """WITH RECURSIVE tried (entry) AS (
               SELECT min(entry) FROM trials
               UNION SELECT (SELECT min(entry) FROM trials WHERE entry > tried.entry) FROM tried WHERE entry NOT NULL
           )
           SELECT coalesce(site, entry), entry
           FROM (SELECT entry FROM tried UNION SELECT entry FROM host_notes UNION SELECT entry FROM sites)
           LEFT JOIN sites USING (entry) WHERE entry NOT NULL ORDER BY 1, 2"""
    )
    return {site: [row[1] for row in its] for site, its in itertools.groupby(rows, lambda row: row[0])}


def incident_pieces(connection: Connection, since: int) -> list[IncidentPiece]:
    rows = connection.execute(
        """SELECT coalesce(site, entry), entry, cause_key, cause, first, last, hosts, jobs
           FROM incidents LEFT JOIN sites USING (entry) WHERE hour > ? AND last >= ?
           ORDER BY first, entry, cause_key""",
        (since - HOUR, since),
    )
    return [IncidentPiece._make((*row[:6], row[6].split("\0"), row[7].split())) for row in rows]


def all_notes(connection: Connection) -> Iterator[Note]:
    return (Note(*row) for row in connection.execute(f"SELECT {_NOTE_COLUMNS} FROM host_notes ORDER BY id"))


def all_trials(connection: Connection) -> Iterator[Trial]:
    rows = connection.execute(
        f"""SELECT entry, job, started, alone, {SIGHTING_COLUMNS} FROM trials CROSS JOIN sightings ON trial_id = id
            ORDER BY entry, started, job, host"""
    )
    for (entry, job, started, alone), its in itertools.groupby(rows, lambda row: row[:4]):
        yield Trial(entry, job, started, bool(alone), tuple(Sighting(*row[4:]) for row in its))
