"""Finds the glidein that is meant by ``30.0``, ``30``, ``ENTRY/30.0``, ``30.0~1``, ``ENTRY/latest`` or a path."""

import os
import re
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from factory_collector.discover.file_names import as_text
from factory_collector.discover.given_path import job_at
from factory_collector.discover.tree import JobFiles, list_directory
from factory_collector.index import lookup
from factory_collector.index.database import Connection, open_index, read_index, transaction
from factory_collector.logs.looks import is_from_a_look
from factory_collector.logs.sources import JobSources, gather_sources
from factory_collector.model.glidein import Glidein, Rule
from factory_collector.model.phrases import from_a_look
from factory_collector.query.exported import open_export
from glidein_plugin.common.errors import InputError, NothingMatchedError
from glidein_plugin.common.names import NODES_SUFFIX

_INDEX_SECONDS = 60
REFERENCE = re.compile(
    r"(?:(?P<entry>[^/]+)/)?"
    r"(?:(?P<cluster>[0-9]{1,12})(?:\.(?P<proc>[0-9]{1,12}))?(?:~(?P<nth>[0-9]{1,6}))?|(?<=/)(?P<latest>latest))"
)


class FoundJob(Struct, frozen=True, dict=True):
    """A glidein's files as they are now, and their diagnosis where the index or an export has it."""

    files: JobFiles
    indexed: Glidein | None = None
    had_logs: bool = True
    had_folder: bool = False
    event_log: Path | None = None

    @property
    def logs_removed(self) -> bool:
        """It had logs, and they are gone."""
        return self.had_logs and (not self.files.parts or self.pruned)

    @property
    def pruned(self) -> bool:
        """Its nodes' folder is gone, and the factory has yet to remove the rest."""
        return self.had_folder and bool(self.files.parts) and not self.files.folder

    @property
    def caveat(self) -> str | None:
        """What a reader of its logs has to know, if they may not be whole."""
        return from_a_look(self.files.arrival()) if is_from_a_look(self.files) else None

    @cached_property
    def sources(self) -> JobSources:
        """Where each node's streams are."""
        return gather_sources(self.files)

    def with_verdicts(self) -> "FoundJob":
        """Return the same job, whose files need not be diagnosed again."""
        return replace(self, indexed=self.glidein())

    def glidein(self, rules: Sequence[Rule] | None = None) -> Glidein:
        """Return the index's diagnosis. Without one, or with ``rules``, the files are read afresh."""
        if self.indexed and (rules is None or not self.files.parts or self.pruned):
            return self.indexed
        # Importing these takes as long as all the rest of "show".
        from factory_collector.pipeline import diagnose_job
        from factory_collector.read.event_logs import find_history

        try:
            history = find_history(list_directory(self.files.directory)[0], self.files.job)
        except OSError:
            history = None
        history = history or (self.indexed.history if self.indexed else None)
        afresh = diagnose_job(self.files, history, rules or ())
        return replace(afresh, indexed_site=self.indexed.indexed_site) if self.indexed else afresh


def find_job(reference: str, index: Path) -> FoundJob:
    """Return the one glidein that a reference or a path means."""
    match = REFERENCE.fullmatch(reference)
    if not match or (match["entry"] and os.path.lexists(reference)):
        if exported := open_export(Path(reference)):
            return FoundJob(*exported)
        return _indexed_at(reference, index) or FoundJob(job_at(Path(reference)))
    with open_index(index) as connection, transaction(connection, write=False):
        found = indexed_jobs(connection, reference)
        if not found:
            raise NothingMatchedError(f"no job {reference} in {index}; 'glidein-logs ls' lists what is indexed")
        if len(found) > 1:
            raise InputError(f"{reference} is {len(found)} glideins; name one of: {_choices(connection, found)}")
        return load_job(connection, found[0])


