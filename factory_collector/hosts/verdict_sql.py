"""The SQL of what the rules make of the history: verdicts, which are the rows of ``standings``, and incidents."""

import json
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from msgspec import Struct, field

from factory_collector.hosts.incidents import IncidentPiece
from factory_collector.hosts.results import GlideinResult, HostResult
from factory_collector.hosts.verdict import EXPIRY_DAYS, HostState, Verdict, state_at
from factory_collector.index.database import Connection
from factory_collector.model.glidein import DAY, HOUR
from factory_collector.model.json_keys import compact_json

IN_DOUBT = (HostState.BAD, HostState.SUSPECT, HostState.RECOVERED)
_LONGEST_RUN = 30 * DAY
_STATES = list(HostState)
_COLUMNS = """site, host, name, scheduler_name, state, since, marked_until, runs, failures, cause,
              first_seen, last_seen, first_failure, last_failure, note, kinds, glideins"""
_SAVE_VERDICT = f"INSERT OR REPLACE INTO standings ({_COLUMNS}) VALUES (?, ?{', ?' * len(Verdict._fields)})"
_HOSTS_OF_ENTRIES = """SELECT coalesce(sites.site, its.entry), host
    FROM (SELECT at_entry AS entry, host FROM sightings UNION ALL SELECT entry, host FROM host_notes) AS its
    LEFT JOIN sites USING (entry) WHERE its.entry IN (SELECT value FROM json_each(?))"""
# The condition of the index standings_in_doubt. Any other host is good at all times.
_MAY_BE_IN_DOUBT = "(state != 'good' OR marked_until)"
# A state's place in _STATES. _from_where defines rank_now.
_RANK = f"""CASE WHEN {_MAY_BE_IN_DOUBT} THEN rank_now(state, since, marked_until)
            ELSE {_STATES.index(HostState.GOOD)} END"""
# A host that has recovered needs no more attention than a good one, so they are listed together.
_RANK_OF_WORKING = _STATES.index(HostState.RECOVERED)
_SORT_KEY = f"min({_RANK}, {_RANK_OF_WORKING}), site, host"


class HostFilter(Struct, frozen=True):
    """Which hosts are meant, and when. A collection that is empty lets all through.

    ``entries`` lets through only the hosts that these have run on, or that have a note under them.
    """

    sites: Collection[str] = ()
    hosts: Collection[str] = ()
    states: Collection[str] = ()
    expiry_days: int = EXPIRY_DAYS
    now: int = field(default_factory=lambda: int(time.time()))
    entries: Collection[str] = ()

    def state_of(self, state: str, since: int, marked_until: int) -> tuple[HostState, int | None]:
        """Return what a verdict's state has become by now, and when it will change next."""
        return state_at(self.now, self.expiry_days * DAY, state, since, marked_until)


def _from_where(connection: Connection, wanted: HostFilter) -> tuple[str, list[str]]:
    """Return a filter's SQL and values. It lends SQLite the rule of expiry, so that a page need not load every host."""
    connection.create_function("rank_now", 3, lambda *verdict: _STATES.index(wanted.state_of(*verdict)[0]))
    ranks = [_STATES.index(HostState(state)) for state in wanted.states]
    lists = {column: its for column, its in (("site", wanted.sites), ("host", wanted.hosts), (_RANK, ranks)) if its}
    conditions = "".join(f" AND {column} IN (SELECT value FROM json_each(?))" for column in lists)
    only_in_doubt = wanted.states and HostState.GOOD not in wanted.states
    source = f"INDEXED BY standings_in_doubt WHERE {_MAY_BE_IN_DOUBT}" if only_in_doubt else "WHERE 1"
    values = [json.dumps(sorted(its)) for its in lists.values()]
    if wanted.entries:
        conditions += f" AND (site, host) IN ({_HOSTS_OF_ENTRIES})"
        values.append(json.dumps(sorted(wanted.entries)))
    return f"FROM standings {source}{conditions}", values


def read_verdicts(connection: Connection, wanted: HostFilter, skip: int, most: int) -> list[tuple[str, str, Verdict]]:
    """Return site, host and verdict, the worst first. A ``most`` of -1 is no limit."""
    source, values = _from_where(connection, wanted)
    query = f"SELECT {_COLUMNS} {source} ORDER BY {_SORT_KEY} LIMIT ? OFFSET ?"
    return [
        (site, host, Verdict._make((*plain, json.loads(kinds), json.loads(glideins))))
        for site, host, *plain, kinds, glideins in connection.execute(query, [*values, most, skip]).fetchall()
    ]


def sort_key(state: HostState, site: str, host: str) -> tuple[int, str, str]:
    """Return what ``read_verdicts`` sorts a host by."""
    return min(_STATES.index(state), _RANK_OF_WORKING), site, host


