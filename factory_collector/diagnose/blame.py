"""What one glidein says about each of its hosts, and whom a failure is held against. docs/hosts.md gives the rules."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from factory_collector.diagnose.model import HARMLESS, HOUR, Finding, Glidein, NodeRun, Outcome
from glidein_plugin.hostlist import short_name

# A glidein of one node is judged against this many other hosts of its entry, which started within REACH of it.
NEIGHBOURS, REACH = 20, 12 * HOUR
_CROWD_SECONDS = 1800
_NOT_THE_HOSTS_DOING = HARMLESS | {Finding.IDLE, Finding.OUT_OF_MEMORY}


class Result(StrEnum):
    """What a run says of its host, from the worst to the least telling."""

    EATS_JOBS = "eats_jobs"
    HANGS = "hangs"
    FAILS = "fails"
    SLOW = "slow"
    WORKED = "worked"
    IDLE = "idle"
    STOPPED = "stopped"


KINDS = (Result.EATS_JOBS, Result.HANGS, Result.FAILS, Result.SLOW)
_RANKS = {result: rank for rank, result in enumerate(Result)}


class Sighting(NamedTuple):
    """One host in one glidein. For a failure, ``others`` are the hosts that it is judged against."""

    host: str
    name: str
    scheduler_name: str | None
    result: str
    cause: str | None = None
    cause_key: str = ""
    others: int = 0
    others_failed: int = 0
    in_crowd: bool = False

    @property
    def failed(self) -> bool:
        return self.result in KINDS

    @property
    def is_widespread(self) -> bool:
        return 3 * self.others_failed > self.others

    @property
    def in_incident(self) -> bool:
        return self.is_widespread or self.in_crowd


class Trial(NamedTuple):
    """A glidein as the host history keeps it. ``alone`` is a failure with no sibling to be judged against."""

    entry: str
    job: str
    started: int
    alone: bool
    sightings: tuple[Sighting, ...]


def result_of(run: NodeRun) -> Result:
    if Finding.BLACK_HOLE in run.findings:
        return Result.EATS_JOBS
    hung = Finding.SLOW in run.findings and run.validated is None and run.outcome not in (Outcome.OK, Outcome.FAILED)
    if run.outcome == Outcome.LOST or hung:
        return Result.HANGS
    # What is left are never_joined and the findings of the operator's own rules.
    faults = set(run.findings) - _NOT_THE_HOSTS_DOING - {Finding.SLOW}
    if run.outcome in (Outcome.FAILED, Outcome.MISSING) or run.crashed or (faults and run.outcome != Outcome.KILLED):
        return Result.FAILS
    if Finding.SLOW in run.findings:
        return Result.SLOW
    if run.outcome in (Outcome.OK, Outcome.WALLTIME):
        return Result.IDLE if Finding.IDLE in run.findings else Result.WORKED
    return Result.STOPPED


def trial_of(glidein: Glidein, time: int) -> Trial:
    """``time`` is the glidein's in the index."""
    runs = [(result_of(run), run) for run in glidein.nodes if run.host and run.outcome != Outcome.RUNNING]
    stops = (run.outcome in (Outcome.KILLED, Outcome.WALLTIME) for _, run in runs)
    if any(stops) and not any(run.validated or run.outcome == Outcome.OK for _, run in runs):
        # The job was stopped before any node got going, so one that had not started yet is not at fault.
        runs = [(Result.STOPPED if run.outcome == Outcome.MISSING else result, run) for result, run in runs]
    worst: dict[str, tuple[Result, NodeRun]] = {}
    for result, run in sorted(runs, key=lambda pair: _RANKS[pair[0]]):
        worst.setdefault(short_name(run.host or ""), (result, run))
    sightings = [_sighting(host, *pair) for host, pair in sorted(worst.items())]
    # A sibling that was stopped shows that the job could work, if it had got as far as HTCondor.
    judged = sum(result != Result.STOPPED or bool(run.validated) for result, run in worst.values())
    causes = Counter(each.cause_key for each in sightings if each.failed)
    failed = causes.total()
    sightings = [
        each._replace(others=judged - 1, others_failed=failed - 1, in_crowd=_is_crowd(causes[each.cause_key], judged))
        if each.failed
        else each
        for each in sightings
    ]
    return Trial(glidein.entry, glidein.job, _start(glidein, time), failed == judged == 1, tuple(sightings))


def _sighting(host: str, result: Result, run: NodeRun) -> Sighting:
    sighting = Sighting(host, run.host or host, run.scheduler_name, str(result))
    if not sighting.failed:
        return sighting
    label = " ".join(filter(None, (run.failure_class, run.script, *(f for f in run.findings if f not in HARMLESS))))
    cause = ": ".join(filter(None, (label, run.cause))) or str(run.outcome)
    return sighting._replace(cause=cause[:200], cause_key=(label or run.cause_key or cause)[:200])


def _start(glidein: Glidein, time: int) -> int:
    """A wrong clock is one of the faults that a host can have, so the factory's own times bound it."""
    history, started = glidein.history, min(glidein.started or time, time)
    if history and history.submitted and started < history.submitted - 24 * HOUR:
        return history.started or history.submitted
    return started


def _is_crowd(hosts: int, of: int) -> bool:
    return hosts >= 50 or (hosts >= 10 and 20 * hosts >= of)


class Neighbourhood:
    """The runs of one entry in order of their start, against which a glidein's only node is judged."""

    def __init__(self, runs: Sequence[tuple[int, Sighting]]) -> None:
        # A black hole can take thousands of glideins in a row. One run in ten minutes stands for its host.
        thinned: dict[tuple[int, str], tuple[int, Sighting]] = {}
        for started, sighting in runs:
            if sighting.result != Result.STOPPED:
                thinned.setdefault((started // 600, sighting.host), (started, sighting))
        self._runs = list(thinned.values())
        self._starts = [started for started, _ in self._runs]
        self._crowds: dict[int, tuple[int, dict[str, set[str]]]] = {}

    def judge(self, started: int, sighting: Sighting) -> Sighting:
        others: dict[str, bool] = {}
        for other in self._nearest(started):
            if other.host != sighting.host:
                others.setdefault(other.host, other.failed)
                if len(others) == NEIGHBOURS:
                    break
        hosts, failing = self._crowd_around(started)
        in_crowd = _is_crowd(len(failing[sighting.cause_key]), hosts)
        return sighting._replace(others=len(others), others_failed=sum(others.values()), in_crowd=in_crowd)

    def _nearest(self, moment: int) -> Iterator[Sighting]:
        later = bisect_left(self._starts, moment)
        earlier = later - 1
        while True:
            back = moment - self._starts[earlier] if earlier >= 0 else REACH + 1
            ahead = self._starts[later] - moment if later < len(self._starts) else REACH + 1
            if min(back, ahead) > REACH:
                return
            yield self._runs[earlier if back < ahead else later][1]
            earlier, later = earlier - (back < ahead), later + (back >= ahead)

    def _crowd_around(self, moment: int) -> tuple[int, dict[str, set[str]]]:
        """Return how many hosts started within about half an hour, and those that failed by cause."""
        slot = moment - moment % 600
        if slot not in self._crowds:
            first, end = (bisect_left(self._starts, at) for at in (slot - _CROWD_SECONDS, slot + 600 + _CROWD_SECONDS))
            failing = defaultdict(set)
            for _, sighting in self._runs[first:end]:
                if sighting.failed:
                    failing[sighting.cause_key].add(sighting.host)
            self._crowds[slot] = len({sighting.host for _, sighting in self._runs[first:end]}), failing
        return self._crowds[slot]
