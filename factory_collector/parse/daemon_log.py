"""HTCondor's daemon logs, as far as they say whether a node joined its pool and did any work."""

import itertools
import re
from collections.abc import Callable

from msgspec import Struct

from factory_collector.parse.scanning import any_of, contains, count, find, find_all, rfind
from factory_collector.parse.text import Quote, Text, decode, seek
from factory_collector.parse.user_jobs import MOST_JOBS, NOT_RUN, JobTally, UserJob, clock_time

_NO_UPDATE = re.compile(
    rb" (?:Failed to (?:start|send)(?: non-blocking)? update to |Can't resolve collector )"
    rb"(?P<to><[^?>\n]{1,100}|[^\n;]{1,300})"
)
_NO_UPDATE_WORDS = (
    b"Failed to start non-blocking update",
    b"Failed to start update",
    b"Failed to send update",
    b"Failed to send non-blocking update",
    b"resolve collector",
)
# Only with D_FULLDEBUG.
_COLLECTORS = re.compile(rb"Sent update to (\d{1,3}) collector")
_DATED = re.compile(rb"\n\d\d/\d\d")
_FATAL = re.compile(rb' ERROR "[^\n]{0,2000}?" at line |Caught signal \d+: |\* PANIC -- |dprintf\(\) had a fatal error')
_FATAL_WORDS = (b' ERROR "', b"Caught signal", b" PANIC ", b"dprintf()")
_STARTD_DIED = re.compile(
    rb" The STARTD \(pid \d+\) (?:exited with status (?!0\b|99\b)|died due to |was killed because)"
)
_SHUTDOWN = re.compile(rb"Got SIG(?:TERM|QUIT)|starting (?:graceful|fast) shutdown")
_LAST_LINES_BYTES, _LAST_MINUTES_BYTES = 6000, 30000
# A startd updates its collector every five minutes or so, and waits longer for one that does not answer.
LONGEST_PAUSE_SECONDS = 3700
_JOB_START = b"Create_Process succeeded, "
_VERSION = re.compile(rb"\$CondorVersion: (\d[\d.]{1,20}) ")
_JOB_END = re.compile(rb"Process exited, pid=\d+, (\w+)=(\d{1,4})")
_WRAPPER_FAILED = b"job wrapper failed"
_UNSTARTED = re.compile(rb"Failed to start (?:main )?job|Unable to start job")
_STARTER_ENDS = re.compile(b"|".join((_SHUTDOWN.pattern, _UNSTARTED.pattern, _FATAL.pattern, b"EXITING WITH STATUS")))
_STARTER_COMPLAINT = re.compile(rb"Failed(?! to open '\.update\.ad')|failed|ERROR|Error|Unable|Caught signal")
_OUT_OF_MEMORY = (b"Job was held due to OOM event", b"has gone over memory limit")


class UpdateFailures(Struct, frozen=True):
    """The startd's last unbroken series of failures to reach a collector. Times are seconds since its first line."""

    first: Quote
    offsets: tuple[int, ...]
    reason: str
    collectors: int
    names: frozenset[str]
    first_at: int | None
    last_at: int | None


class StartdLog(Struct, frozen=True):
    """What a startd did. Times are seconds since its first line.

    Attributes:
        whole: False if it was rotated or cut, so that a count of 0 proves nothing.
        fatal: The error with which the log ends.
        has_reported: It got as far as its first update, which may still have failed.
    """

    whole: bool
    activations: int
    last_line: Quote | None
    ended: bool = False
    collectors: int = 0
    seconds: int | None = None
    has_reported: bool = True
    first_update_at: int | None = None
    last_activation_at: int | None = None
    last_job_end_at: int | None = None
    failures: UpdateFailures | None = None
    fatal: Quote | None = None


class MasterLog(Struct, frozen=True):
    """How the startd last ended, if not in order, the error with which the log ends, and HTCondor's version."""

    startd_died: Quote | None
    fatal: Quote | None
    version: str | None = None


class StarterLog(Struct, frozen=True):
    """The jobs that one slot started, and those that it saw end."""

    started: int
    tally: JobTally
    out_of_memory: Quote | None
    jobs: list[UserJob]


def parse_master_log(text: Text) -> MasterLog:
    """Find out whether the startd or the master itself died."""
    data = text.data
    exit_at = rfind(data, b" The STARTD (pid ")
    died = exit_at >= 0 and _STARTD_DIED.match(data, exit_at) and find(data, b'condor_startd", pid', exit_at) < 0
    # During a shutdown, the master kills a startd that takes too long.
    died = died and not _SHUTDOWN.search(data, 0, exit_at)
    version = _VERSION.search(data, 0, 4096)
    return MasterLog(text.quote(exit_at) if died else None, _fatal_error(text), decode(version[1]) if version else None)


