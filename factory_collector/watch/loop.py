"""Decides what to index when. All that it knows can be lost: a new start looks at everything."""

import logging
import math
import multiprocessing
import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from msgspec import Struct, field

from factory_collector.discover.file_names import as_text
from factory_collector.index.database import open_index
from factory_collector.indexing.update import IndexReport, update_index, update_jobs
from factory_collector.model.phrases import count
from factory_collector.parallel import follow_parent
from factory_collector.watch.changes import Changes
from glidein_plugin.common.errors import InputError

_log = logging.getLogger(__name__)
SCAN_SECONDS = 600
_SOONEST_SECONDS, _LATEST_RETRY_SECONDS = 3, 30
# Reading an event log again, or scanning without the kernel's help, takes at most this share of the time.
_DUTY = 0.05


class Watcher(Struct):
    """Indexes what changes in the trees.

    Each of the ``chores`` has a process of its own, so that it delays no glidein. Those that have ended are started
    again as often as a scan.
    """

    index: Path
    trees: Sequence[Path]
    chores: Sequence[Callable[[], None]] = ()
    scan_seconds: int = SCAN_SECONDS
    workers: int | None = None
    _scan_at: float = 0
    _chore_at: float = 0
    _chore_processes: dict[Callable[[], None], BaseProcess] = field(default_factory=dict)
    _event_logs_at: dict[Path, float] = field(default_factory=dict)
    _absent: list[Path] = field(default_factory=list)
    _said: set[str] = field(default_factory=set)

    def run(self) -> None:
        """Run until interrupted."""
        changes, failures = Changes(), 0
        while True:
            try:
                self._index_what_is_due(changes)
                if failures:
                    _log.warning("indexing works again")
                    self._said.clear()
                failures = 0
            except (InputError, OSError) as error:
                self._warn_once(f"{error}; trying again until it works")
                failures += 1
                self._scan_at = time.monotonic() + min(_LATEST_RETRY_SECONDS, failures)
                changes.lost_track = False
            self._start_chores()
            if failures:
                time.sleep(max(0, self._scan_at - time.monotonic()))
            changes.wait(0 if failures else self._idle_seconds(changes))

    def _idle_seconds(self, changes: Changes) -> float:
        if changes.changing or changes.event_logs or changes.lost_track:
            return 0.5
        if self._absent:
            return min(_SOONEST_SECONDS, self.scan_seconds)
        return max(0.1, min(self._scan_at, self._chore_at if self.chores else math.inf) - time.monotonic())

    def _index_what_is_due(self, changes: Changes) -> None:
        if changes.lost_track or any(tree.is_dir() for tree in self._absent):
            # A new directory is seldom alone, and is not filled yet.
            changes.lost_track, self._scan_at = False, min(self._scan_at, time.monotonic() + 1)
        if time.monotonic() >= self._scan_at:
            self._scan(changes)
        due: dict[Path, set[str]] = defaultdict(set)
        for directory, job in changes.take_settled():
            due[directory].add(job)
        for directory in changes.event_logs:
            if time.monotonic() >= self._event_logs_at.get(directory, 0):
                due.setdefault(directory, set())
        if due:
            started = time.monotonic()
            changes.event_logs -= due.keys()
            with open_index(self.index, create=True) as connection:
                self._report(update_jobs(connection, due, set(changes.changing), workers=self.workers))
            self._event_logs_at |= dict.fromkeys(due, _after_a_rest(started))

    def _scan(self, changes: Changes) -> None:
        started = time.monotonic()
        present = [Path(os.path.realpath(tree)) for tree in self.trees if tree.is_dir()]
        for tree in self.trees:
            if not tree.is_dir():
                self._warn_once(f"{as_text(tree)} is not there; waiting for it")
        for tree in present:
            changes.watch_tree(tree)
        with open_index(self.index, create=True) as connection:
            self._report(update_index(connection, present, workers=self.workers))
        self._absent = [tree for tree in self.trees if Path(os.path.realpath(tree)) not in present]
        self._scan_at = min(time.monotonic() + self.scan_seconds, _after_a_rest(started) if changes.blind else math.inf)

    def _report(self, report: IndexReport) -> None:
        # A file that cannot be read is tried again at every scan.
        for problem in report.problems:
            self._warn_once(problem)
        # Most changes are events of jobs that have returned nothing yet.
        if report.nodes:
            _log.info("Indexed %s (%s).", count(report.indexed, "glidein"), count(report.nodes, "node"))

    def _warn_once(self, text: str) -> None:
        if len(self._said) > 10000:
            self._said.clear()
        if text not in self._said:
            self._said.add(text)
            _log.warning(text)

    def _start_chores(self) -> None:
        if time.monotonic() < self._chore_at:
            return
        self._chore_at = time.monotonic() + self.scan_seconds
        for chore in self.chores:
            if not (chore in self._chore_processes and self._chore_processes[chore].is_alive()):
                process = multiprocessing.get_context("fork").Process(target=_as_child, args=[chore])
                process.start()
                self._chore_processes[chore] = process

    def stop_chores(self) -> None:
        """End the chores, and the programs that they have started."""
        for process in self._chore_processes.values():
            if process.pid and process.is_alive():
                process.kill()
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def _after_a_rest(started: float) -> float:
    """Return when to repeat work that began at ``started`` and has just ended."""
    now = time.monotonic()
    return now + max(_SOONEST_SECONDS, min(60, (now - started) / _DUTY))


def _as_child(chore: Callable[[], None]) -> None:
    os.setsid()
    follow_parent()
    os.nice(5)
    chore()
