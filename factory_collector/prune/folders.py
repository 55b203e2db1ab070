"""Chooses and removes ``.nodes`` folders."""

import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from factory_collector.diagnose.model import DAY, State
from factory_collector.discover.reading import UnreadableError
from factory_collector.discover.tree import JobFiles, as_text, factory_job, walk_tree
from factory_collector.index import retention, store
from factory_collector.index.database import Connection, IndexFailure, sole_writer, transaction
from factory_collector.index.plan import fingerprint_under
from factory_collector.index.rows import load_history
from factory_collector.prune.copies import write_archive
from factory_collector.prune.policy import Policy, PruneReport

# A folder takes this name first, so that a killed run leaves no half of one to be indexed or archived.
_DOOMED = ".pruned"
_FACTORY_KEEPS = 7 * DAY
_LEFT_OVER = re.compile(r"job\.[0-9]+\.[0-9]+\.nodes\.pruned")


class _Folder(NamedTuple):
    files: JobFiles
    size: int
    changed: float
    rank: int
    arriving: bool
    abandoned: bool

    @property
    def path(self) -> Path:
        return self.files.directory / (self.files.folder or "")


def prune_folders(trees: Sequence[Path], index: Connection, policy: Policy, report: PruneReport) -> None:
    folders = sorted(_survey(trees, index, policy, report), key=lambda folder: (folder.rank, folder.changed))
    total, oldest_kept = sum(folder.size for folder in folders), time.time() - (policy.max_age or 0)

    def is_due(folder: _Folder) -> bool:
        return folder.abandoned or (policy.max_age is not None and folder.changed < oldest_kept)

    going_soon = 0
    for folder in sorted(folders, key=lambda folder: not is_due(folder)):
        if not is_due(folder) and (policy.max_size is None or total - going_soon <= policy.max_size):
            break
        if folder.arriving:
            report.arriving.append(as_text(folder.path))
            # The next run takes it, so no folder with a failure need go in its place.
            going_soon += folder.size if folder.files.stdout else 0
        elif _remove(folder, index, policy, report):
            report.removed.append(as_text(folder.path))
            report.bytes += folder.size
            total -= folder.size
    report.kept_bytes = total


def _survey(trees: Sequence[Path], index: Connection, policy: Policy, report: PruneReport) -> Iterator[_Folder]:
    def on_error(path: Path, reason: str) -> None:
        if not _LEFT_OVER.fullmatch(path.name):
            report.problems.append(f"cannot read {as_text(path)}: {reason}")

    seen = set()
    for directory in (each for tree in trees for each in walk_tree(Path(os.path.realpath(tree)), on_error)):
        if _LEFT_OVER.fullmatch(directory.path.name) and not policy.dry_run:
            shutil.rmtree(directory.path, ignore_errors=True)
        elif directory.path not in seen:
            seen.add(directory.path)
            for files in directory.jobs:
                path = files.path(files.folder)
                if path and path.is_dir() and not path.is_symlink():
                    with suppress(FileNotFoundError):
                        yield _look_at(files, path, index, policy)


def _look_at(files: JobFiles, path: Path, index: Connection, policy: Policy) -> _Folder:
    size, changed = _measure(path)
    known = _known(files, index)
    worth = retention.worth_of(index, known.id) if known else retention.Worth(2, 0)
    age, history = time.time() - changed, load_history(known.history) if known else None
    # The factory's cleaner has been here, so the job had returned whole. Unless its id is in use again.
    was_cleaned = bool(known and known.had_stdout and not files.stdout and changed < worth.read_at + 1)
    # After a transfer that broke off, the job is held, and these may be its only logs.
    is_cut_off = bool(history and history.state != State.COMPLETED and not was_cleaned and age < _FACTORY_KEEPS)
    arriving = not was_cleaned and age < policy.arrival_seconds
    return _Folder(files, size, changed, worth.rank, arriving, abandoned=not files.stdout and not is_cut_off)


def _known(files: JobFiles, index: Connection) -> store.Known | None:
    return store.known_job(index, store.find_directory(index, files.directory), files.job)


def _measure(folder: Path) -> tuple[int, float]:
    """Return the bytes in a folder, and when anything in it last changed."""
    statuses = [os.lstat(os.path.join(parent, name)) for parent, _, files in os.walk(folder) for name in files]
    # A date in the future would keep the folder "arriving" until then.
    changes = (s.st_mtime if s.st_mtime < time.time() + 60 else s.st_ctime for s in (folder.lstat(), *statuses))
    return sum(status.st_size for status in statuses), max(changes)


def _closed_file(folder: Path) -> str | None:
    """Return a file that the index was not allowed to read. A link or a pipe holds nothing to lose."""
    with os.scandir(folder) as entries:
        return next((e.name for e in entries if e.is_file(follow_symlinks=False) and not _opens(e.path)), None)


def _opens(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _is_indexed(folder: _Folder, index: Connection) -> bool:
    known = _known(folder.files, index)
    if not known or not known.had_folder or _measure(folder.path) != (folder.size, folder.changed):
        return False
    # Once the cleaner has taken a part, the index keeps its reading of the whole.
    if known.parts & ~folder.files.parts:
        return True
    return known.fingerprint == fingerprint_under(store.stored_rules(index), folder.files)[0]


def _remove(folder: _Folder, index: Connection, policy: Policy, report: PruneReport) -> bool:
    files, doomed = folder.files, folder.path.with_name(folder.path.name + _DOOMED)
    try:
        if not _is_indexed(folder, index):
            report.unindexed.append(as_text(folder.path))
            return False
        if name := _closed_file(folder.path):
            report.problems.append(
                f"keeping {as_text(folder.path)}: its {as_text(name)} cannot be read, so it is not indexed"
            )
            return False
        if policy.dry_run:
            return True
        archive = write_archive(files, policy.archive) if policy.archive else None
        with sole_writer(index):
            known = _known(files, index)
            if not known or factory_job(files.directory, files.job) != files or not _is_indexed(folder, index):
                return False
            if archive:
                with transaction(index):
                    retention.note_archive(index, known.id, archive)
                report.archived.append(as_text(archive))
            os.rename(folder.path, doomed)
            # On a full disk this has to wait for the next "index".
            with suppress(IndexFailure), transaction(index):
                store.mark_logs_removed(index, [known.id])
        shutil.rmtree(doomed)
    except FileNotFoundError:
        return not os.path.lexists(folder.path)
    except (OSError, UnreadableError, IndexFailure) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        report.problems.append(f"cannot {'archive and ' * bool(policy.archive)}remove {as_text(folder.path)}: {reason}")
        return False
    return True
