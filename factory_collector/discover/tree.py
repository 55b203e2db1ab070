"""Walks a factory's client log tree."""

import os
from collections.abc import Callable, Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from factory_collector.discover.archive import names_in
from factory_collector.discover.file_names import ARCHIVE, as_text, job_number
from factory_collector.discover.opening import UnreadableError
from glidein_plugin.common import names

OnError = Callable[[Path, str], None]


class Part(IntEnum):
    """The bits of ``JobFiles.parts``."""

    STDOUT = 1
    STDERR = 2
    FOLDER = 4


# As plain numbers, which are several times faster.
PARTS = STDOUT_BIT, STDERR_BIT, FOLDER_BIT = tuple(map(int, Part))
ALL_PARTS = sum(PARTS)


class JobFiles(NamedTuple):
    """What came back for one glidein. The parts are names within ``directory``, or None where absent."""

    directory: Path
    job: str
    stdout: str | None = None
    stderr: str | None = None
    folder: str | None = None

    @property
    def entry(self) -> str:
        """The name of the factory's entry, taken from the directory."""
        directory = self.directory.parent if ARCHIVE.fullmatch(self.directory.name) else self.directory
        return as_text(directory.name.removeprefix("entry_"))

    @property
    def parts(self) -> int:
        """The parts that are there, as bits of ``Part``."""
        return (
            (STDOUT_BIT if self.stdout else 0) | (STDERR_BIT if self.stderr else 0) | (FOLDER_BIT if self.folder else 0)
        )

    def only(self, parts: int) -> "JobFiles":
        """Return the same job with none but these parts."""
        return JobFiles(
            self.directory,
            self.job,
            self.stdout if parts & STDOUT_BIT else None,
            self.stderr if parts & STDERR_BIT else None,
            self.folder if parts & FOLDER_BIT else None,
        )

    def arrival(self) -> int | None:
        """Return when the job's files were written here."""
        name = self.stdout or self.stderr or self.folder
        try:
            status = os.lstat(f"{self.directory}/{name}") if name else None
            # A copy can keep a time in the future from the clock of its source.
            return status and max(0, int(min(status.st_mtime, status.st_ctime)))
        except OSError:
            return None

    @property
    def has_returned(self) -> bool:
        """Whether anything came back. The files that condor_submit leaves are empty."""
        try:
            return bool(self.folder) or any(os.lstat(self.directory / name).st_size for name in self[2:4] if name)
        except OSError:
            return True

    def path(self, name: str | None) -> Path | None:
        """Return the path of a part, given its name."""
        return self.directory / name if name else None


class Directory(NamedTuple):
    """One directory of the tree, with the glideins in it."""

    path: Path
    jobs: tuple[JobFiles, ...] = ()
    event_logs: tuple[str, ...] = ()


def walk_tree(root: Path, on_error: OnError) -> Iterator[Directory]:
    """Yield every directory below ``root``, following no link. One that cannot be listed goes to ``on_error``."""
    pending = [root]
    while pending:
        path = pending.pop()
        try:
            directory, children = list_directory(path)
        except OSError as error:
            on_error(path, error.strerror or str(error))
            continue
        yield directory
        pending.extend(sorted(children, reverse=True))


def list_directory(path: Path) -> tuple[Directory, list[Path]]:
    """Return the glideins of one directory, and the directories to look in next."""
    parts: dict[str, dict[str, str]] = {}
    children, event_logs = [], []
    with os.scandir(path) as entries:
        for entry in entries:
            if match := names.FACTORY_FILE.fullmatch(entry.name):
                parts.setdefault(f"{match['cluster']}.{match['proc']}", {})[match["kind"]] = entry.name
            elif names.EVENT_LOG.fullmatch(entry.name):
                event_logs.append(entry.name)
            elif entry.is_dir(follow_symlinks=False):
                children.append(path / entry.name)
    jobs = (JobFiles(path, job, part.get("out"), part.get("err"), part.get("nodes")) for job, part in parts.items())
    in_order = tuple(sorted(jobs, key=lambda files: job_number(files.job)))
    return Directory(path, in_order, tuple(sorted(event_logs))), children


def factory_job(directory: Path, job: str) -> JobFiles:
    """Return what a factory directory holds for one job at this moment."""
    return existing_files(directory, job, f"job.{job}.out", f"job.{job}.err", f"job.{job}{names.NODES_SUFFIX}")


def existing_files(directory: Path, job: str, *parts: str) -> JobFiles:
    """Return a job with those of its stdout, stderr and folder, given by name, that are there."""
    return JobFiles(directory, job, *(name if _is_there(directory / name) else None for name in parts))


def _is_there(path: Path) -> bool:
    try:
        path.lstat()
    except FileNotFoundError:
        return False
    except NotADirectoryError:
        return bool(ARCHIVE.fullmatch(path.parent.name)) and _is_in_archive(path)
    except OSError:
        return True  # Reading it will give the reason.
    return True


def _is_in_archive(path: Path) -> bool:
    try:
        return path.name in names_in(path.parent)
    except UnreadableError:
        return True
