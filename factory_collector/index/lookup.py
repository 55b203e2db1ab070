"""Reads glideins and their nodes from the index."""

import json
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from factory_collector.discover.file_names import job_number
from factory_collector.discover.tree import JobFiles, Part, factory_job
from factory_collector.index.database import Connection
from factory_collector.index.filters import Condition, Filters
from factory_collector.index.rows import load_outcomes, to_glidein, to_run
from factory_collector.model.glidein import HOUR, Glidein, NodeRun, State
from factory_collector.model.json_keys import LISTED, Document, job_document, to_document

_PLAIN_COLUMNS = "id directory_id generation node_count wasted_seconds worst_nodes worst_cause unreadable"
_SORT_KEY = ("time", "cluster", "entry", "job", "directory_id")
_NEWEST_FIRST = f"ORDER BY {', '.join(f'{column} DESC' for column in _SORT_KEY)}"


class ListedGlidein(NamedTuple):
    """A glidein as lists show it. Its nodes are left out until ``with_nodes`` adds them.

    ``directory`` holds its files. That is ``tree_directory``, unless they have been archived or pulled.
    ``origin`` is where it was first indexed, if it has moved since.
    ``generation`` counts the earlier glideins with its job id. If a later one has that id too, it is ``superseded``,
    and the ``foreign_parts`` of the files under the id are not its own. ``states`` counts the nodes by their state in
    a word.
    """

    glidein: Glidein
    time: int
    directory: Path
    tree_directory: Path
    id: int = 0
    directory_id: int = 0
    node_count: int = 0
    outcomes: dict[str, int] = {}  # noqa: RUF012
    states: dict[str, int] = {}  # noqa: RUF012
    findings: dict[str, int] = {}  # noqa: RUF012
    wasted_seconds: int | None = None
    worst_nodes: str | None = None
    worst_cause: str | None = None
    unreadable: int = 0
    had_logs: bool = False
    logs_removed: bool = False
    had_folder: bool = False
    generation: int = 0
    superseded: bool = False
    foreign_parts: int = 0
    origin: Path | None = None

    @property
    def name(self) -> str:
        """Its job id, or ``30.0~1`` for the first glidein with an id that a later one has too."""
        return f"{self.glidein.job}~{self.generation + 1}" if self.superseded else self.glidein.job

    @property
    def sort_key(self) -> tuple[int, int, str, str, int]:
        """Lists put the glidein with the higher key first."""
        return self.time, job_number(self.glidein.job)[0], self.glidein.entry, self.glidein.job, self.directory_id

    @property
    def why(self) -> str:
        """The reason of its worst nodes, or else their cause."""
        return self.glidein.reason.text if self.glidein.reason else self.worst_cause or ""

    def files(self) -> JobFiles:
        """Return its files as they are now."""
        return factory_job(self.directory, self.glidein.job).only(~self.foreign_parts)

    def document(self) -> Document:
        """Return it as ``ls --json`` prints it."""
        return job_document(self.glidein) | to_document(self, LISTED)


class SearchOrder(NamedTuple):
    """A glidein's place among those to search, of which the greatest comes first. Other glideins cannot change it."""

    time: int
    cluster: int
    entry: str
    job: str
    directory_id: int


class SearchableGlidein(NamedTuple):
    """A glidein whose logs were there when it was last indexed. ``nodes`` is None where all are meant.

    It is much cheaper to load than a ``ListedGlidein``, and a search may need a million.
    """

    directory: Path
    job: str
    node_count: int
    only_node: str | None
    nodes: frozenset[str] | None
    directory_id: int
    entry: str
    had_folder: bool
    time: int
    id: int
    foreign_parts: int = 0

    def files(self) -> JobFiles:
        """Return its files as they are now."""
        return factory_job(self.directory, self.job).only(~self.foreign_parts)

    def order(self) -> SearchOrder:
        return SearchOrder(self.time, job_number(self.job)[0], self.entry, self.job, self.directory_id)


