"""Removes the ``.nodes`` folders that the factory's cleaner leaves behind, because it skips directories."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from factory_collector.discover.tree import JobFiles, as_text, walk_tree
from factory_collector.index.database import Connection
from factory_collector.index.store import find_directory, known_job

# HTCondor delivers the folder before job.N.M.out, so a new folder without one may be half-way here.
ARRIVAL_SECONDS = 600


@dataclass
class PruneReport:
    """The folders removed, their bytes, those spared as still arriving, and what went wrong."""

    removed: list[str] = field(default_factory=list)
    bytes: int = 0
    arriving: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def prune_trees(
    trees: Sequence[Path], index: Connection | None, *, dry_run: bool = False, arrival_seconds: int = ARRIVAL_SECONDS
) -> PruneReport:
    """Remove each folder whose ``job.N.M.out`` is gone. Without an index, only age shows that it was ever there."""
    report = PruneReport()
    for files, had_stdout in _orphans(trees, index, report):
        folder = files.directory / (files.folder or "")
        try:
            if folder.is_symlink() or not folder.is_dir():
                continue
            size, changed = _measure(folder)
            if not (had_stdout or files.stderr) and time.time() - changed < arrival_seconds:
                report.arriving.append(as_text(folder))
                continue
            if os.path.lexists(folder.with_suffix(".out")):
                continue
            if not dry_run:
                shutil.rmtree(folder)
        except OSError as error:
            report.problems.append(f"cannot remove {as_text(folder)}: {error.strerror}")
        else:
            report.removed.append(as_text(folder))
            report.bytes += size
    return report


def _orphans(trees: Sequence[Path], index: Connection | None, report: PruneReport) -> Iterator[tuple[JobFiles, bool]]:
    def on_error(path: Path, reason: str) -> None:
        report.problems.append(f"cannot read {as_text(path)}: {reason}")

    seen = set()
    for tree in trees:
        for directory in walk_tree(Path(os.path.realpath(tree)), on_error):
            orphans = [files for files in directory.jobs if files.folder and not files.stdout]
            if orphans and directory.path not in seen:
                seen.add(directory.path)
                for files in orphans:
                    known = index and known_job(index, find_directory(index, directory.path), files.job)
                    yield files, bool(known and known.had_stdout)


def _measure(folder: Path) -> tuple[int, float]:
    """Return the bytes in a folder, and when anything in it last changed."""
    statuses = [os.lstat(os.path.join(parent, name)) for parent, _, files in os.walk(folder) for name in files]
    return sum(status.st_size for status in statuses), max(s.st_mtime for s in (folder.lstat(), *statuses))
