"""Sorts the files of a ``.nodes`` folder by the node that they belong to."""

import itertools
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.discover.file_names import as_text
from factory_collector.discover.opening import UnreadableError, open_folder
from factory_collector.discover.reading import list_names
from factory_collector.discover.tree import PARTS, JobFiles, Part
from glidein_plugin.common import names

MOST_NODES = 20000
MOST_ATTEMPTS = 10


class FolderListing(Struct):
    """``nodes`` maps each node's name to its files, by the prefix of their names."""

    nodes: dict[str, dict[str, Path]] = field(default_factory=dict)
    launches: dict[str, Path] = field(default_factory=dict)
    messages: list[Path] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def list_folder(folder: Path) -> FolderListing:
    """List a folder. Raises UnreadableError."""
    listing = FolderListing()
    for name in sorted(list_names(folder)):
        kind, dot, rest = name.partition(".")
        if not rest:
            continue
        if kind + dot in names.NODE_PREFIXES:
            listing.nodes.setdefault(as_text(rest), {})[kind + dot] = folder / name
        elif kind + dot == names.LAUNCH_PREFIX:
            listing.launches[as_text(rest)] = folder / name
        elif kind + dot == names.MESSAGES_PREFIX:
            listing.messages.append(folder / name)
    if len(listing.nodes) > MOST_NODES:
        listing.left_out.append(f"the folder has {len(listing.nodes):,} nodes; only {MOST_NODES:,} were read")
        listing.nodes = dict(itertools.islice(listing.nodes.items(), MOST_NODES))
    if max(len(listing.messages), len(listing.launches)) > MOST_ATTEMPTS:
        listing.left_out.append(f"the job has over {MOST_ATTEMPTS} attempts; only the last ones were told apart")
        listing.launches = dict(list(listing.launches.items())[-MOST_ATTEMPTS:])
        del listing.messages[:-MOST_ATTEMPTS]
    return listing


class PartState(NamedTuple):
    """Tells whether a stream or a folder has changed. No copy can keep ``changed_ns``, which is its latest ctime."""

    size: int
    files: int
    changed_ns: int


PartStates = dict[int, PartState]


def part_states(files: JobFiles) -> PartStates:
    """Return the state of each part that a glidein has."""
    directory, states = os.fspath(files.directory), {}
    for part, name in zip(PARTS, files[2:], strict=True):
        if name:
            try:
                status = os.lstat(f"{directory}/{name}")
                states[part] = PartState(0 if name == files.folder else status.st_size, 1, status.st_ctime_ns)
            except OSError:
                states[part] = PartState(0, 0, 0)
    if files.folder:
        with suppress(UnreadableError), open_folder(files.directory / files.folder) as folder:
            inside = [os.lstat(name, dir_fd=folder) for name in os.listdir(folder)]
            changed = max([states[Part.FOLDER].changed_ns, *(status.st_ctime_ns for status in inside)])
            states[Part.FOLDER.value] = PartState(sum(status.st_size for status in inside), len(inside), changed)
    return states


def file_state(path: str) -> str:
    """Return a text that changes when a file does."""
    try:
        status = os.lstat(path)
    except OSError as error:
        return f" {error.errno}"
    return f" {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
