"""Reads a node's daemon logs."""

from collections.abc import Iterable

from factory_collector.logs.log_types import is_among
from factory_collector.logs.node_logs import Log
from factory_collector.parse.daemon_log import parse_master_log, parse_startd_log, parse_starter_log
from factory_collector.parse.scanning import contains, rfind
from factory_collector.parse.steps import Span
from factory_collector.parse.text import Text
from factory_collector.parse.user_jobs import clock_time
from factory_collector.read.catalogue import Catalogue
from factory_collector.read.clues import ClueFinder
from factory_collector.read.evidence import cite
from factory_collector.read.facts import Clue, DaemonFacts, Place, TimedJob

DAEMON_LOGS = ("master", "startd", "starter")

_MOST_TIMED_JOBS = 500
_MOST_JOB_CLUES = 200
_LAST_WORDS_BYTES = 1500
_BEFORE_AN_UPDATE_BYTES = 1200


def add_daemon_log(
    daemons: DaemonFacts, log: Log, catalogue: Catalogue, hosts: Iterable[str], time_all_jobs: bool = False
) -> None:
    """Parse one daemon's log, and gather its clues if it shows trouble. Reading it to its end also shows damage."""
    text = Text.from_chunks(log.chunks)
    file = log.source.name
    finder = ClueFinder(catalogue, text, file, log.type, hosts)
    if log.type == "master":
        daemons.master, daemons.master_file = parse_master_log(text), file
        if daemons.master.startd_died or daemons.master.fatal or not contains(text.data, b'condor_startd", pid'):
            daemons.clues += _clues_at_a_death(finder, text)
    elif log.type == "startd":
        daemons.startd, daemons.startd_file = parse_startd_log(text), file
        _add_startd_clues(daemons, finder, text)
        daemons.user_jobs.add_startd_log(text, daemons.startd.whole, daemons.startd.activations)
    elif is_among(log.type, ("starter",)):
        _add_starter_log(daemons, log, finder, text, time_all_jobs)
        daemons.user_jobs.add_starter_log(text, log.type)


def _clues_at_a_death(finder: ClueFinder, text: Text) -> list[Clue]:
    last_words = max(0, len(text.data) - _LAST_WORDS_BYTES)
    for mark in (b' ERROR "', b"Caught signal", b" The STARTD (pid "):
        if (offset := rfind(text.data, mark)) >= 0:
            last_words = min(last_words, max(0, offset - _LAST_WORDS_BYTES // 2))
    return [
        *finder.complaints([Span(0, last_words)], Place.DAEMON),
        *finder.complaints([Span(last_words, len(text.data))], Place.DAEMONS_END),
    ]


def _add_startd_clues(daemons: DaemonFacts, finder: ClueFinder, text: Text) -> None:
    if not (startd := daemons.startd):
        return
    if daemons.startd_died or not startd.has_reported:
        daemons.clues += _clues_at_a_death(finder, text)
    elif not startd.activations or startd.failures:
        daemons.clues += finder.complaints([Span(0, len(text.data))], Place.DAEMON)
    if startd.failures:
        offsets = startd.failures.offsets
        ends = sorted({*offsets[:2], *offsets[-2:]})
        daemons.clues += finder.complaints(
            [Span(max(0, at - _BEFORE_AN_UPDATE_BYTES), at + 50) for at in ends], Place.UPDATE
        )


def _add_starter_log(daemons: DaemonFacts, log: Log, finder: ClueFinder, text: Text, time_all_jobs: bool) -> None:
    starter = parse_starter_log(text, time_all_jobs)
    daemons.jobs = (daemons.jobs or 0) + starter.started
    daemons.tally = daemons.tally.plus(starter.tally)
    for job in starter.jobs[:_MOST_TIMED_JOBS] if time_all_jobs else ():
        if job.seconds is not None and (ended := clock_time(text.data, job.offset)):
            daemons.timed_jobs.append(TimedJob(ended, job.seconds, log.source.name, log.type, text.quote(job.offset)))
    if starter.out_of_memory:
        daemons.out_of_memory = cite(log.source.name, starter.out_of_memory, log.type)
    if starter.tally.example:
        daemons.quick_failure = cite(log.source.name, starter.tally.example, log.type)
    if starter.tally.most_failed and len(daemons.clues) < _MOST_JOB_CLUES:
        daemons.clues += finder.complaints([Span(max(0, len(text.data) - 200_000), len(text.data))], Place.USER_JOB)
