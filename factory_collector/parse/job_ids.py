"""Which user jobs a node started, and which of them were still running when it stopped."""

import itertools
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from factory_collector.model.ids import JobCluster
from factory_collector.parse.identity import STARTD_NAME
from factory_collector.parse.scanning import any_of, find, rfind
from factory_collector.parse.text import seek

MOST_CLUSTERS = 500
MOST_PROCS = 10000

_ID = rb"(\d{1,10}\.\d{1,10})\b"
_ACTIVATION = re.compile(rb"Remote job ID is " + _ID)
_GLOBAL_ID = re.compile(rb'GlobalJobId = "([\w.@-]{1,255})#' + _ID)
_REMOTE_HOST = re.compile(rb'(?<=\s)RemoteHost = "(?:slot[\d_]+@)?(%b)@' % STARTD_NAME.encode())
_SLOT = re.compile(rb" (slot[\d_]{1,20})(?:\[[\d.]+\])?: ")
_SLOT_IS_FREE = re.compile(rb"State change: starter exited|Changing activity: \w+ -> Idle")
_TOLD_TO_STOP = (b"Got SIGTERM", b"Got SIGQUIT", b"shutting down fast")
# A job that the starter could not start has only the first of its two lines.
_STARTS = re.compile(rb" (?:Job (?=[\d.]+ set to execute)|Starting a \w+ universe job with ID: )" + _ID)
_STARTS_IN_STATISTICS = re.compile(rb" Starting job " + _ID)
_EXIT = re.compile(rb"Process exited, pid=\d+, (\w+=\d+)")
_STOPPED_BY_STARTER = re.compile(rb"Shutdown(?:Fast|Graceful) all jobs|Got SIG(?:TERM|QUIT)")
# A scheduler signals the job directly. A shell between them turns the signal into a status.
_STOPPED_FROM_OUTSIDE = (b"signal=3", b"signal=9", b"signal=15", b"status=137", b"status=143")


class JobStart(Struct, frozen=True, order=True):
    """Where a log says that a user job started."""

    offset: int
    id: str
    schedd: str | None = None


def starts_in_startd_log(data: bytes) -> list[JobStart]:
    """Return the job of each activation. The job's ad stands before it, and names the schedd."""
    starts, position = [], 0
    while match := seek(_ACTIVATION, data, b"Remote job ID is ", position):
        ad_at = rfind(data, b'GlobalJobId = "', position, match.start())
        ad = _GLOBAL_ID.match(data, ad_at) if ad_at >= 0 else None
        starts.append(JobStart(match.start(), match[1].decode(), ad[1].decode() if ad and ad[2] == match[1] else None))
        position = match.end()
    return starts


def starts_in_starter_log(data: bytes) -> list[JobStart]:
    """Return the jobs of one slot, each at the first line that names it."""
    same_job = itertools.groupby(_STARTS.finditer(data), lambda match: match[1])
    return [JobStart(next(lines).start(), job.decode()) for job, lines in same_job]


def starts_in_stdout(data: bytes) -> list[JobStart]:
    """Return the jobs in the glidein's own statistics."""
    block = rfind(data, b"\n=== Stats of main ===")
    matches = _STARTS_IN_STATISTICS.finditer(data, block) if block >= 0 else ()
    return [JobStart(match.start(), match[1].decode()) for match in matches]


def startd_name_at(data: bytes, start: JobStart) -> str | None:
    """Return the startd's name, from the ad of a job that it started."""
    found = rfind(data, b'\tRemoteHost = "', 0, start.offset)
    match = _REMOTE_HOST.match(data, found + 1) if found >= 0 else None
    return match[1].decode() if match else None


def slot_at(data: bytes, offset: int) -> str | None:
    """Return the slot that a line of the StartdLog is about. A startd with only one slot may not name it."""
    match = _SLOT.search(data, max(0, offset - 50, rfind(data, b"\n", max(0, offset - 50), offset)), offset)
    return match[1].decode() if match else None


def running_at_the_stop(data: bytes, starts: list[JobStart]) -> Iterator[JobStart]:
    """Yield the jobs that still had their slots when the startd was told to stop, or when its log breaks off."""
    if not starts:
        return
    stop = min((at for words in _TOLD_TO_STOP if (at := find(data, words, starts[-1].offset)) >= 0), default=len(data))
    ended_in_order = b"EXITING WITH STATUS" in data[-1000:]
    if ended_in_order and not any_of(data, (b"Starter pid ", b"starter exited"), stop):
        return
    latest = {slot_at(data, start.offset): start for start in starts}
    earliest = min(start.offset for start in latest.values())
    freed_at = {slot_at(data, line.start()): line.start() for line in _SLOT_IS_FREE.finditer(data, earliest, stop)}
    yield from (start for slot, start in latest.items() if freed_at.get(slot, 0) < start.offset)


def ended_by_itself(starter_log: bytes, start: JobStart) -> bool:
    """Tell whether a slot's last job came to its own end, as it may while its startd is already shutting down."""
    end = _EXIT.search(starter_log, start.offset)
    if _STOPPED_BY_STARTER.search(starter_log, start.offset, end.start() if end else len(starter_log)):
        return False
    return end[1] not in _STOPPED_FROM_OUTSIDE if end else starter_has_exited(starter_log)


def starter_has_exited(starter_log: bytes) -> bool:
    return b"EXITING WITH STATUS" in starter_log[-300:]


def fold_jobs(jobs: Iterable[tuple[str, str | None]]) -> tuple[JobCluster, ...]:
    """Fold pairs of a job's id and its schedd by cluster, within ``MOST_PROCS`` and ``MOST_CLUSTERS``."""
    procs: dict[tuple[str, str | None], list[str]] = {}
    for job, schedd in jobs:
        cluster, _, proc = job.partition(".")
        procs.setdefault((cluster, schedd), []).append(proc)
    if len(procs) > MOST_CLUSTERS:
        levels = ({without_digits(cluster, digits) for cluster, _ in procs} for digits in itertools.count())
        few = next(clusters for clusters in levels if len(clusters) <= MOST_CLUSTERS)
        return tuple(JobCluster(cluster, None, None) for cluster in sorted(few))
    folded, room = [], MOST_PROCS
    for (cluster, schedd), its in sorted(procs.items(), key=lambda item: len(item[1])):
        room -= len(its)
        folded.append(JobCluster(cluster, schedd, f",{','.join(its)}," if room >= 0 else None))
    return tuple(folded)


def without_digits(cluster: str, digits: int) -> str:
    """Return a cluster's number with ``?`` for its last digits."""
    return cluster[: max(0, len(cluster) - digits)].ljust(len(cluster), "?")
