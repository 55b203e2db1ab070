"""Sorts the files of a ``.nodes`` folder by the node that they belong to."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from factory_collector.discover.reading import UnreadableError, list_names, open_folder
from factory_collector.discover.tree import JobFiles, as_text
from glidein_plugin import names

MOST_FILES = 80000
MOST_ATTEMPTS = 10

_NODE_PREFIXES = (names.STDOUT_PREFIX, names.STDERR_PREFIX, names.RECORD_PREFIX, names.DAEMON_LOGS_PREFIX)


@dataclass
class FolderListing:
    """``nodes`` maps each node's name to its files, by the prefix of their names."""

    nodes: dict[str, dict[str, Path]] = field(default_factory=dict)
    launches: dict[str, Path] = field(default_factory=dict)
    messages: list[Path] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def list_folder(folder: Path, only: str | None = None) -> FolderListing:
    """List a folder, perhaps without the other nodes than ``only``. Raises UnreadableError."""
    listing = FolderListing()
    file_names = sorted(list_names(folder))
    if len(file_names) > MOST_FILES:
        listing.left_out.append(f"the folder has {len(file_names):,} files; only the first {MOST_FILES:,} were read")
    for name in file_names[:MOST_FILES]:
        kind, dot, rest = name.partition(".")
        if not rest:
            continue
        if kind + dot in _NODE_PREFIXES:
            if only in (None, rest):
                listing.nodes.setdefault(as_text(rest), {})[kind + dot] = folder / name
        elif kind + dot == names.LAUNCH_PREFIX:
            listing.launches[as_text(rest)] = folder / name
        elif kind + dot == names.MESSAGES_PREFIX:
            listing.messages.append(folder / name)
    if max(len(listing.messages), len(listing.launches)) > MOST_ATTEMPTS:
        listing.left_out.append(f"the job has over {MOST_ATTEMPTS} attempts; only the last ones were told apart")
        listing.launches = dict(list(listing.launches.items())[-MOST_ATTEMPTS:])
        del listing.messages[:-MOST_ATTEMPTS]
    return listing


def fingerprint(files: JobFiles, salt: str = "") -> tuple[str, int]:
    """Return a digest that changes when any of a glidein's files does, in content or permissions, and their number."""
    import hashlib  # Slow to import, and only indexing needs it.

    directory = os.fspath(files.directory)
    states = [name + file_state(f"{directory}/{name}") for name in (files.stdout, files.stderr) if name]
    if files.folder:
        try:
            with open_folder(files.directory / files.folder) as folder:
                states += [files.folder, *(name + file_state(name, folder) for name in sorted(os.listdir(folder)))]
        except UnreadableError as error:
            states.append(str(error))
    return hashlib.blake2b(os.fsencode("\0".join([salt, *states])), digest_size=12).hexdigest(), len(states)


def file_state(path: str, folder: int | None = None) -> str:
    try:
        status = os.lstat(path, dir_fd=folder)
    except OSError as error:
        return f" {error.errno}"
    return f" {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
