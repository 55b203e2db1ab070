"""What indexing reads back and writes. Call the functions that write within a transaction."""

import json
import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from factory_collector.diagnose.model import Rule
from factory_collector.discover.tree import JobFiles, Part, job_number
from factory_collector.index.database import Connection
from factory_collector.index.host_store import delete_trial, save_trial
from factory_collector.index.rows import RUN_COLUMNS, Rows

_KNOWN = "SELECT job, id, time, fingerprint, unreadable, parts, logs, history, kept FROM glideins"


class Known(NamedTuple):
    """What the index remembers of a glidein's files."""

    id: int
    time: int
    fingerprint: str
    unreadable: int
    parts: int
    logs: str
    history: str | None
    kept: bytes | None

    @property
    def had_stdout(self) -> bool:
        return bool(self.parts & Part.STDOUT)

    @property
    def had_folder(self) -> bool:
        return bool(self.parts & Part.FOLDER)


def find_directory(connection: Connection, directory: Path) -> int | None:
    row = connection.execute("SELECT id FROM directories WHERE path = ?", (os.fsencode(directory),)).fetchone()
    return row[0] if row else None


def _add_directory(connection: Connection, directory: Path) -> int | None:
    connection.execute("INSERT OR IGNORE INTO directories (path) VALUES (?)", (os.fsencode(directory),))
    return find_directory(connection, directory)


def jobs_with_logs(connection: Connection, directory_id: int | None) -> dict[str, Known]:
    """Only these are looked at on every run, however many glideins of the past the index holds."""
    query = f"{_KNOWN} INDEXED BY glideins_with_logs WHERE directory_id = ? AND logs = 'present'"
    return {job: Known(*rest) for job, *rest in connection.execute(query, (directory_id,))}


def known_job(connection: Connection, directory_id: int | None, job: str) -> Known | None:
    row = connection.execute(f"{_KNOWN} WHERE directory_id = ? AND job = ?", (directory_id, job)).fetchone()
    return Known(*row[1:]) if row else None


def known_directories(connection: Connection, root: Path) -> list[Path]:
    paths = (Path(os.fsdecode(path)) for (path,) in connection.execute("SELECT path FROM directories"))
    return [path for path in paths if path.is_relative_to(root)]


def save_glidein(
    connection: Connection, files: JobFiles, rows: Rows, fingerprint: str, pulled: Path | None = None
) -> None:
    """Store a glidein in place of any earlier reading of it. ``pulled`` is where its logs were read instead."""
    directory_id = _add_directory(connection, files.directory)
    same_job = "FROM glideins WHERE directory_id = ? AND job = ?", (directory_id, files.job)
    earlier = connection.execute(f"SELECT trial_id, time {same_job[0]}", same_job[1]).fetchone()
    # An id that was given out again is another glidein, and the hosts keep what the first one showed.
    if earlier and not earlier["time"] < rows.trial.started < rows.trial.ended:
        delete_trial(connection, earlier["trial_id"])
    connection.execute(f"DELETE {same_job[0]}", same_job[1])
    values = rows.glidein | {
        "directory_id": directory_id,
        "cluster": job_number(files.job)[0],
        "trial_id": save_trial(connection, rows.trial),
        "fingerprint": fingerprint,
        "parts": 0 if pulled else files.parts,
        "logs": "pulled" if pulled else "present" if files.parts else "none",
        "kept": os.fsencode(pulled) if pulled else None,
        "read_at": int(time.time()),
    }
    glidein_id = connection.execute(
        f"INSERT INTO glideins ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})", [*values.values()]
    ).lastrowid
    connection.executemany(
        f"INSERT INTO runs (glidein_id, position, {', '.join(RUN_COLUMNS)}) VALUES (?, ?{', ?' * len(RUN_COLUMNS)})",
        ((glidein_id, position, *row) for position, row in enumerate(rows.runs)),
    )


def mark_logs_removed(connection: Connection, glidein_ids: Iterable[int]) -> None:
    connection.executemany("UPDATE glideins SET logs = 'removed' WHERE id = ?", ((id_,) for id_ in glidein_ids))


def count_removed(connection: Connection) -> int:
    return int(connection.execute("SELECT count(*) FROM glideins WHERE logs = 'removed'").fetchone()[0])


def known_event_logs(connection: Connection, directory_id: int | None) -> dict[str, str]:
    rows = connection.execute("SELECT name, fingerprint FROM event_logs WHERE directory_id = ?", (directory_id,))
    return {os.fsdecode(name): fingerprint for name, fingerprint in rows}


def save_event_logs(connection: Connection, directory: Path, fingerprints: dict[str, str]) -> None:
    directory_id = _add_directory(connection, directory)
    connection.execute("DELETE FROM event_logs WHERE directory_id = ?", (directory_id,))
    rows = ((directory_id, os.fsencode(name), fingerprint) for name, fingerprint in fingerprints.items())
    connection.executemany("INSERT INTO event_logs VALUES (?, ?, ?)", rows)


def remember_tree(connection: Connection, root: Path, now: int) -> None:
    connection.execute("INSERT OR REPLACE INTO trees VALUES (?, ?)", (os.fsencode(root), now))


def indexed_trees(connection: Connection) -> list[Path]:
    return [Path(os.fsdecode(path)) for (path,) in connection.execute("SELECT path FROM trees ORDER BY path")]


def stored_rules(connection: Connection) -> tuple[Rule, ...]:
    stored = (json.loads(rule) for (rule,) in connection.execute("SELECT rule FROM rules ORDER BY position"))
    return tuple(Rule(pattern, finding, tuple(logs), *rest) for pattern, finding, logs, *rest in stored)


def save_rules(connection: Connection, rules: Sequence[Rule]) -> None:
    connection.execute("DELETE FROM rules")
    connection.executemany("INSERT INTO rules VALUES (?, ?)", enumerate(json.dumps(rule) for rule in rules))
