"""Works out which glideins of a tree have to be read: those whose files, events or rules have changed."""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.discover.file_names import as_text, job_number
from factory_collector.discover.folder import PartStates, part_states
from factory_collector.discover.given_path import job_at
from factory_collector.discover.tree import Directory, JobFiles, factory_job, list_directory, walk_tree
from factory_collector.index import places, store
from factory_collector.index.database import Connection
from factory_collector.index.rows import load_history
from factory_collector.indexing.copies import Lookalikes
from factory_collector.indexing.event_news import read_event_news
from factory_collector.indexing.pulled_or_returned import replaces_pull
from factory_collector.indexing.reused_ids import Task, is_later_job, is_zone_shift
from factory_collector.model.glidein import DIAGNOSIS_VERSION, History, Rule
from factory_collector.read.event_logs import find_history
from glidein_plugin.common import names
from glidein_plugin.common.errors import InputError


class Newcomer(NamedTuple):
    """A job that is new to its directory, and may be a glidein that the index has from another one."""

    files: JobFiles
    news: History | None
    states: PartStates


class Plan(Struct, dict=True):
    """What one run has to do. The ``newcomers`` are settled, and ``event_logs`` stored, once the tasks are done."""

    connection: Connection
    rules: Sequence[Rule]
    tasks: dict[Path, dict[str, Task]] = field(default_factory=dict)
    newcomers: list[Newcomer] = field(default_factory=list)
    vanished_copies: list[tuple[Path, str]] = field(default_factory=list)
    removed: set[int] = field(default_factory=set)
    event_logs: dict[Path, store.EventLogProgress] = field(default_factory=dict)
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)
    # These wait for ``work_out_tasks``, which takes them out.
    _listed: dict[Path, Directory] = field(default_factory=dict)
    _single_jobs: list[JobFiles] = field(default_factory=list)

    @cached_property
    def lookalikes(self) -> Lookalikes:
        return Lookalikes(places.all_directories(self.connection))

    @property
    def has_work(self) -> bool:
        return bool(self.tasks or self.newcomers or self._listed or self._single_jobs)

    @property
    def most_tasks(self) -> int:
        """The tasks so far, and the jobs that have yet to be looked at."""
        return sum(map(len, self.tasks.values())) + sum(len(each.jobs) for each in self._listed.values())

    def work_out_tasks(self) -> Iterator[Task]:
        """Yield all tasks. Each directory is looked at only when its turn comes, so that reading can start at once."""
        listed = dict.fromkeys(self._listed)
        for path in listed:
            self._add_directory(_listed_again(self._listed.pop(path)))
            yield from self.tasks.get(path, {}).values()
        while self._single_jobs:
            if (files := self._single_jobs.pop(0)).directory not in listed:
                self._add_one_job(files)
        yield from (task for path, its in self.tasks.items() if path not in listed for task in its.values())

    def has_task_elsewhere(self, files: JobFiles) -> bool:
        """Tell whether a job with this id is about to be read in a directory of which this one may be a copy."""
        lookalikes = self.lookalikes.of(files.directory)
        return any(files.job in self.tasks[other] for other in self.tasks.keys() & lookalikes)

    def rows_elsewhere(self, files: JobFiles) -> list[Path]:
        """Return the directories that have a glidein with this id, and of which this one may be a copy."""
        if not (lookalikes := self.lookalikes.of(files.directory)):
            return []
        return [other for other in places.directories_with_job(self.connection, files.job) if other in lookalikes]

    def add_settled(self, newcomer: Newcomer) -> None:
        """Look at a newcomer that is no copy: a new glidein, or one whose row has been moved to it."""
        self._consider(*newcomer, is_settled=True)

    def add(self, tree: Path) -> None:
        """List a whole tree, or note one job's file."""
        if names.FACTORY_FILE.fullmatch(tree.name):
            self._single_jobs.append(job_at(tree))
            return
        unlisted: list[Path] = []

        def on_error(path: Path, reason: str) -> None:
            if path == tree:
                raise InputError(f"{path}: {reason}")
            unlisted.append(path)
            self.problems.append(f"cannot read {as_text(path)}: {reason}")

        unseen = set(store.known_directories(self.connection, tree))
        for directory in walk_tree(tree, on_error):
            if directory.jobs or directory.event_logs or directory.path in unseen:
                self._listed[directory.path] = directory
            unseen.discard(directory.path)
        for path in unseen:
            if not any(path.is_relative_to(parent) for parent in unlisted):
                self._listed[path] = Directory(path)

    def add_jobs(self, path: Path, jobs: Collection[str], not_yet: Collection[str]) -> None:
        """Look only at these jobs of a directory, and at those with new events. ``not_yet`` are still arriving."""
        histories = self._changed_histories(_listed_or_empty(path))
        for job in sorted({*jobs, *histories}, key=job_number):
            known, news = store.known_glideins(self.connection, path, job), histories.get(job)
            if job not in jobs and known and news == load_history(known[-1].history):
                continue
            if job in not_yet:
                # An event log is read only when it has changed. So store the job's events now, or have it read again.
                if news and not any(each.parts for each in known):
                    self._consider(JobFiles(path, job), news)
                elif news:
                    self.event_logs.pop(path, None)
            elif (files := factory_job(path, job)).parts or known or news:
                self._consider(files, news)

    def add_pulled(self, files: JobFiles, pulled: Path) -> None:
        """Look at a job whose logs have been fetched into the directory ``pulled``."""
        self._consider(files, None, pulled_into=pulled)

    def _add_one_job(self, files: JobFiles) -> None:
        self._consider(files, find_history(list_directory(files.directory)[0], files.job))

    def _add_directory(self, directory: Directory) -> None:
        histories = self._changed_histories(directory)
        with_logs = store.glideins_with_logs(self.connection, directory.path)
        latest = {job: known for job, known in with_logs if not known.superseded}
        jobs = {job: JobFiles(directory.path, job) for job in histories} | {each.job: each for each in directory.jobs}
        with_rows = store.jobs_among(self.connection, directory.path, jobs.keys() - latest.keys())
        for job, files in jobs.items():
            known, news, states = latest.get(job), histories.get(job), part_states(files)
            if known and _is_up_to_date(known, fingerprint(self.rules, states), news):
                self.unchanged += 1
            else:
                self._consider(files, news, states, is_new=not known and job not in with_rows)
        self.removed.update(known.id for job, known in with_logs if job not in jobs)
        gone = places.copies_in(self.connection, directory.path).keys() - {each.job for each in directory.jobs}
        self.vanished_copies += ((directory.path, job) for job in gone)

    def _changed_histories(self, directory: Directory) -> dict[str, History]:
        problems: list[str] = []
        news = read_event_news(self.connection, directory, problems)
        self.problems += (f"{as_text(directory.path.name)}: {problem}" for problem in problems)
        if news.progress:
            self.event_logs[directory.path] = news.progress
        return news.histories

    def _consider(
        self,
        files: JobFiles,
        news: History | None,
        states: PartStates | None = None,
        pulled_into: Path | None = None,
        *,
        is_new: bool = False,
        is_settled: bool = False,
    ) -> None:
        """Add a task for a job id, unless the index is up to date with its files and the ``news`` of its event log."""
        # Taken before reading: a file that changes meanwhile is then read again next time.
        states = states or part_states(files)
        known = [] if is_new else store.known_glideins(self.connection, files.directory, files.job)
        if not known and not is_settled and (self.has_task_elsewhere(files) or self.rows_elsewhere(files)):
            self.newcomers.append(Newcomer(files, news, states))
            return
        history, is_resubmitted, pulled = news, False, None
        if known:
            *earlier, latest = known
            if any(load_history(each.history) == news for each in earlier):
                news = None
            history, is_resubmitted = _merged(latest, news), bool(news and is_later_job(news, latest))
            theirs = (part for part in states if any(each.has_read(files.only(part), states) for each in earlier))
            own = files.only(~sum(theirs))
            if not is_resubmitted and (pulled := _pulled_files(own, latest, pulled_into)):
                states = part_states(pulled)
                if not states:
                    self.removed.add(latest.id)
                    return
            elif not is_resubmitted and latest.logs == "removed" and not latest.parts and not own.has_returned:
                return  # What was pulled has expired, and its result stays.
        digest = fingerprint(self.rules, states)
        if known and not is_resubmitted:
            if _is_up_to_date(latest, digest, news):
                self.unchanged += 1
                return
            if digest == latest.fingerprint and latest.parts & ~files.only(~latest.foreign_parts).parts:
                return  # Some of its files are gone, and the index keeps what it read from all of them.
        if not any(each.has_read(files, states) for each in known):
            known = [store.with_node_names(self.connection, each) for each in known]
        task = Task(files, history, states, digest, tuple(known), is_resubmitted, pulled)
        self.tasks.setdefault(files.directory, {})[files.job] = task