def _listed(row: sqlite3.Row) -> ListedGlidein:
    outcomes, states = load_outcomes(row["outcomes"])
    return ListedGlidein(
        glidein=replace(to_glidein(row), indexed_site=row["site_name"]),
        time=row["time"],
        directory=Path(os.fsdecode(row["kept"] or row["path"])),
        tree_directory=Path(os.fsdecode(row["path"])),
        outcomes=outcomes,
        states=states,
        findings=json.loads(row["findings"]),
        had_folder=bool(row["parts"] & Part.FOLDER),
        had_logs=row["logs"] != "none",
        logs_removed=row["logs"] == "removed" and not row["kept"],
        origin=Path(os.fsdecode(row["origin"])) if row["origin"] else None,
        superseded=bool(row["superseded"]),
        foreign_parts=0 if row["kept"] else row["foreign_parts"],
        **{column: row[column] for column in _PLAIN_COLUMNS.split()},
    )


def select_glideins(connection: Connection, clauses: str, values: Sequence[object]) -> Iterator[ListedGlidein]:
    """Yield the glideins that the SQL after WHERE chooses."""
    query = """SELECT glideins.*, path, generation,
                      coalesce((SELECT site FROM sites WHERE sites.entry = glideins.entry), entry) AS site_name
               FROM glideins JOIN directories ON directories.id = directory_id"""
    return map(_listed, connection.execute(f"{query} WHERE {clauses}", values))


def find_clusters(connection: Connection, clusters: Collection[int]) -> list[ListedGlidein]:
    """Return the glideins of all entries whose job ids begin with these numbers."""
    among = "cluster IN (SELECT value FROM json_each(?)) ORDER BY entry, job"
    return list(select_glideins(connection, among, [json.dumps(sorted(clusters))]))


def glidein_of_run(connection: Connection, entry: str, job: str, started: int) -> ListedGlidein | None:
    """Return the glidein that a run in the hosts' history belongs to, if the index has it."""
    result = "SELECT id FROM trials WHERE entry = ?2 AND job = ?3 AND started = ?4"
    values = job_number(job)[0], entry, job, started
    return next(select_glideins(connection, f"cluster = ?1 AND trial_id = ({result})", values), None)


def list_glideins(
    connection: Connection, filters: Filters, limit: int | None = None, offset: int = 0
) -> Iterator[ListedGlidein]:
    """Yield glideins, newest first."""
    source, values = _from_where(filters)
    # The inner query needs only the index on time, however many glideins it has to pass over.
    chosen = f"SELECT id {source} {_NEWEST_FIRST} LIMIT ? OFFSET ?"
    return select_glideins(connection, f"glideins.id IN ({chosen}) {_NEWEST_FIRST}", [*values, limit or -1, offset])


def count_glideins(connection: Connection, filters: Filters, ahead_of: Sequence[object] = ()) -> int:
    """Count the glideins of ``list_glideins``, or only those that come before a ``sort_key``."""
    source, values = _from_where(filters)
    if ahead_of:
        source += f" AND ({', '.join(_SORT_KEY)}) > ({', '.join('?' * len(_SORT_KEY))})"
    count: int = connection.execute(f"SELECT count(*) {source}", [*values, *ahead_of]).fetchone()[0]
    return count


def _from_where(filters: Filters) -> Condition:
    condition, values = filters.for_glideins()
    # Those in trouble are few, and SQLite cannot know that. Those of a host are fewer still.
    index = "INDEXED BY glideins_in_trouble" if filters.implies_trouble and "host" not in filters else ""
    return f"FROM glideins {index} WHERE {condition}", values


def with_nodes(connection: Connection, listed: ListedGlidein) -> Glidein:
    """Return a listed glidein with its nodes' runs."""
    rows = connection.execute("SELECT * FROM runs WHERE glidein_id = ? ORDER BY position", (listed.id,))
    return replace(listed.glidein, nodes=tuple(map(to_run, rows)))


def select_runs(connection: Connection, glidein_id: int, condition: Condition) -> list[NodeRun]:
    """Return those of a glidein's runs that meet a condition."""
    query = f"SELECT * FROM runs WHERE glidein_id = ? AND {condition[0]} ORDER BY position"
    return [to_run(row) for row in connection.execute(query, [glidein_id, *condition[1]])]