def count_ahead_of(connection: Connection, wanted: HostFilter, key: Sequence[object]) -> int:
    """Count the hosts that come before a ``sort_key``."""
    source, values = _from_where(connection, wanted)
    query = f"SELECT count(*) {source} AND ({_SORT_KEY}) < (?, ?, ?)"
    count: int = connection.execute(query, [*values, *key]).fetchone()[0]
    return count


def count_states(connection: Connection, wanted: HostFilter) -> dict[str, Counter[str]]:
    """Count the hosts by state, at each site that has any."""
    source, values = _from_where(connection, wanted)
    # One digit per host. Grouping by the rank too would make SQLite sort them all.
    rows = connection.execute(f"SELECT site, group_concat({_RANK}, '') {source} GROUP BY site", values)
    return {site: Counter({HostState.GOOD: 0} | _count_ranks(ranks)) for site, ranks in rows}


def _count_ranks(digits: str) -> dict[HostState, int]:
    return {state: number for rank, state in enumerate(_STATES) if (number := digits.count(str(rank)))}


def save_verdict(connection: Connection, site: str, host: str, verdict: Verdict | None, was_bad: bool) -> None:
    """Store a host's verdict, or with None forget the host. That it was bad is never forgotten."""
    if verdict:
        row = (site, host, *verdict[:-2], compact_json(verdict.kinds), compact_json(verdict.glideins))
        connection.execute(_SAVE_VERDICT, row)
    else:
        connection.execute("DELETE FROM standings WHERE site = ? AND host = ?", (site, host))
    if was_bad:
        connection.execute("INSERT OR IGNORE INTO once_bad VALUES (?, ?)", (site, host))


def once_bad(connection: Connection, site: str) -> set[str]:
    """Return the hosts of a site that have ever been bad, and so may stand in an entry's --exclude."""
    return {host for (host,) in connection.execute("SELECT host FROM once_bad WHERE site = ?", (site,))}


def save_incident_pieces(
    connection: Connection, span: tuple[str, int, int], failures: list[tuple[GlideinResult, HostResult]]
) -> None:
    """Replace the pieces of one entry's glideins that started in a span, given their failures in incidents.

    A failure is dated by when its run broke off, or else by its start.
    """
    connection.execute("DELETE FROM incidents WHERE entry = ? AND hour >= ? AND hour < ?", span)
    pieces: dict[tuple[int, int, str], list[tuple[int, str, HostResult]]] = {}
    for glidein, failure in failures:
        moment = failure.cut_off or glidein.started
        key = glidein.started - glidein.started % HOUR, moment // HOUR, failure.cause_key
        pieces.setdefault(key, []).append((moment, glidein.job, failure))
    for (hour, _, cause_key), its in pieces.items():
        moments, jobs, results = zip(*its, strict=True)
        hosts = "\0".join(dict.fromkeys(failure.host for failure in results))
        row = (
            span[0],
            hour,
            cause_key,
            results[0].cause,
            min(moments),
            max(moments),
            hosts,
            " ".join(dict.fromkeys(jobs)),
        )
        connection.execute("INSERT INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def read_incident_pieces(connection: Connection, since: int) -> Iterator[IncidentPiece]:
    """Return the pieces that ended at or after a time, the oldest first."""
    rows = connection.execute(
        """SELECT coalesce(site, entry), entry, cause_key, cause, first, last, hosts, jobs
           FROM incidents LEFT JOIN sites USING (entry) WHERE hour > ? AND last >= ?
           ORDER BY first, entry, cause_key, hour""",
        (since - _LONGEST_RUN, since),
    )
    return (IncidentPiece._make((*row[:6], row[6].split("\0"), row[7].split())) for row in rows)


def adopt_rules(connection: Connection, version: int) -> bool:
    """Note which rules judge the hosts from now on, and tell whether others did so far."""
    return bool(connection.execute("UPDATE judged_by SET rules = ?1 WHERE rules != ?1", (version,)).rowcount)


def take_stale_hours(connection: Connection, table: Literal["stale_hours", "stale_outages"]) -> dict[str, list[int]]:
    """Return the hours of each entry in which starts have changed, or of each site for cut-offs, and forget them."""
    hours: dict[str, list[int]] = {}
    for place, hour in connection.execute(f"SELECT * FROM {table} ORDER BY 1, 2"):
        hours.setdefault(place, []).append(hour)
    connection.execute(f"DELETE FROM {table}")
    return hours


def take_stale_hosts(connection: Connection) -> Iterator[tuple[str, str]]:
    """Yield each site and host whose history has changed, and forget them after the last."""
    query = "SELECT DISTINCT coalesce(site, entry), host FROM stale_hosts LEFT JOIN sites USING (entry) ORDER BY 1, 2"
    yield from connection.execute(query)
    connection.execute("DELETE FROM stale_hosts")
