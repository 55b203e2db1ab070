"""Works out which glideins of a tree have to be read: those whose files, events or rules have changed."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from factory_collector.diagnose.model import DAY, DIAGNOSIS_VERSION, History, Rule
from factory_collector.discover.folder import file_state, fingerprint
from factory_collector.discover.tree import (
    Directory,
    JobFiles,
    as_text,
    factory_job,
    job_at,
    job_number,
    list_directory,
    walk_tree,
)
from factory_collector.index import store
from factory_collector.index.database import Connection
from factory_collector.index.rows import dump_history, load_history
from glidein_plugin import names
from glidein_plugin.errors import InputError


@dataclass(frozen=True, slots=True)
class Task:
    """One glidein to read. ``history`` is in its stored form, which is small.

    ``pulled`` are the files to read, if not those in the tree.
    """

    files: JobFiles
    history: str | None
    fingerprint: str
    file_count: int
    pulled: JobFiles | None = None


@dataclass
class Plan:
    """What one run has to do. ``event_logs`` may be stored only once the tasks have been."""

    connection: Connection
    rules: Sequence[Rule]
    tasks: dict[tuple[Path, str], Task] = field(default_factory=dict)
    removed: set[int] = field(default_factory=set)
    event_logs: dict[Path, dict[str, str]] = field(default_factory=dict)
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)

    def add(self, tree: Path) -> None:
        if names.FACTORY_FILE.fullmatch(tree.name):
            self._add_one_job(job_at(tree))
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
                self._add_directory(directory)
            unseen.discard(directory.path)
        for path in unseen:
            if not any(path.is_relative_to(parent) for parent in unlisted):
                self._add_directory(Directory(path))

    def add_jobs(self, path: Path, jobs: Collection[str], not_yet: Collection[str]) -> None:
        """Look only at these jobs of a directory, and at those with new events. ``not_yet`` are still arriving."""
        try:
            directory = list_directory(path)[0]
        except (FileNotFoundError, NotADirectoryError):
            directory = Directory(path)
        directory_id = store.find_directory(self.connection, path)
        histories = self._changed_histories(directory, directory_id)
        for job in sorted({*jobs, *histories}, key=job_number):
            known, news = store.known_job(self.connection, directory_id, job), histories.get(job)
            if job not in jobs and known and dump_history(news) == known.history:
                continue
            if job in not_yet:
                # Its events will not be read again, so its row gets them now.
                if news and not (known and known.parts):
                    self._consider(JobFiles(path, job), known, news)
                elif news:
                    self.event_logs.pop(path, None)
            elif (files := factory_job(path, job)).parts or known or news:
                self._consider(files, known, news)

    def add_pulled(self, files: JobFiles, pulled: Path) -> None:
        known = store.known_job(self.connection, store.find_directory(self.connection, files.directory), files.job)
        if known and not files.has_returned:
            known = known._replace(logs="pulled", kept=os.fsencode(pulled), parts=0)
        self._consider(files, known, None)

    def _add_one_job(self, files: JobFiles) -> None:
        from factory_collector.diagnose.history import find_history

        known = store.known_job(self.connection, store.find_directory(self.connection, files.directory), files.job)
        self._consider(files, known, find_history(list_directory(files.directory)[0], files.job))

    def _add_directory(self, directory: Directory) -> None:
        directory_id = store.find_directory(self.connection, directory.path)
        histories = self._changed_histories(directory, directory_id)
        known = store.jobs_with_logs(self.connection, directory_id)
        jobs = {job: JobFiles(directory.path, job) for job in histories} | {each.job: each for each in directory.jobs}
        for job, files in jobs.items():
            row = known.pop(job, None) or store.known_job(self.connection, directory_id, job)
            self._consider(files, row, histories.get(job))
        self.removed.update(row.id for row in known.values())

    def _changed_histories(self, directory: Directory, directory_id: int | None) -> dict[str, History]:
        known = store.known_event_logs(self.connection, directory_id)
        states = {name: file_state(os.path.join(directory.path, name)) for name in directory.event_logs}
        histories: dict[str, History] = {}
        for name in [name for name, state in states.items() if state != known.get(name)]:
            from factory_collector.diagnose.history import read_histories

            problems: list[str] = []
            for job, history in read_histories(directory.path / name, problems).items():
                histories[job] = history.or_later(histories.get(job))
            self.problems += (f"{as_text(directory.path.name)}: {problem}" for problem in problems)
            if not os.access(directory.path / name, os.R_OK):
                del states[name]
        if states != known:
            self.event_logs[directory.path] = states
        return histories

    def _consider(self, files: JobFiles, known: store.Known | None, news: History | None) -> None:
        pulled = None
        if known and known.logs == "pulled" and known.kept and not files.has_returned:
            pulled = factory_job(Path(os.fsdecode(known.kept)), files.job)
            if not pulled.parts:
                self.removed.add(known.id)
                return
        if known and known.logs == "removed" and not known.parts and not files.has_returned:
            return  # What was pulled has expired, and its result stays.
        # The factory's cleaner takes a glidein's files one by one, and leaves its folder. What the index has read
        # from all of them is better than what it would read from the rest.
        if known and known.parts & ~files.parts and not _is_another_job(files, known):
            if known.logs == "present":
                self.removed.add(known.id)
            return
        stored = known.history if known else None
        history = dump_history(news.or_later(load_history(stored))) if news else stored
        # Taken before reading: a file that changes meanwhile is then read again next time.
        digest, file_count = fingerprint_under(self.rules, pulled or files)
        if (
            known
            and (digest, history) == (known.fingerprint, stored)
            and not known.unreadable
            and known.logs != "removed"
        ):
            self.unchanged += 1
        else:
            self.tasks[files.directory, files.job] = Task(files, history, digest, file_count, pulled)


def fingerprint_under(rules: Sequence[Rule], files: JobFiles) -> tuple[str, int]:
    return fingerprint(files, f"{DIAGNOSIS_VERSION} {rules}")


def _is_another_job(files: JobFiles, known: store.Known) -> bool:
    """A schedd that has lost its queue gives out old ids again."""
    return known.logs == "removed" and bool(files.stdout) and (files.arrival() or 0) > known.time + 30 * DAY