def _indexed_at(reference: str, index: Path) -> FoundJob | None:
    """Return the indexed glidein whose stdout has or had this path, unless its logs are there. ``~N`` may follow."""
    directory, name = os.path.split(reference)
    match = re.fullmatch(r"job\.(?P<job>[0-9.]+)\.out(?P<nth>~[0-9]+)?", name)
    is_there = os.path.lexists(reference)
    if not match or (is_there and os.path.lexists(reference.removesuffix(".out") + NODES_SUFFIX)):
        return None
    # A path needs no index, so one that cannot be opened is no obstacle.
    with suppress(InputError), read_index(index, _INDEX_SECONDS) as connection:
        for listed in indexed_jobs(connection, match["job"] + (match["nth"] or "")):
            if listed.tree_directory in (Path(os.path.abspath(directory)), Path(os.path.realpath(directory))):
                has_copy = listed.directory != listed.tree_directory
                return load_job(connection, listed) if has_copy or not is_there else None
    return None


def unique_reference(connection: Connection, listed: lookup.ListedGlidein) -> str:
    """Return a JOB that means this glidein and no other."""
    label = f"{listed.glidein.entry}/{listed.name}"
    if len(indexed_jobs(connection, label)) == 1:
        return label
    # One entry has a directory for each frontend user, and only the path tells those apart.
    return f"{listed.tree_directory}/job.{listed.glidein.job}.out{listed.name.removeprefix(listed.glidein.job)}"


def indexed_jobs(connection: Connection, reference: str, directory_id: int = 0) -> list[lookup.ListedGlidein]:
    """Return the glideins that a reference can mean. It is never taken for a path.

    An id that was given out again means its latest glidein, unless ``~N`` or ``directory_id`` chooses another.
    """
    if not (match := REFERENCE.fullmatch(reference)):
        return []
    if match["latest"]:
        entries = dict.fromkeys((match["entry"], match["entry"].removeprefix("entry_")))
        return [latest for entry in entries if (latest := lookup.latest_glidein(connection, as_text(entry)))][:1]
    found = [each for each in lookup.find_clusters(connection, [int(match["cluster"])]) if _fits(each, match)]
    if chosen := [each for each in found if each.directory_id == directory_id]:
        return chosen
    found.sort(key=lambda each: (each.glidein.entry, each.glidein.job, not each.superseded, each.generation))
    return list({(each.tree_directory, each.glidein.job): each for each in found}.values())


def indexed_during(
    connection: Connection, references: Collection[str], first: int, last: int
) -> dict[str, lookup.ListedGlidein]:
    """Return the glideins that these ``ENTRY/JOB`` meant between two times, as far as the index still has them."""
    wanted = set(references)
    clusters = {int(match["cluster"]) for match in map(REFERENCE.fullmatch, wanted) if match}
    found: dict[str, lookup.ListedGlidein] = {}
    for listed in sorted(lookup.find_clusters(connection, clusters), key=lambda each: each.sort_key):
        glidein, history = listed.glidein, listed.glidein.history
        began = min(filter(None, (glidein.started, history.submitted if history else None)), default=listed.time)
        if (reference := f"{glidein.entry}/{glidein.job}") in wanted and began <= last and first <= listed.time:
            found.setdefault(reference, listed)
    return found


def load_job(connection: Connection, listed: lookup.ListedGlidein) -> FoundJob:
    """Return an indexed glidein with its nodes, and its files as they are now."""
    glidein = lookup.with_nodes(connection, listed)
    event_log = listed.tree_directory / glidein.history.file if glidein.history else None
    return FoundJob(listed.files(), glidein, listed.had_logs, listed.had_folder, event_log)


def _fits(listed: lookup.ListedGlidein, match: re.Match[str]) -> bool:
    entry, proc = listed.glidein.entry, listed.glidein.job.partition(".")[2]
    if match["nth"] and int(match["nth"]) != listed.generation + 1:
        return False
    return match["entry"] in (None, entry, f"entry_{entry}") and (not match["proc"] or int(match["proc"]) == int(proc))


def _choices(connection: Connection, found: list[lookup.ListedGlidein]) -> str:
    """List as many as fit a line that is not cut, each in the form in which a shell takes it."""
    choices = [shlex.quote(unique_reference(connection, listed)) for listed in found[:20]]
    while len(choices) > 1 and len(", ".join(choices)) > 1000:
        choices.pop()
    return ", ".join(choices) + (", ..." if len(found) > len(choices) else "")