def passes(connection: Connection, glidein_id: int, filters: Filters) -> bool:
    """Tell whether one glidein passes the filters."""
    condition, values = filters.for_glideins()
    query = f"SELECT count(*) FROM glideins WHERE id = ? AND {condition}"
    return bool(connection.execute(query, [glidein_id, *values]).fetchone()[0])


def latest_glidein(connection: Connection, entry: str) -> ListedGlidein | None:
    """Return an entry's newest glidein. One that waits or runs, and has no logs yet, counts only if all do."""
    has_news = f"(node_count OR state IS NULL OR state NOT IN ('{State.QUEUED}', '{State.RUNNING}'))"
    for condition in (has_news, "1"):
        clauses = f"entry = ? AND {condition} ORDER BY time DESC, cluster DESC, job DESC LIMIT 1"
        if found := list(select_glideins(connection, clauses, [entry])):
            return found[0]
    return None


def _passing_nodes(filters: Filters) -> Condition:
    on_runs, values = filters.for_runs()
    return f"(SELECT json_group_array(node) FROM runs WHERE glidein_id = glideins.id AND {on_runs})", values


def passing_nodes(connection: Connection, filters: Filters) -> dict[int, frozenset[str]]:
    """Return the id of each glidein that passes the filters, with its nodes that do."""
    (nodes, run_values), (condition, values) = _passing_nodes(filters), filters.for_glideins()
    rows = connection.execute(f"SELECT id, {nodes} FROM glideins WHERE {condition}", [*run_values, *values])
    return {id_: frozenset(json.loads(names)) for id_, names in rows}


def list_searchable(
    connection: Connection,
    filters: Filters,
    limit: int = -1,
    offset: int = 0,
    also: Condition | None = None,
    *,
    by_id: bool = False,
) -> list[SearchableGlidein]:
    """Return the glideins to search, newest first, for which the condition ``also`` holds.

    ``by_id`` says that this condition names their ids, so that the others need not be looked at.
    """
    condition, values = filters.for_glideins()
    if also:
        condition, values = f"{also[0]} AND {condition}", [*also[1], *values]
    nodes, run_values = _passing_nodes(filters)
    rows = connection.execute(
        f"""SELECT directory_id, kept, job, node_count, entry, parts, time, id, foreign_parts,
                   (SELECT node FROM runs WHERE glidein_id = glideins.id AND position = 0 AND node_count = 1),
                   {nodes if filters.on_nodes else "NULL"}
            FROM glideins {"NOT INDEXED" if by_id else "INDEXED BY glideins_to_search"}
            WHERE (logs = 'present' OR kept IS NOT NULL) AND {condition}
            {_NEWEST_FIRST}, directory_id DESC LIMIT ? OFFSET ?""",
        [*run_values, *values, limit, offset],
    ).fetchall()
    paths = {id_: Path(os.fsdecode(path)) for id_, path in connection.execute("SELECT id, path FROM directories")}
    return [
        SearchableGlidein(
            Path(os.fsdecode(kept)) if kept else paths[directory],
            job,
            count,
            only,
            None if chosen is None else frozenset(json.loads(chosen)),
            directory,
            entry,
            bool(parts & Part.FOLDER),
            time,
            id_,
            0 if kept else foreign_parts,
        )
        for directory, kept, job, count, entry, parts, time, id_, foreign_parts, only, chosen in rows
    ]


def from_on(start: SearchOrder) -> Condition:
    """Return the condition that a glidein to search does not come before ``start``."""
    return f"({', '.join(SearchOrder._fields)}) <= (?, ?, ?, ?, ?)", [*start]


def ids_so_far(connection: Connection) -> range:
    """Return a range that holds every glidein's id. Any later reading of one gets a higher id."""
    query = "SELECT (SELECT min(id) FROM glideins), (SELECT max(id) FROM glideins)"
    first, last = connection.execute(query).fetchone()
    return range(first or 1, (last or 0) + 1)


