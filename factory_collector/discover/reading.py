"""Reads files and folders, on disk or in an archive: no pipes, and no unbounded reads."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from factory_collector.discover.archive import archive_of, member_chunks, names_in
from factory_collector.discover.opening import (
    CHUNK_BYTES,
    UnreadableError,
    as_unreadable,
    open_folder,
    open_unlinked,
)


def list_names(folder: Path) -> list[str]:
    """Return the names in a folder. Raises UnreadableError."""
    if archive := archive_of(folder):
        return names_in(archive, folder.name)
    with open_folder(folder) as descriptor:
        return os.listdir(descriptor)


def read_chunks(path: Path, start: int = 0, most: int = CHUNK_BYTES) -> Iterator[bytes]:
    """Yield a regular file's bytes, up to the size that it had when it was opened. Raises UnreadableError.

    Outside an archive, they begin at ``start``, and come in pieces of at ``most`` so many.
    """
    try:
        if archive := archive_of(path):
            yield from member_chunks(archive, path)
            return
        descriptor = open_unlinked(path, os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableError(path, "is not a regular file")
            while start < status.st_size and (chunk := os.pread(descriptor, min(status.st_size - start, most), start)):
                start += len(chunk)
                yield chunk
        finally:
            os.close(descriptor)
    except OSError as error:
        raise as_unreadable(path, error) from error
