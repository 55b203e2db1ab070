"""The SQL of which entries make a site, and so share their hosts.

``sites`` has each entry's site: the one that an operator has declared, or else the GLIDEIN_Site that ``logged_sites``
has from the entry's latest glidein. An entry with neither is a site of its own. Write within a transaction, and end it
with ``update.update_verdicts``.
"""

import itertools

from factory_collector.index.database import Connection
from factory_collector.model.glidein import HOUR

# A query that uses this gives the site as its second value.
ENTRIES_OF_SITE = """SELECT entry FROM sites WHERE site = ?2
                     UNION ALL SELECT ?2 WHERE NOT EXISTS (SELECT 1 FROM sites WHERE entry = ?2)"""
# What scripts print for a GLIDEIN_Site that is not set.
_NO_NAMES = {"", "unknown", "undefined", "none", "null"}


def sites_of_entries(connection: Connection) -> dict[str, str]:
    """Return the site of each entry that is not simply one of its own."""
    return dict(connection.execute("SELECT entry, site FROM sites WHERE site != entry ORDER BY entry"))


def declared_sites(connection: Connection) -> dict[str, str]:
    """Return the site of each entry that an operator has given one."""
    return dict(connection.execute("SELECT entry, site FROM sites WHERE is_declared ORDER BY entry"))


def logged_sites(connection: Connection) -> list[tuple[str, str, int]]:
    """Return each entry whose logs have given a GLIDEIN_Site, the latest such name, and when its glidein started."""
    return [(entry, site, time) for entry, site, time in connection.execute("SELECT * FROM logged_sites ORDER BY 1")]


def entries_by_site(connection: Connection) -> dict[str, list[str]]:
    """Return the entries of every site."""
    # The recursion leaps from one entry to the next, where DISTINCT would read every glidein.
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


def save_logged_site(connection: Connection, entry: str, site: str | None, time: int) -> bool:
    """Note the GLIDEIN_Site of a glidein that started at ``time``, unless a later one gave any. Tell whether it was."""
    if not site or site.strip().lower() in _NO_NAMES:
        return False
    statement = """INSERT INTO logged_sites VALUES (?1, ?2, ?3)
                   ON CONFLICT (entry) DO UPDATE SET site = ?2, time = ?3 WHERE (?3, ?2) > (time, site)"""
    return bool(connection.execute(statement, (entry, site.strip(), time)).rowcount)


def follow_logged_sites(connection: Connection) -> None:
    """Move each entry that was not declared to the site that its logs give."""
    moved = connection.execute(
        """SELECT entry, logged_sites.site FROM logged_sites LEFT JOIN sites USING (entry)
           WHERE sites.site IS NULL OR (NOT is_declared AND sites.site != logged_sites.site)"""
    )
    for entry, site in moved.fetchall():
        _move_entry(connection, entry, site, is_declared=False)


def declare_site(connection: Connection, entry: str, site: str | None) -> None:
    """Make an entry part of a site, whatever its logs say. With None, they decide again."""
    _move_entry(connection, entry, site, is_declared=True)


def forget_unused_sites(connection: Connection) -> None:
    """Forget what the logs said of the entries of which nothing is left."""
    unused = " AND ".join(
        f"NOT EXISTS (SELECT 1 FROM {table} WHERE entry = logged_sites.entry)"
        for table in ("glideins", "trials", "host_notes")
    )
    for (entry,) in connection.execute(f"SELECT entry FROM logged_sites WHERE {unused}").fetchall():
        connection.execute("DELETE FROM logged_sites WHERE entry = ?", (entry,))
        if entry not in declared_sites(connection):
            _move_entry(connection, entry, None, is_declared=False)


def _move_entry(connection: Connection, entry: str, site: str | None, *, is_declared: bool) -> None:
    """Take an entry to a site, with its past runs and its notes."""
    before = connection.execute("SELECT coalesce(max(site), ?1) FROM sites WHERE entry = ?1", (entry,)).fetchone()[0]
    connection.execute("DELETE FROM sites WHERE entry = ?", (entry,))
    if site is not None:
        connection.execute("INSERT INTO sites VALUES (?, ?, ?)", (entry, site, is_declared))
    # The entry's hosts are judged again, and so are all those of the site that it leaves.
    connection.execute(
        f"""INSERT OR IGNORE INTO stale_hosts
            SELECT at_entry, host FROM sightings WHERE at_entry = ?1
            UNION SELECT entry, host FROM host_notes WHERE entry = ?1
            UNION SELECT its.entry, host FROM standings, ({ENTRIES_OF_SITE}) its WHERE site = ?2""",
        (entry, before),
    )
    connection.executemany(
        f"""INSERT OR IGNORE INTO stale_outages
            SELECT ?2, cut_off - cut_off % {HOUR} FROM sightings WHERE at_entry = ?1 AND cut_off IS NOT NULL""",
        [(entry, before), (entry, site or entry)],
    )
    connection.execute(
        "INSERT OR IGNORE INTO once_bad SELECT ?, host FROM once_bad WHERE site = ?", (site or entry, before)
    )
    connection.execute("DELETE FROM standings WHERE site = ?", (before,))


def hosts_by_entry(connection: Connection, entries: list[str]) -> dict[str, set[str]]:
    """Return the hosts on which each of these entries has run, or that have a note under it."""
    query = "SELECT host FROM sightings WHERE at_entry = ?1 UNION SELECT host FROM host_notes WHERE entry = ?1"
    return {entry: {host for (host,) in connection.execute(query, (entry,))} for entry in entries}
