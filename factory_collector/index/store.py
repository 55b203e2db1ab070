"""Writes to the index."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from factory_collector.diagnose.model import Glidein
from factory_collector.discover.tree import JobFiles, job_number
from factory_collector.index.database import Connection
from factory_collector.index.rows import RUN_COLUMNS, glidein_details, run_row


@dataclass(frozen=True)
class Known:
    """What the index remembers of a glidein's files."""

    id: int
    fingerprint: str
    unreadable: int
    had_stdout: bool
    had_stderr: bool
    logs_removed: bool


def known_jobs(connection: Connection, directory: Path) -> dict[str, Known]:
    rows = connection.execute(
        """SELECT job, glideins.id, fingerprint, unreadable, had_stdout, had_stderr, logs_removed
           FROM glideins JOIN directories ON directories.id = directory_id WHERE path = ?""",
        (os.fsencode(directory),),
    )
    return {job: Known(*rest) for job, *rest in rows}


def known_directories(connection: Connection, root: Path) -> list[Path]:
    paths = (Path(os.fsdecode(path)) for (path,) in connection.execute("SELECT path FROM directories"))
    return [path for path in paths if path.is_relative_to(root)]


def save_glidein(connection: Connection, files: JobFiles, glidein: Glidein, fingerprint: str, arrived: int) -> None:
    """Store a glidein in place of any earlier reading of it. Call within a transaction."""
    path = os.fsencode(files.directory)
    connection.execute("INSERT OR IGNORE INTO directories (path) VALUES (?)", (path,))
    (directory_id,) = connection.execute("SELECT id FROM directories WHERE path = ?", (path,)).fetchone()
    connection.execute("DELETE FROM glideins WHERE directory_id = ? AND job = ?", (directory_id, glidein.job))
    values = {
        "directory_id": directory_id,
        "job": glidein.job,
        "cluster": job_number(glidein.job)[0],
        "entry": glidein.entry,
        "frontend": glidein.frontend,
        "time": glidein.ended or arrived,
        "node_count": len(glidein.nodes),
        "outcomes": json.dumps(glidein.count_outcomes()),
        "unreadable": len(glidein.all_problems),
        "fingerprint": fingerprint,
        "had_stdout": bool(files.stdout),
        "had_stderr": bool(files.stderr),
        "details": glidein_details(glidein),
    }
    glidein_id = connection.execute(
        f"INSERT INTO glideins ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})", [*values.values()]
    ).lastrowid
    connection.executemany(
        f"INSERT INTO runs (glidein_id, position, {', '.join(RUN_COLUMNS)}, details) "
        f"VALUES ({', '.join('?' * (len(RUN_COLUMNS) + 3))})",
        ((glidein_id, position, *run_row(run)) for position, run in enumerate(glidein.nodes)),
    )


def mark_logs_removed(connection: Connection, glidein_ids: Iterable[int]) -> None:
    connection.executemany("UPDATE glideins SET logs_removed = 1 WHERE id = ?", ((id_,) for id_ in glidein_ids))


def remember_tree(connection: Connection, root: Path, now: int) -> None:
    connection.execute("INSERT OR REPLACE INTO trees VALUES (?, ?)", (os.fsencode(root), now))


def indexed_trees(connection: Connection) -> list[Path]:
    return [Path(os.fsdecode(path)) for (path,) in connection.execute("SELECT path FROM trees ORDER BY path")]
