"""The collector's own copies of logs: archives, which are made here, and pulled logs."""

import os
import re
import shutil
import stat
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from factory_collector.diagnose.model import DAY
from factory_collector.discover.reading import read_chunks
from factory_collector.discover.tree import ARCHIVE, ARCHIVE_SUFFIX, JobFiles, as_text, mirrored
from factory_collector.prune.policy import Policy, PruneReport
from glidein_plugin import names

_UNFINISHED = re.compile(r"\.job\.[0-9]+\.[0-9]+\.zip\.\w+|\.pulling\..*")
_ZIP_EPOCH = 400_000_000


def write_archive(files: JobFiles, root: Path) -> Path:
    """Return the archive of a job's files, once it is whole and on disk. Links and pipes are left out."""
    directory = mirrored(files.directory, Path(os.path.realpath(root)))
    directory.mkdir(parents=True, exist_ok=True)
    target = directory / f"job.{files.job}{ARCHIVE_SUFFIX}"
    descriptor, temporary = tempfile.mkstemp(dir=directory, prefix=f".{target.name}.")
    try:
        with open(descriptor, "wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(f"{files.folder}/", b"")
                for path, status in _regular_files(files):
                    _add(archive, as_text(path.relative_to(files.directory)), path, status)
            file.flush()
            os.fchmod(descriptor, 0o644)
            os.fsync(descriptor)
        os.replace(temporary, target)
    except BaseException:
        os.unlink(temporary)
        raise
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    return target


def _regular_files(files: JobFiles) -> Iterator[tuple[Path, os.stat_result]]:
    def refuse(error: OSError) -> None:
        raise error

    walked = os.walk(files.directory / (files.folder or ""), onerror=refuse)
    in_folder = (Path(parent, name) for parent, _, its in walked for name in sorted(its))
    for path in filter(None, (files.path(files.stdout), files.path(files.stderr), *in_folder)):
        if stat.S_ISREG((status := path.lstat()).st_mode):
            yield path, status


def _add(archive: zipfile.ZipFile, name: str, path: Path, status: os.stat_result) -> None:
    member = zipfile.ZipInfo(name, time.localtime(min(max(status.st_mtime, _ZIP_EPOCH), time.time()))[:6])
    member.compress_type, member.external_attr, member.file_size = zipfile.ZIP_DEFLATED, 0o100644 << 16, status.st_size
    with archive.open(member, "w") as stream:
        for chunk in read_chunks(path):
            stream.write(chunk)


def expire_archives(policy: Policy, report: PruneReport) -> None:
    if policy.archive:
        _expire(policy.archive, ARCHIVE, policy.archive_age, policy, report)


def expire_pulled(root: Path, policy: Policy, report: PruneReport) -> None:
    _expire(root, names.FACTORY_FILE, policy.pulled_age, policy, report)


def _expire(root: Path, ours: re.Pattern[str], age: int | None, policy: Policy, report: PruneReport) -> None:
    """Remove what is older than ``age`` and has one of our names, and what killed runs left unfinished."""
    for parent, directories, file_names in os.walk(root):
        for name in [*directories, *file_names]:
            if not (is_copy := bool(ours.fullmatch(name))) and not _UNFINISHED.fullmatch(name):
                continue
            if name in directories:
                directories.remove(name)
            path, limit = Path(parent, name), age if is_copy else DAY
            try:
                if limit is None or time.time() - (status := path.lstat()).st_mtime < limit:
                    continue
                if stat.S_ISDIR(status.st_mode) and is_copy and ours is ARCHIVE:
                    continue  # Someone has unpacked an archive here.
                if not policy.dry_run:
                    shutil.rmtree(path) if stat.S_ISDIR(status.st_mode) else path.unlink()
            except FileNotFoundError:
                continue
            except OSError as error:
                report.problems.append(f"cannot remove {as_text(path)}: {error.strerror}")
            else:
                report.expired += [as_text(path)] * is_copy
