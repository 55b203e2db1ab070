"""Finds the job that an operator means, as it stands now and not as it was last indexed."""

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from factory_collector.discover.tree import JobFiles, factory_job, walk_tree
from factory_collector.index.database import Connection, open_index
from factory_collector.index.lookup import ListedGlidein
from factory_collector.index.store import indexed_trees
from factory_collector.indexing.pulled_or_returned import listing_of, replaces_pull
from factory_collector.indexing.update import update_index
from factory_collector.model.glidein import History, State
from factory_collector.query.jobs import REFERENCE, indexed_jobs
from factory_collector.read.event_logs import read_histories
from factory_collector.remote.fetch import Target
from factory_collector.remote.route import find_route
from glidein_plugin.common.errors import InputError, NothingMatchedError


class Located(Struct, frozen=True):
    """What the factory's directory holds of a job. ``listed`` is None if the index lacks it, and is read-only."""

    files: JobFiles
    history: History | None
    listed: ListedGlidein | None = None

    @property
    def is_stale(self) -> bool:
        """Whether the event log or the directory has news that the index lacks."""
        listed = self.listed
        if not listed or listed.glidein.history != self.history:
            return True
        return self.has_final_logs and not (listed.had_logs and listed.directory == listed.tree_directory)

    @property
    def has_final_logs(self) -> bool:
        """Whether the factory's directory holds logs, and no pull has brought fuller ones."""
        listed = self.listed
        if listed and listed.directory != listed.tree_directory and listed.directory.is_dir():  # Not an archive.
            return replaces_pull(self.files, listed.directory)
        return self.files.has_returned

    @property
    def is_worth_pulling(self) -> bool:
        """Whether the site may have more. A held or removed job can return its own streams without its nodes'."""
        was_cut_off = bool(self.history and self.history.state in (State.HELD, State.REMOVED))
        return not self.has_final_logs or (was_cut_off and not listing_of(self.files).nodes)

    def target(self, timeout: int) -> Target:
        """Return where to ask for the job's logs, or raise why there is no such place."""
        job, history = self.files.job, self.history
        if not history:
            raise InputError(f"no event log names job {job}, so it is not known how it reached its site")
        if history.state == State.QUEUED and not history.reached_site:
            raise NothingMatchedError(f"job {job} is still queued at the factory, and has no logs yet")
        return Target(job, find_route(self.files.directory / history.file, job), history.state, timeout)


def locate(connection: Connection, reference: str, on_wait: Callable[[], None], *, fresh: bool = False) -> Located:
    """Find a job. The trees are indexed first if it is new, or with ``fresh`` if its row is out of date."""
    if not REFERENCE.fullmatch(reference):
        raise InputError(f"{reference}: name the job as 30.0, 30 or ENTRY/30.0; a path's logs are here already")
    found = [_as_it_stands(listed) for listed in indexed_jobs(connection, reference)]
    if not found or (fresh and any(each.is_stale for each in found)):
        update_index(connection, _trees(connection), on_wait=on_wait)
        found = [_as_it_stands(listed) for listed in indexed_jobs(connection, reference)]
    return _the_one(found, reference)


def locate_as_reader(index: Path, reference: str, on_wait: Callable[[], None]) -> Located:
    """Find a job for someone who may be unable to write the index. A new job is then sought in the event logs."""
    try:
        with open_index(index) as connection:
            return locate(connection, reference, on_wait)
    except NothingMatchedError:
        raise
    except (InputError, OSError):
        with open_index(index) as connection:
            if indexed_jobs(connection, reference):
                raise
            trees = _trees(connection)
    return _the_one(list(_search_event_logs(trees, reference)), reference)


def _trees(connection: Connection) -> list[Path]:
    return [tree for tree in indexed_trees(connection) if tree.exists()]


def _as_it_stands(listed: ListedGlidein) -> Located:
    job, history = listed.glidein.job, listed.glidein.history
    if history:
        history = read_histories(listed.tree_directory / history.file, [], job).get(job, history)
    return Located(factory_job(listed.tree_directory, job).only(~listed.foreign_parts), history, listed)


def _search_event_logs(trees: list[Path], reference: str) -> Iterator[Located]:
    wanted = REFERENCE.fullmatch(reference)
    if not wanted or wanted["latest"]:
        return
    directories = {each.path: each for tree in trees for each in walk_tree(tree, lambda *_: None)}
    for path, directory in directories.items():
        if wanted["entry"] not in (None, path.name, path.name.removeprefix("entry_")):
            continue
        histories: dict[str, History] = {}
        only = wanted["proc"] and f"{int(wanted['cluster'])}.{int(wanted['proc'])}"
        for name in directory.event_logs:
            for job, history in read_histories(path / name, [], only).items():
                if job.startswith(f"{int(wanted['cluster'])}."):
                    histories[job] = history.or_later(histories.get(job))
        yield from (Located(factory_job(path, job), history) for job, history in histories.items())


def _the_one(found: list[Located], reference: str) -> Located:
    if not found:
        raise NothingMatchedError(f"no job {reference} in the indexed trees; 'glidein-logs ls' lists what is there")
    if len(found) > 1:
        labels = [f"{each.files.entry}/{each.files.job}" for each in found]
        # Only an old job whose id has been used again can share its entry with another.
        if len(set(labels)) == 1:
            return max(found, key=lambda each: (each.history and each.history.submitted) or 0)
        raise InputError(f"{reference} is {len(found)} glideins; name one of: {', '.join(labels[:20])}")
    return found[0]
