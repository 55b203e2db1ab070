"""What indexing reads back and writes. Call the functions that write within a transaction."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from factory_collector.discover.file_names import job_number
from factory_collector.discover.folder import PartState, PartStates
from factory_collector.discover.tree import JobFiles, Part
from factory_collector.index.database import Connection
from factory_collector.index.rows import Row, Rows, insert_rows
from factory_collector.model.glidein import Finding, Rule
from factory_collector.model.json_keys import PART_STATE, RULE, compact_json, from_list, to_list

_KNOWN = """SELECT job, glideins.id, time, fingerprint, unreadable, parts, logs, history, kept, archive, generation,
                   superseded, foreign_parts, part_states, read_at, node_count, entry, origin, {span}
            FROM directories CROSS JOIN glideins {index} ON directories.id = directory_id WHERE path = ?"""
_WITH_LOGS = _KNOWN.format(span="NULL, NULL", index="INDEXED BY glideins_with_logs") + " AND logs = 'present'"
_OF_JOB = (
    _KNOWN.format(span="json_extract(details, '$.started'), json_extract(details, '$.ended')", index="")
    + " AND job = ? ORDER BY superseded DESC, generation"
)


class KnownGlidein(NamedTuple):
    """What the index remembers of a glidein's files. ``nodes`` is empty until ``with_node_names`` fills it."""

    id: int
    time: int
    fingerprint: str
    unreadable: int
    parts: int
    logs: str
    history: str | None
    kept: bytes | None
    archive: bytes | None
    generation: int
    superseded: bool
    foreign_parts: int
    part_states: str | None
    read_at: int
    node_count: int
    entry: str
    origin: bytes | None
    started: int | None
    ended: int | None
    nodes: frozenset[str] = frozenset()

    def has_read(self, files: JobFiles, states: PartStates) -> bool:
        """Tell whether all these files were read as this glidein's, and have not changed since."""
        if files.parts & ~self.parts:
            return False
        present = {part: state for part, state in states.items() if part & files.parts}
        if self.part_states is None:
            return all(state.changed_ns // 10**9 <= self.read_at for state in present.values())
        return present.items() <= _load_states(self.part_states).items()

    def has_sizes(self, states: PartStates) -> bool:
        """Tell whether its files had these very sizes when they were read."""
        if self.part_states is None:
            return not self.node_count and self.parts == sum(states)
        read = _load_states(self.part_states)
        return read.keys() == states.keys() and all(read[part].size == states[part].size for part in read)

    @property
    def folder_size(self) -> int | None:
        """The bytes that its folder had, which version 1 of the index did not note."""
        if self.part_states is None:
            return None
        state = _load_states(self.part_states).get(Part.FOLDER)
        return state.size if state else 0

    @property
    def had_stdout(self) -> bool:
        return bool(self.parts & Part.STDOUT)

    @property
    def had_folder(self) -> bool:
        return bool(self.parts & Part.FOLDER)

    @property
    def has_folder(self) -> bool:
        """The folder in the tree, if there is one, holds its logs and not just another glidein's."""
        return self.had_folder and not self.foreign_parts & Part.FOLDER


class EventLogProgress(NamedTuple):
    """By name, the state of each event log of a directory, and the bookmark of each that has just been read."""

    states: dict[str, str]
    bookmarks: dict[str, str]


def dump_states(states: PartStates) -> str:
    """Return the value for the column ``part_states``."""
    return compact_json({part: to_list(state, PART_STATE) for part, state in states.items()})


def _load_states(stored: str) -> PartStates:
    return {int(part): PartState(**from_list(state, PART_STATE)) for part, state in json.loads(stored).items()}


def find_directory(connection: Connection, directory: Path, generation: int = 0) -> int | None:
    """Return a directory's id, if it has one."""
    query = "SELECT id FROM directories WHERE path = ? AND generation = ?"
    row = connection.execute(query, (os.fsencode(directory), generation)).fetchone()
    return row[0] if row else None


def add_directory(connection: Connection, directory: Path, generation: int = 0) -> int | None:
    """Return a directory's id, which it gets if it has none."""
    statement = "INSERT INTO directories (path, generation) VALUES (?, ?)"
    known = find_directory(connection, directory, generation)
    return known or connection.execute(statement, (os.fsencode(directory), generation)).lastrowid


def glideins_with_logs(connection: Connection, directory: Path) -> list[tuple[str, KnownGlidein]]:
    """Return each with its job id and without its times. Only these are looked at on every run."""
    return [(job, KnownGlidein(*rest)) for job, *rest in connection.execute(_WITH_LOGS, (os.fsencode(directory),))]


def known_glideins(connection: Connection, directory: Path, job: str) -> list[KnownGlidein]:
    """Return the glideins that have had a job id in a directory, the latest last."""
    return [KnownGlidein(*row[1:]) for row in connection.execute(_OF_JOB, (os.fsencode(directory), job))]


def jobs_among(connection: Connection, directory: Path, jobs: Iterable[str]) -> set[str]:
    """Return those of the job ids that some glidein has had in a directory."""
    query = """SELECT job FROM directories CROSS JOIN glideins ON directories.id = directory_id
               WHERE path = ? AND job IN (SELECT value FROM json_each(?))"""
    return {job for (job,) in connection.execute(query, (os.fsencode(directory), json.dumps([*jobs])))}


def with_node_names(connection: Connection, known: KnownGlidein) -> KnownGlidein:
    """Return the same glidein with ``nodes`` filled in."""
    rows = connection.execute("SELECT node FROM runs WHERE glidein_id = ?", (known.id,))
    return known._replace(nodes=frozenset(node for (node,) in rows))


def known_directories(connection: Connection, root: Path) -> list[Path]:
    """Return the directories below ``root`` in which the index has seen glideins or event logs."""
    paths = (Path(os.fsdecode(path)) for (path,) in connection.execute("SELECT DISTINCT path FROM directories"))
    return [path for path in paths if path.is_relative_to(root)]


def delete_glidein(connection: Connection, directory_id: int | None, job: str) -> sqlite3.Row | None:
    """Delete the earlier reading of a job, if there is one, and return its ``time`` and ``trial_id``."""
    same_job, key = "FROM glideins WHERE directory_id = ? AND job = ?", (directory_id, job)
    earlier: sqlite3.Row | None = connection.execute(f"SELECT time, trial_id {same_job}", key).fetchone()
    if earlier:
        connection.execute(f"DELETE {same_job}", key)
    return earlier


def add_glidein(connection: Connection, files: JobFiles, rows: Rows, columns: Row) -> None:
    """Store a reading of these files. ``columns`` are further values for its row."""
    of_files = {
        "cluster": job_number(files.job)[0],
        "parts": files.parts,
        "logs": "present" if files.parts else "none",
        "read_at": int(time.time()),
    }
    insert_rows(connection, replace(rows, glidein=rows.glidein | of_files | columns))


def update_glidein(connection: Connection, glidein_id: int, **columns: object) -> None:
    """Change what a glidein's row says of its files, and keep its reading."""
    assignments = ", ".join(f"{column} = ?" for column in columns)
    connection.execute(f"UPDATE glideins SET {assignments} WHERE id = ?", [*columns.values(), glidein_id])


def mark_logs_removed(connection: Connection, glidein_ids: Iterable[int]) -> None:
    connection.executemany("UPDATE glideins SET logs = 'removed' WHERE id = ?", ((id_,) for id_ in glidein_ids))


def count_removed(connection: Connection) -> int:
    """Count the glideins whose logs have been removed."""
    return int(connection.execute("SELECT count(*) FROM glideins WHERE logs = 'removed'").fetchone()[0])


def known_event_logs(connection: Connection, directory_id: int | None) -> dict[str, str]:
    """Return the state in which each of a directory's event logs was last read."""
    rows = connection.execute("SELECT name, fingerprint FROM event_logs WHERE directory_id = ?", (directory_id,))
    return {os.fsdecode(name): fingerprint for name, fingerprint in rows}


def event_log_bookmark(connection: Connection, directory_id: int | None, name: str) -> str | None:
    """Return where an event log has been read to."""
    query = "SELECT bookmark FROM event_logs WHERE directory_id = ? AND name = ?"
    row = connection.execute(query, (directory_id, os.fsencode(name))).fetchone()
    return row[0] if row else None


def save_event_logs(connection: Connection, directory: Path, progress: EventLogProgress) -> None:
    """Note how far a directory's event logs have been read, and forget those that are gone."""
    directory_id = add_directory(connection, directory)
    gone = known_event_logs(connection, directory_id).keys() - progress.states.keys()
    statement = "DELETE FROM event_logs WHERE directory_id = ? AND name = ?"
    connection.executemany(statement, ((directory_id, os.fsencode(name)) for name in gone))
    rows = ((directory_id, os.fsencode(name), progress.states[name], each) for name, each in progress.bookmarks.items())
    connection.executemany("INSERT OR REPLACE INTO event_logs VALUES (?, ?, ?, ?)", rows)


def remember_tree(connection: Connection, root: Path, now: int) -> None:
    """Note that a tree has been indexed up to ``now``."""
    connection.execute("INSERT OR REPLACE INTO trees VALUES (?, ?)", (os.fsencode(root), now))


def indexed_trees(connection: Connection) -> list[Path]:
    return [Path(os.fsdecode(path)) for (path,) in connection.execute("SELECT path FROM trees ORDER BY path")]


def stored_rules(connection: Connection) -> tuple[Rule, ...]:
    """Return the operator's rules."""
    rows = connection.execute("SELECT rule FROM rules ORDER BY position")
    return tuple(Rule(**from_list(json.loads(rule), RULE)) for (rule,) in rows)


def save_rules(connection: Connection, rules: Sequence[Rule]) -> None:
    connection.execute("DELETE FROM rules")
    stored = (json.dumps(to_list(rule, RULE)) for rule in rules)
    connection.executemany("INSERT INTO rules VALUES (?, ?)", enumerate(stored))


def finding_names(connection: Connection) -> list[str]:
    """Return the built-in findings, and those of the operator's rules."""
    return list(
        dict.fromkeys([*map(str, Finding), *(rule.finding for rule in stored_rules(connection) if rule.finding)])
    )