def parse_startd_log(text: Text) -> StartdLog:
    """Count the startd's activations, and find out whether it reached its pool and stayed there."""
    data = text.data
    whole = (
        find(data, b"STARTING UP", 0, 4096) >= 0 and not text.is_cut and not contains(data, b" bytes dropped here\n")
    )
    activations, fatal = count(data, b"Got activate_claim"), _fatal_error(text)
    if activations and not fatal and not any_of(data, _NO_UPDATE_WORDS, max(0, len(data) - _LAST_MINUTES_BYTES)):
        return StartdLog(whole, activations, None)

    origin = clock_time(data, first.start()) if (first := _DATED.search(data)) else None

    def age(offset: int) -> int | None:
        moment = clock_time(data, offset) if offset >= 0 else None
        return None if moment is None or origin is None else moment - origin

    first_update = find(data, b"Initial update sent")
    return StartdLog(
        whole,
        activations,
        text.last_line(),
        ended=b"EXITING WITH STATUS" in data[-1000:],
        collectors=int(sent[1]) if (sent := _COLLECTORS.search(data)) else 0,
        seconds=next(
            (age(line.start() + 1) for line in [*_DATED.finditer(data, max(0, len(data) - 20000))][::-1]), None
        ),
        has_reported=first_update >= 0 or not whole or bool(activations),
        first_update_at=age(first_update),
        last_activation_at=age(rfind(data, b"Got activate_claim")),
        last_job_end_at=age(rfind(data, b"Starter pid ")),
        failures=_last_failures(text, age),
        fatal=fatal,
    )


def _fatal_error(text: Text) -> Quote | None:
    """A daemon that gives up or crashes prints only a few more lines, such as its stack."""
    start = max(0, len(text.data) - _LAST_LINES_BYTES)
    errors = list(_FATAL.finditer(text.data, start)) if any_of(text.data, _FATAL_WORDS, start) else []
    if not errors or find(text.data, b"STARTING UP", errors[-1].end()) >= 0:
        return None
    # A daemon that is shutting down often dies of what is stopped with it, such as its procd.
    was_leaving = _SHUTDOWN.search(text.data, max(0, rfind(text.data, b"STARTING UP")), errors[-1].start())
    return None if was_leaving else text.quote(errors[-1].start())


def _last_failures(text: Text, age: Callable[[int], int | None]) -> UpdateFailures | None:
    if not any_of(text.data, _NO_UPDATE_WORDS) or not (
        found := list(itertools.islice(_NO_UPDATE.finditer(text.data), MOST_JOBS))
    ):
        return None
    times = [age(match.start()) for match in found]
    breaks = (n for n in range(len(found) - 1, 0, -1) if (times[n] or 0) - (times[n - 1] or 0) > LONGEST_PAUSE_SECONDS)
    first = next(breaks, 0)
    # A collector is named by its address in some messages and by its name in others.
    targets = {match["to"].rstrip(b".") for match in found[first:]}
    addresses = sum(target.startswith(b"<") for target in targets)
    return UpdateFailures(
        text.quote(found[first].start()),
        tuple(match.start() for match in found[first:]),
        _reason_before(text.data, found[first].start()),
        max(addresses, len(targets) - addresses),
        frozenset(decode(name).removeprefix("collector ").partition(":")[0].lower() for name in targets),
        times[first],
        times[-1],
    )


def _reason_before(data: bytes, offset: int) -> str:
    before = data[max(0, offset - 2000) : offset].split(b"\n")[-2:-1]
    match = re.search(rb"ERROR: .*|attempt to connect to .*|SECMAN.*", before[0]) if before else None
    return decode(match[0]) if match else ""


def parse_starter_log(text: Text, time_all_jobs: bool = False) -> StarterLog:
    """Count one slot's jobs, and those that failed at once."""
    data = text.data
    starts = list(itertools.islice(find_all(data, _JOB_START), MOST_JOBS))
    jobs = [UserJob(offset, 0, NOT_RUN, 1) for offset in _unstarted_jobs(data, len(starts))]
    has_wrapper_failures = contains(data, _WRAPPER_FAILED)
    for start, limit in itertools.pairwise([*starts, len(data)]):
        if has_wrapper_failures and (failed_at := find(data, _WRAPPER_FAILED, start, limit)) >= 0:
            jobs.append(UserJob(failed_at, 0, NOT_RUN, 1))
        elif end := seek(_JOB_END, data, b"Process exited, ", start, limit):
            seconds = _seconds_between(data, start, end.start()) if time_all_jobs or end[2] != b"0" else None
            jobs.append(UserJob(end.start(), seconds, end[1], int(end[2])))
    memory = next((offset for words in _OUT_OF_MEMORY if (offset := find(data, words)) >= 0), None)
    return StarterLog(len(starts), JobTally.of(text, jobs), text.quote(memory) if memory else None, jobs)


def _seconds_between(data: bytes, first: int, last: int) -> int | None:
    since, until = clock_time(data, first), clock_time(data, last)
    return None if since is None or until is None else until - since


def _unstarted_jobs(data: bytes, started: int) -> list[int]:
    """Return where a starter gave up before its job ran, in whatever words, unless it was told to stop."""
    if count(data, b"STARTING UP") == started > 0:
        return []
    offsets = []
    banners = list(itertools.islice(find_all(data, b"STARTING UP"), MOST_JOBS))
    for begin, end in itertools.pairwise([*banners, len(data)]):
        if find(data, _JOB_START, begin, end) >= 0 or not (over := _STARTER_ENDS.search(data, begin, end)):
            continue
        complaints = [match.start() for match in _STARTER_COMPLAINT.finditer(data, begin, over.end())]
        if complaints and not _SHUTDOWN.match(data, over.start()):
            offsets.append(complaints[-1])
    # A log may lack the banners, if it was rotated.
    rest = len(data) if not banners else banners[0]
    return [match.start() for match in itertools.islice(_UNSTARTED.finditer(data, 0, rest), MOST_JOBS)] + offsets