def fingerprint(rules: Sequence[Rule], states: PartStates) -> str:
    """Return a digest that changes when a glidein's files do, or the rules by which they are read."""
    return hashlib.blake2b(os.fsencode(f"{DIAGNOSIS_VERSION} {rules} {states}"), digest_size=12).hexdigest()


def _listed_or_empty(path: Path) -> Directory:
    try:
        return list_directory(path)[0]
    except (FileNotFoundError, NotADirectoryError):
        return Directory(path)


def _listed_again(directory: Directory) -> Directory:
    """In a large tree the first listing is minutes old, and the event log would tell of files that it lacks."""
    if os.path.realpath(directory.path) != os.fspath(directory.path):
        return Directory(directory.path)  # A link has taken its place.
    try:
        return _listed_or_empty(directory.path)
    except OSError:
        return directory


def _pulled_files(returned: JobFiles, known: store.KnownGlidein, pulled_into: Path | None) -> JobFiles | None:
    """Return a job's pulled files, unless it has none or has returned better ones."""
    if not pulled_into and known.logs == "pulled" and known.kept:
        pulled_into = Path(os.fsdecode(known.kept))
    if not pulled_into:
        return None
    return None if replaces_pull(returned, pulled_into) else factory_job(pulled_into, returned.job)


def _merged(known: store.KnownGlidein, news: History | None) -> History | None:
    """Return the later of the two histories. Of two readings of one, the new one counts."""
    stored = load_history(known.history)
    if not news:
        return stored
    return news if stored and is_zone_shift(news, stored) else news.or_later(stored)


def _is_up_to_date(known: store.KnownGlidein, digest: str, news: History | None) -> bool:
    has_new_events = news and _merged(known, news) != load_history(known.history)
    return digest == known.fingerprint and not (has_new_events or known.unreadable or known.logs == "removed")
