"""Puts a pull in its place, so that no failure and no kill costs an earlier one."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from factory_collector.remote.fetch import MOST_FILES, Fetched, Target, fetch_files
from glidein_plugin import names


@contextmanager
def pull_into(directory: Path, target: Target, most_bytes: int) -> Iterator[Fetched]:
    """Fetch a job's logs into ``directory``. Other pulls into it wait until the block is left."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".pulling.", dir=directory.parent))
    try:
        fetched = fetch_files(target, staging, most_bytes)
        directory.mkdir(exist_ok=True)
        with _locked(directory):
            _move_in(staging, directory, target.job, most_bytes)
            yield fetched
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _locked(directory: Path) -> Iterator[None]:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _move_in(staging: Path, directory: Path, job: str, most_bytes: int) -> None:
    """File by file, because a folder cannot be replaced in one step. Each name always has a whole file."""
    old, new = _sizes(directory, job), _sizes(staging, job)
    # Records last: one that says "ended" must not stand beside an older stream.
    for name in sorted(new, key=lambda name: name.name.startswith((names.RECORD_PREFIX, names.LAUNCH_PREFIX))):
        (directory / name).parent.mkdir(exist_ok=True)
        os.replace(staging / name, directory / name)
    # What the site has lost since stays, unless the job has been started afresh or the caps would not hold.
    both = old | new
    is_another_attempt = _launches(old) and _launches(new) and not _launches(old) & _launches(new)
    if is_another_attempt or sum(both.values()) > most_bytes or len(both) > MOST_FILES:
        for name in old.keys() - new.keys():
            (directory / name).unlink()


def _sizes(directory: Path, job: str) -> dict[Path, int]:
    paths = [*directory.glob(f"job.{job}{names.NODES_SUFFIX}/*"), *directory.glob(f"job.{job}.???")]
    return {path.relative_to(directory): path.lstat().st_size for path in paths}


def _launches(files: dict[Path, int]) -> set[Path]:
    return {name for name in files if name.name.startswith(names.LAUNCH_PREFIX)}
