"""Puts a pull in its place, so that no failure and no kill costs an earlier one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from factory_collector.discover.tree import factory_job
from factory_collector.index.permissions import make_directory
from factory_collector.logs.looks import look_marker
from factory_collector.remote.fetch import Fetched, Target, fetch_files
from factory_collector.remote.merge import merge_logs, store_earlier_run
from glidein_plugin.common.files import locked_directory


@contextmanager
def pull_into(directory: Path, target: Target, most_bytes: int, index: Path) -> Iterator[Fetched]:
    """Fetch a job's logs into ``directory``. Other pulls into it wait until the block is left."""
    with staging_beside(directory, index) as staging:
        fetched = fetch_files(target, staging, most_bytes)
        make_directory(directory, like=index)
        with locked_directory(directory):
            # From now on, no look may shorten or replace what is here.
            look_marker(directory, target.job).unlink(missing_ok=True)
            # The site's two copies first: only together do they show which run of the job they are of.
            steps = ((fetched.main, fetched.spare), (fetched.spare, directory))
            asides = [merge_logs(later, into, target.job, store=directory) for later, into in steps]
            asides += [store_earlier_run(run, target.job, directory) for run in fetched.earlier_runs]
            date_now(directory, target.job)
            yield replace(
                fetched, set_aside=tuple(path for path in dict.fromkeys(asides) if path and path != directory)
            )


@contextmanager
def staging_beside(directory: Path, index: Path) -> Iterator[Path]:
    """Give an empty directory for files on their way into ``directory``. ``prune`` removes one that a kill leaves."""
    staging = directory.parent / f".pulling.{secrets.token_hex(8)}"
    make_directory(staging, like=index)
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def date_now(directory: Path, job: str) -> None:
    """Date all of a job's files as fetched now, so that what stays of an earlier pull expires with this one."""
    files = factory_job(directory, job)
    for name in filter(None, (files.stdout, files.stderr, files.folder)):
        os.utime(directory / name)
