"""What the names of a factory's files and directories say."""

import functools
import os
import re
from pathlib import Path

ARCHIVE_SUFFIX = ".zip"
ARCHIVE = re.compile(r"job\.(?P<job>[0-9]{1,12}\.[0-9]{1,12})(?:\.[0-9]+)?\.zip")


@functools.lru_cache(maxsize=64)
def as_text(name: str | Path) -> str:
    """Return a file name as text that can be stored and printed, whatever its bytes."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def is_entry_directory(path: Path) -> bool:
    """Tell whether a directory has a name such as a factory gives to those in which it keeps its glideins' logs."""
    return path.name.startswith("entry_")


def job_number(job: str) -> tuple[int, int]:
    """Return the cluster and the process of an id such as ``30.0``, by which jobs sort."""
    cluster, _, proc = job.partition(".")
    return int(cluster), int(proc)


def mirrored(directory: Path, root: Path) -> Path:
    """Return a directory's place in a tree of copies, which repeats its whole path."""
    return root / directory.relative_to(directory.anchor)
