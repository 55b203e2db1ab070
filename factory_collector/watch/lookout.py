"""Looks at the running glideins at regular times. Each site has a thread, so that none waits for another."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.index.database import has_index, open_index
from factory_collector.model.phrases import duration
from factory_collector.remote.running import MOST_SITES, RunningJob, SiteReport, find_running, look_at_site
from factory_collector.watch.backoff import Backoff
from glidein_plugin.common.errors import InputError

_log = logging.getLogger(__name__)
# A younger job may not have got as far as its launcher, and is asked about in every round.
_START_SECONDS = 900


class _Look(NamedTuple):
    began_in_round: int
    report: Future[SiteReport]


class Lookout(Struct):
    """Starts a round of looks every ``interval`` seconds. ``timeout`` and ``most_bytes`` are as for ``pull``."""

    index: Path
    interval: float
    timeout: int
    most_bytes: int
    _round: int = 0
    _threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(MOST_SITES))
    _under_way: dict[str, _Look] = field(default_factory=dict)
    _sites: Backoff = field(default_factory=Backoff)
    _jobs: Backoff = field(default_factory=Backoff)
    _last_said: dict[str, list[str]] = field(default_factory=dict)

    def run(self) -> None:
        """Run until the process is ended."""
        while True:
            started = time.monotonic()
            try:
                self.start_round()
                self._say_if_new("", [])
            except (InputError, OSError) as error:
                self._say_if_new("", [f"cannot look at the running glideins: {error}"])
            time.sleep(max(0, started + self.interval - time.monotonic()))

    def start_round(self) -> list[Future[SiteReport]]:
        """Start a look at each site whose turn it is, and return them."""
        self._round += 1
        for site in [site for site, look in self._under_way.items() if look.report.done()]:
            self._take_note(site, self._under_way.pop(site))
        if not has_index(self.index):
            return []
        with open_index(self.index) as connection:
            by_site = find_running(connection).by_site
        self._jobs.keep_only({job.key for jobs in by_site.values() for job in jobs})
        started = []
        for site, jobs in by_site.items():
            due = [job for job in jobs if self._jobs.is_due(job.key, self._round)]
            if due and site not in self._under_way and self._sites.is_due(site, self._round):
                started.append(self._threads.submit(self._look, site, due))
                self._under_way[site] = _Look(self._round, started[-1])
        return started

    def _look(self, site: str, jobs: list[RunningJob]) -> SiteReport:
        report = look_at_site(self.index, site, jobs, self.timeout, self.most_bytes)
        errors = [f"{report.error}; until that mends, the site is asked less and less often"] if report.error else []
        self._say_if_new(site, [*report.problems, *errors])
        return report

    def _take_note(self, site: str, look: _Look) -> None:
        report, last_round = look.report.result(), self._round - 1
        for job in report.seen:
            self._jobs.hit(job.key)
        for job in report.passed_over:
            if time.time() - job.started > _START_SECONDS:
                self._jobs.miss(job.key, last_round)
        is_slow = look.began_in_round < last_round
        if report.error or is_slow:
            if self._sites.miss(site, last_round) == 1 and not report.error:
                _log.warning("a look at %s took %s, so it is asked less often", site, duration(round(report.seconds)))
        elif self._sites.hit(site):
            _log.warning("%s answers in time again", site)

    def _say_if_new(self, subject: str, warnings: list[str]) -> None:
        for warning in warnings:
            if warning not in self._last_said.get(subject, ()):
                _log.warning(warning)
        self._last_said[subject] = warnings
