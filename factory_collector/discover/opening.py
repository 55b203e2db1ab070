"""Opens files that were written on other people's machines, without following a link."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from factory_collector.discover.file_names import as_text

CHUNK_BYTES = 1 << 20
_LINK = "is a symbolic link, which is not followed"
_whole_path_counts = False


class UnreadableError(Exception):
    """A file or folder is there, or was, and cannot be read."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"cannot read {as_text(self.path.name)}: {self.reason}"


def as_unreadable(path: Path, error: OSError) -> UnreadableError:
    """Return an error that says what is wrong with ``path``."""
    reason = _LINK if error.errno == errno.ELOOP or os.path.islink(path) else error.strerror or str(error)
    if error.errno == errno.EACCES:
        with suppress(OSError, KeyError):
            mode = stat.S_IMODE(path.lstat().st_mode)
            reason += f"; its mode is {mode:04o}, so run this as its owner, {path.owner()}"
    return UnreadableError(path, reason)


@contextmanager
def explaining_errors(path: Path) -> Iterator[None]:
    """Turn an OSError into an UnreadableError."""
    try:
        yield
    except OSError as error:
        raise as_unreadable(path, error) from error


def refuse_linked_directories() -> None:
    """From now on, this process reads only files whose whole path is free of links, as indexed paths are."""
    global _whole_path_counts
    _whole_path_counts = True


def open_unlinked(path: Path | str, flags: int, folder: int | None = None) -> int:
    """Return a descriptor for reading. Raises OSError if the path is a link."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | flags, dir_fd=folder)
    # Asked of the open file, so that no link can be put in between the check and the read.
    if _whole_path_counts and folder is None and os.readlink(f"/proc/self/fd/{descriptor}") != os.fspath(path):
        os.close(descriptor)
        raise OSError(errno.ELOOP, _LINK)
    return descriptor


@contextmanager
def open_folder(path: Path) -> Iterator[int]:
    """Give a descriptor of a real directory. Any OSError, also in the block, becomes an UnreadableError."""
    with explaining_errors(path):
        descriptor = open_unlinked(path, os.O_DIRECTORY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)
