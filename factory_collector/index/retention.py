"""What pruning asks of the index, and the index's own limits of age."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from factory_collector.discover.tree import ARCHIVE, JobFiles, factory_job
from factory_collector.index.daily import sum_up_stale_days
from factory_collector.index.database import Connection, sole_writer, transaction
from factory_collector.index.host_judging import changing_hosts
from factory_collector.index.host_store import delete_trial
from factory_collector.index.rows import TROUBLE_TAG

# Small enough that neither readers nor "watch" wait long.
_BATCH = 500


class Worth(NamedTuple):
    """``rank`` is 2 with a node that failed, was lost or never started, 1 with other trouble, and else 0."""

    rank: int
    read_at: int


def worth_of(connection: Connection, glidein_id: int) -> Worth:
    tags, read_at = connection.execute("SELECT tags, read_at FROM glideins WHERE id = ?", (glidein_id,)).fetchone()
    failed = any(f",{outcome}," in tags for outcome in ("failed", "lost", "missing"))
    return Worth(failed + (f",{TROUBLE_TAG}," in tags), read_at)


def note_archive(connection: Connection, glidein_id: int, archive: Path) -> None:
    connection.execute("UPDATE glideins SET kept = ? WHERE id = ?", (os.fsencode(archive), glidein_id))


def forget_vanished_copies(connection: Connection, archives: Path | None) -> None:
    """Take note of the archives and pulled logs that are gone. Those on a disk that is not mounted are not."""
    rows = connection.execute(
        """SELECT id, job, kept FROM glideins INDEXED BY glideins_to_search
           WHERE (logs = 'present' OR kept IS NOT NULL) AND kept IS NOT NULL"""
    ).fetchall()
    mounted = archives.resolve() if archives and archives.is_dir() else None
    gone = [(id_,) for id_, job, kept in rows if _is_gone(Path(os.fsdecode(kept)), job, mounted)]
    with transaction(connection):
        connection.executemany(
            "UPDATE glideins SET kept = NULL, logs = iif(logs = 'pulled', 'removed', logs) WHERE id = ?", gone
        )


def _is_gone(kept: Path, job: str, mounted: Path | None) -> bool:
    if not ARCHIVE.fullmatch(kept.name):
        return not factory_job(kept, job).parts
    return not os.path.lexists(kept) and (kept.parent.is_dir() or bool(mounted and kept.is_relative_to(mounted)))


def expire_glideins(connection: Connection, before: int, *, dry_run: bool) -> int:
    """Delete the rows of older glideins of which no file is left. Returns their number."""
    old = [(id_,) for id_, files in _without_logs(connection, before) if not files.parts]
    for first in range(0, 0 if dry_run else len(old), _BATCH):
        with sole_writer(connection), transaction(connection):
            connection.executemany("DELETE FROM glideins WHERE id = ?", old[first : first + _BATCH])
            sum_up_stale_days(connection)
    return len(old)


def _without_logs(connection: Connection, before: int) -> Iterator[tuple[int, JobFiles]]:
    rows = connection.execute(
        """SELECT glideins.id, path, job FROM glideins JOIN directories ON directories.id = directory_id
           WHERE time < ? AND logs != 'present' AND kept IS NULL ORDER BY time""",
        (before,),
    ).fetchall()
    return ((id_, factory_job(Path(os.fsdecode(path)), job)) for id_, path, job in rows)


def expire_host_history(connection: Connection, before: int, *, dry_run: bool) -> int:
    """Delete what older glideins showed of their hosts. Notes stay. Returns the number of glideins."""
    old = [id_ for (id_,) in connection.execute("SELECT id FROM trials WHERE started < ? ORDER BY started", (before,))]
    for first in range(0, 0 if dry_run else len(old), _BATCH):
        with changing_hosts(connection):
            for trial_id in old[first : first + _BATCH]:
                delete_trial(connection, trial_id)
    return len(old)