def among_or_new(ids: Collection[int], so_far: range) -> Condition:
    """Return the condition that a glidein has one of these ids, or one that was given out later."""
    return "(id >= ? OR id IN (SELECT value FROM json_each(?)))", [so_far.stop, json.dumps([*ids])]


def searchable_places(connection: Connection, filters: Filters, ids: range) -> dict[Path, list[tuple[int, str, int]]]:
    """Return the id, job and foreign parts of the glideins to search, by their directory. It is the cheapest list."""
    condition, values = filters.for_glideins()
    rows = connection.cursor()
    rows.row_factory = None
    rows.execute(
        f"""SELECT coalesce(kept, directory_id), id, job, CASE WHEN kept IS NULL THEN foreign_parts ELSE 0 END
            FROM glideins NOT INDEXED
            WHERE id >= ? AND id < ? AND (logs = 'present' OR kept IS NOT NULL) AND {condition}""",
        [ids.start, ids.stop, *values],
    )
    places = defaultdict(list)
    for row in rows:
        places[row[0]].append(row[1:])
    paths = dict(map(tuple, connection.execute("SELECT id, path FROM directories")))
    by_path: dict[Path, list[tuple[int, str, int]]] = {}
    for place, jobs in places.items():
        by_path.setdefault(Path(os.fsdecode(paths.get(place, place))), []).extend(jobs)
    return by_path


def archived_files(connection: Connection, files: JobFiles) -> JobFiles | None:
    """Return the files in the archive that has taken a job's folder, if one has."""
    of_folder = f"path = ? AND job = ? AND parts & ~foreign_parts & {Part.FOLDER} ORDER BY superseded, generation DESC"
    listed = next(select_glideins(connection, of_folder, (os.fsencode(files.directory), files.job)), None)
    return listed.files() if listed and listed.directory != listed.tree_directory else None


def healthy_neighbours(connection: Connection, entry: str, time: int, limit: int) -> list[ListedGlidein]:
    """Return the entry's glideins without trouble that ended closest to ``time``, and whose logs are there."""
    healthy = "logs = 'present' AND node_count > 0 AND worst_nodes IS NULL AND NOT instr(tags, ',interleaved,')"
    found: list[ListedGlidein] = []
    for side in ("time <= ? ORDER BY time DESC", "time > ? ORDER BY time"):
        found += select_glideins(connection, f"{healthy} AND entry = ? AND {side} LIMIT ?", (entry, time, limit))
    return sorted(found, key=lambda listed: abs(listed.time - time))[:limit]


def names_in_use(connection: Connection, column: str) -> list[str]:
    """Return the entries or frontends of the newest glideins."""
    assert column in ("entry", "frontend")
    newest = f"SELECT {column} FROM glideins ORDER BY time DESC LIMIT 50000"
    return [name for (name,) in connection.execute(f"SELECT DISTINCT {column} FROM ({newest}) ORDER BY 1") if name]


def last_indexed(connection: Connection) -> int | None:
    """Return when ``index`` last finished a tree."""
    moment: int | None = connection.execute("SELECT max(indexed_at) FROM trees").fetchone()[0]
    return moment


def is_stale(indexed_at: int | None) -> bool:
    """Tell whether ``last_indexed`` is so long ago that a reader should be warned."""
    return indexed_at is not None and time.time() - indexed_at > HOUR


def time_span(connection: Connection) -> tuple[int, int] | None:
    """Return the times of the oldest glidein and of the newest."""
    first, last = connection.execute(
        "SELECT (SELECT min(time) FROM glideins), (SELECT max(time) FROM glideins)"
    ).fetchone()
    return None if first is None else (first, last)


def jobs_starting_with(connection: Connection, prefix: str, limit: int) -> list[str]:
    """Return the newest job ids that begin with ``prefix``, which may have ``ENTRY/`` in front."""
    entry, slash, job = prefix.rpartition("/")
    query = "SELECT job FROM glideins WHERE (? OR entry = ?) AND substr(job, 1, ?) = ? ORDER BY time DESC LIMIT ?"
    return [entry + slash + found for (found,) in connection.execute(query, (not slash, entry, len(job), job, limit))]
