"""Brings the index up to date with a log tree, which it only reads."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from factory_collector.diagnose.glidein import diagnose_job
from factory_collector.diagnose.model import Glidein
from factory_collector.discover.folder import fingerprint
from factory_collector.discover.tree import Directory, JobFiles, as_text, job_at, walk_tree
from factory_collector.index import store
from factory_collector.index.database import Connection, transaction
from glidein_plugin import names
from glidein_plugin.errors import InputError

_COMMIT_SECONDS = 1.0

OnProgress = Callable[[int, int], None]


@dataclass
class IndexReport:
    """What one run did. ``problems`` names each file or directory that could not be read."""

    indexed: int = 0
    nodes: int = 0
    unchanged: int = 0
    removed: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Task:
    files: JobFiles
    fingerprint: str


def update_index(connection: Connection, paths: Sequence[Path], on_progress: OnProgress | None = None) -> IndexReport:
    """Index what is new or changed under ``paths``. ``on_progress`` gets the glideins done and their total."""
    report = IndexReport()
    tasks: dict[tuple[Path, str], _Task] = {}
    trees = [_real(path) for path in paths]
    for tree in trees:
        for task in _plan(connection, tree, report):
            tasks[task.files.directory, task.files.job] = task

    batch: list[tuple[_Task, Glidein]] = []
    committed_at = time.monotonic()
    for done, task in enumerate(tasks.values(), 1):
        batch.append((task, diagnose_job(task.files)))
        if done == len(tasks) or time.monotonic() - committed_at > _COMMIT_SECONDS:
            _save(connection, batch, report)
            batch, committed_at = [], time.monotonic()
        if on_progress:
            on_progress(done, len(tasks))
    with transaction(connection):
        for tree in trees:
            if not names.FACTORY_FILE.fullmatch(tree.name):
                store.remember_tree(connection, tree, int(time.time()))
    return report


def _real(path: Path) -> Path:
    real = Path(os.path.realpath(path, strict=True))
    if not real.is_dir() and not names.FACTORY_FILE.fullmatch(real.name):
        raise InputError(f"{path}: not a directory or a job.N.M file; 'glidein-logs show' reads other files by path")
    return real


def _plan(connection: Connection, tree: Path, report: IndexReport) -> Iterator[_Task]:
    if names.FACTORY_FILE.fullmatch(tree.name):
        files = job_at(tree)
        yield from _changed([files], store.known_jobs(connection, files.directory), report)
        return

    unlisted: list[Path] = []

    def on_error(path: Path, reason: str) -> None:
        if path == tree:
            raise InputError(f"{path}: {reason}")
        unlisted.append(path)
        report.problems.append(f"cannot read {as_text(path)}: {reason}")

    unseen = set(store.known_directories(connection, tree))
    for directory in walk_tree(tree, on_error):
        if directory.jobs or directory.path in unseen:
            yield from _plan_directory(connection, directory, report)
        unseen.discard(directory.path)
    for path in unseen:
        if not any(path.is_relative_to(parent) for parent in unlisted):
            yield from _plan_directory(connection, Directory(path, ()), report)


def _plan_directory(connection: Connection, directory: Directory, report: IndexReport) -> Iterator[_Task]:
    known = store.known_jobs(connection, directory.path)
    # The factory's cleaner takes a glidein's files one by one, and leaves its folder. What the index has read
    # from all of them is better than what it would read from the rest.
    whole = [files for files in directory.jobs if not _partly_removed(files, known.get(files.job))]
    present = {files.job for files in whole}
    if removed := [row.id for job, row in known.items() if job not in present and not row.logs_removed]:
        with transaction(connection):
            store.mark_logs_removed(connection, removed)
        report.removed += len(removed)
    yield from _changed(whole, known, report)


def _partly_removed(files: JobFiles, known: store.Known | None) -> bool:
    return bool(known and ((known.had_stdout and not files.stdout) or (known.had_stderr and not files.stderr)))


def _changed(jobs: Iterable[JobFiles], known: dict[str, store.Known], report: IndexReport) -> Iterator[_Task]:
    for files in jobs:
        # Taken before reading: a file that changes meanwhile is then read again next time.
        current = fingerprint(files)
        row = known.get(files.job)
        if row and row.fingerprint == current and not row.unreadable and not row.logs_removed:
            report.unchanged += 1
        else:
            yield _Task(files, current)


def _save(connection: Connection, batch: list[tuple[_Task, Glidein]], report: IndexReport) -> None:
    with transaction(connection):
        for task, glidein in batch:
            store.save_glidein(connection, task.files, glidein, task.fingerprint, _arrival(task.files))
            report.indexed += 1
            report.nodes += len(glidein.nodes)
            report.problems += (f"{glidein.entry}/{glidein.job}: {problem}" for problem in glidein.all_problems)


def _arrival(files: JobFiles) -> int:
    try:
        return int(os.lstat(files.directory / (files.stdout or files.stderr or files.folder or "")).st_mtime)
    except OSError:
        return int(time.time())
