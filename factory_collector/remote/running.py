"""Looks at the running glideins of several nodes: which are at which site, and one look at all of one site."""

import functools
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from factory_collector.discover.opening import UnreadableError
from factory_collector.discover.tree import factory_job
from factory_collector.index.database import Connection, open_index
from factory_collector.index.lookup import ListedGlidein
from factory_collector.index.running import awaited_glideins
from factory_collector.indexing.outdated import give_up_on
from factory_collector.indexing.pulled import index_pulled, pulled_directory
from factory_collector.indexing.pulled_or_returned import listing_of
from factory_collector.logs.sources import read_record
from factory_collector.remote.install import staging_beside
from factory_collector.remote.look_answer import Question, ask_site
from factory_collector.remote.look_store import read_holdings, store_look
from factory_collector.remote.route import Route, last_submissions, parse_route, went_to_a_batch_system
from glidein_plugin.common.errors import InputError

# How many are asked at once. It is far more than a factory has, since no site may wait for a dead one.
MOST_SITES = 200
_STALL_SECONDS = 900


class RunningJob(NamedTuple):
    """A glidein that runs, as its event log says, and the way to its sandbox."""

    listed: ListedGlidein
    route: Route
    started: int

    @property
    def name(self) -> str:
        return f"{self.listed.glidein.entry}/{self.listed.glidein.job}"

    @property
    def key(self) -> tuple[int, str]:
        """What tells it from all others, and stays when it is read again."""
        return self.listed.directory_id, self.listed.glidein.job


class Running(NamedTuple):
    """The running glideins by their site and account, and the number of those that ssh cannot reach."""

    by_site: dict[str, list[RunningJob]]
    out_of_reach: int


class SiteReport(Struct):
    """What one look at a site did.

    Attributes:
        seen: the jobs that were looked at.
        passed_over: those that have no sandbox there, or no launcher with several runs.
        problems: what went wrong with single jobs.
        error: why the site, or the rest of its jobs, could not be looked at.
    """

    site: str
    seen: list[RunningJob] = field(default_factory=list)
    passed_over: list[RunningJob] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    error: str | None = None
    files: int = 0
    size: int = 0
    seconds: float = 0

    @property
    def glideins(self) -> int:
        return len(self.seen)


def find_running(connection: Connection) -> Running:
    """Return the glideins that run and have returned nothing. Only their sites know how many nodes they have."""
    by_site: dict[str, list[RunningJob]] = defaultdict(list)
    awaited, submissions_in = awaited_glideins(connection), functools.cache(_submissions_in)
    for listed in awaited:
        history = listed.glidein.history
        if not history or not went_to_a_batch_system(history.grid_job or ""):
            continue
        try:
            route = parse_route(*submissions_in(listed.tree_directory / history.file)[listed.glidein.job])
        except (KeyError, ValueError):
            continue
        site = replace(route, host=route.host.lower(), port=None if route.port == 22 else route.port)
        by_site[str(site)].append(RunningJob(listed, route, history.restarted or history.started or 0))
    return Running(dict(by_site), len(awaited) - sum(map(len, by_site.values())))


def _submissions_in(event_log: Path) -> dict[str, tuple[str, str]]:
    try:
        return last_submissions(event_log)
    except UnreadableError:
        return {}  # Indexing reports that.


def look_at_sites(index: Path, running: Running, timeout: int, most_bytes: int) -> Iterator[SiteReport]:
    """Look at all sites at once, and yield each one's report as soon as it is there."""
    with ThreadPoolExecutor(MOST_SITES) as threads:
        looks = [threads.submit(look_at_site, index, *each, timeout, most_bytes) for each in running.by_site.items()]
        yield from (look.result() for look in as_completed(looks))


def look_at_site(index: Path, site: str, jobs: Sequence[RunningJob], timeout: int, most_bytes: int) -> SiteReport:
    """Log in once, take what is new in these jobs' logs, and index it. What goes wrong is in the report."""
    report, started = SiteReport(site), time.monotonic()
    gone: list[RunningJob] = []
    try:
        try:
            _fetch(index, jobs, timeout, most_bytes, report, gone)
        finally:
            # Only now, so that the index is never locked while a site is waited for.
            _index(index, report.seen, gone)
    except (InputError, OSError) as error:
        report.error = str(error)
    report.seconds = round(time.monotonic() - started, 2)
    return report


def _fetch(
    index: Path, jobs: Sequence[RunningJob], timeout: int, most_bytes: int, report: SiteReport, gone: list[RunningJob]
) -> None:
    directories = [pulled_directory(index, job.listed) for job in jobs]
    holdings = [read_holdings(its, job.listed.glidein.job) for job, its in zip(jobs, directories, strict=True)]
    questions = [Question(job.route, its.stamps) for job, its in zip(jobs, holdings, strict=True)]
    with ask_site(_login(jobs), questions, timeout, most_bytes) as reader:
        for job, directory, held in zip(jobs, directories, holdings, strict=True):
            with staging_beside(directory, index) as staging:
                answer = reader.read_job(job.listed.glidein.job, staging)
                report.size = reader.session.received
                if answer.problem:
                    report.problems.append(f"{job.name}: {answer.problem}")
                elif answer.result == "seen":
                    if answer.files:
                        store_look(answer, held, staging, directory, job.listed.glidein.job)
                    report.seen.append(job)
                    report.files += len(answer.files)
                else:
                    report.passed_over.append(job)
                    gone += [job] if answer.result == "gone" else []


def _login(jobs: Sequence[RunningJob]) -> Route:
    """Any job's key opens the account. That of the newest is the least likely to have been withdrawn."""
    newest_first = sorted(jobs, key=lambda job: job.started, reverse=True)
    usable = (job for job in newest_first if not job.route.key or os.access(job.route.key, os.R_OK))
    # Several sites are asked at once, and perhaps by a service, so ssh may ask no questions.
    return replace(next(usable, newest_first[0]).route, may_prompt=False)


def _index(index: Path, seen: Sequence[RunningJob], gone: Sequence[RunningJob]) -> None:
    with open_index(index) as connection:
        for job in seen:
            directory = pulled_directory(index, job.listed)
            index_pulled(connection, job.listed, directory)
            since = time.time() - _tolerated_silence(directory, job.listed.glidein.job)
            give_up_on(connection, job.listed, "its heartbeats have stopped since", unless_seen_since=since)
        # Most have never been seen, and are not worth a wait for the index.
        for job in (each for each in gone if each.listed.glidein.seen_running):
            give_up_on(connection, job.listed, "its sandbox has gone since")


def _tolerated_silence(directory: Path, job: str) -> int:
    """Return for how long a job that runs may change none of its files. A file system can stall for minutes."""
    launches = listing_of(factory_job(directory, job)).launches.values()
    return max([_STALL_SECONDS, *(3 * (read_record(path, []).number("heartbeat") or 0) for path in launches)])
