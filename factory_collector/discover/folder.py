"""Sorts the files of a ``.nodes`` folder by the node that they belong to."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from factory_collector.discover.reading import UnreadableError, open_folder
from factory_collector.discover.tree import JobFiles, as_text
from glidein_plugin import names

_NODE_PREFIXES = (names.STDOUT_PREFIX, names.STDERR_PREFIX, names.RECORD_PREFIX, names.DAEMON_LOGS_PREFIX)


@dataclass
class FolderListing:
    """``nodes`` maps each node's name to its files, by the prefix of their names."""

    nodes: dict[str, dict[str, Path]] = field(default_factory=dict)
    launches: dict[str, Path] = field(default_factory=dict)
    messages: list[Path] = field(default_factory=list)


def list_folder(folder: Path) -> FolderListing:
    """List a folder. Raises UnreadableError."""
    listing = FolderListing()
    with open_folder(folder) as descriptor:
        file_names = sorted(os.listdir(descriptor))
    for name in file_names:
        kind, dot, rest = name.partition(".")
        if not rest:
            continue
        if kind + dot in _NODE_PREFIXES:
            listing.nodes.setdefault(as_text(rest), {})[kind + dot] = folder / name
        elif kind + dot == names.LAUNCH_PREFIX:
            listing.launches[as_text(rest)] = folder / name
        elif kind + dot == names.MESSAGES_PREFIX:
            listing.messages.append(folder / name)
    return listing


def fingerprint(files: JobFiles) -> str:
    """Return a digest that changes when any of a glidein's files does, in content or in permissions."""
    states = [_state(name, os.path.join(files.directory, name), None) for name in (files.stdout, files.stderr) if name]
    if files.folder:
        try:
            with open_folder(files.directory / files.folder) as descriptor:
                states += [files.folder, *(_state(name, name, descriptor) for name in sorted(os.listdir(descriptor)))]
        except UnreadableError as error:
            states.append(str(error))
    return hashlib.blake2b(os.fsencode("\0".join(states)), digest_size=12).hexdigest()


def _state(name: str, path: str, folder: int | None) -> str:
    try:
        status = os.lstat(path, dir_fd=folder)
    except OSError as error:
        return f"{name} {error.errno}"
    return f"{name} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
