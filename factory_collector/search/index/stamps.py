"""Tells whether a glidein's files are still those that the search index has read."""

import os
from operator import attrgetter
from pathlib import Path

from factory_collector.discover.file_names import job_number
from factory_collector.discover.opening import UnreadableError, open_folder
from factory_collector.discover.tree import FOLDER_BIT, STDERR_BIT, STDOUT_BIT
from factory_collector.index.lookup import SearchableGlidein
from glidein_plugin.common.names import NODES_SUFFIX

Statuses = dict[str, os.stat_result]

_TELLING_FIELDS = attrgetter("st_ino", "st_size", "st_ctime_ns")


def statuses_of(directory: Path, job: str, foreign_parts: int, opened: int | None = None) -> Statuses | None:
    """Return the status of each of a glidein's files, or of its archive, by its path. None if that cannot be told.

    A search asks this of every glidein, so it is written for speed. With the directory ``opened``, paths start there.
    """
    stem, statuses = f"{directory}/job.{job}" if opened is None else f"job.{job}", {}
    try:
        for part, path in ((STDOUT_BIT, f"{stem}.out"), (STDERR_BIT, f"{stem}.err")):
            try:
                if not part & foreign_parts:
                    statuses[path] = os.lstat(path, dir_fd=opened)
            except FileNotFoundError:
                pass
        if not FOLDER_BIT & foreign_parts and os.access(folder := stem + NODES_SUFFIX, os.F_OK, dir_fd=opened):
            statuses[folder] = os.lstat(folder, dir_fd=opened)
            with open_folder(directory / os.path.basename(folder)) as inside:
                statuses |= {f"{folder}/{name}": os.lstat(name, dir_fd=inside) for name in os.listdir(inside)}
    except NotADirectoryError:
        return None if statuses else _of_archive(os.fspath(directory))
    except (OSError, UnreadableError):
        return None
    return statuses or None


def _of_archive(path: str) -> Statuses | None:
    try:
        return {path: os.lstat(path)}
    except OSError:
        return None


def stamp_of(statuses: Statuses) -> int:
    """Return a number that changes with any of the files: nothing can write to one, or replace it, and keep its ctime.

    Python's hash of numbers is the same in every process. Should a release change it, the logs are just read again.
    """
    return hash(tuple(map(_TELLING_FIELDS, statuses.values())))


def present_stamp(directory: Path, job: str, foreign_parts: int, opened: int | None = None) -> int | None:
    """Return the stamp of a glidein's files as they are now, if that can be told."""
    statuses = statuses_of(directory, job, foreign_parts, opened)
    return stamp_of(statuses) if statuses else None


def place_of(glidein: SearchableGlidein) -> int:
    """Return a number that stays with a glidein when its files change."""
    return hash((glidein.directory_id, *job_number(glidein.job)))
