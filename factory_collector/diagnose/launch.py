"""What the nodes of one attempt have in common: how and when the job as a whole was stopped."""

from msgspec import Struct

from factory_collector.model.glidein import Evidence, History, State
from factory_collector.parse.scheduler_table import Event
from factory_collector.read.facts import Attempt, GlideinFacts, NodeFacts
from factory_collector.read.reports import Reports

# Slurm looks at time limits twice a minute, and a site may allow some minutes more.
_LIMIT_EARLY, _LIMIT_LATE = 5, 300
# The factory hears of an end late, and an entry's GLIDEIN_Max_Walltime is set somewhat below the site's limit.
_LIMIT_LATE_AT_THE_FACTORY = 7200
_START_SECONDS = 300


class Launch(Struct, frozen=True):
    """One attempt, as each of its nodes is judged against it.

    Attributes:
        history: The event log's, for the last attempt only.
        last_seen: The latest sign of life from any node.
        first_stop: When the first node was told to stop.
        job_state: Where the job stands, if its logs were pulled or are read in a live sandbox.
        job_ended: When the factory knew that it had ended.
        has_unread_files: A file of the job's own, which may say how it ended, could not be read.
    """

    number: int
    attempt: Attempt
    history: History | None
    last_seen: int | None
    first_stop: int | None
    job_state: State | None
    job_ended: int | None
    has_unread_files: bool

    @property
    def reports(self) -> Reports:
        return self.attempt.reports

    @property
    def is_under_way(self) -> bool:
        """The job runs, and its launcher has not ended."""
        record = self.attempt.record
        return self.job_state == State.RUNNING and bool(record.text("started")) and not record.text("ended")

    @property
    def is_starting(self) -> bool:
        """It is under way, and so young that a node which has left nothing yet may still come."""
        age = (self.last_seen or 0) - (self.attempt.time("started") or 0)
        return self.is_under_way and age < _START_SECONDS and not self.first_stop

    @property
    def removal(self) -> Evidence | None:
        """The event log's line about a ``condor_rm``."""
        if not self.history:
            return None
        removals = (each for each in self.history.incidents if each.what == "removed")
        return next((Evidence(self.history.file, each.line, each.text) for each in removals), None)

    @property
    def was_ended(self) -> bool:
        """By a removal, a cancellation or preemption, which may come as a bare KILL."""
        return bool(self.removal or self.reports.of_job(Event.CANCELLED))

    def is_long_before_the_end(self, moment: int | None) -> bool:
        """Tell whether a node that stopped or fell silent then did so for a reason of its own."""
        allowance = _tolerated_silence(self.attempt) + (self.attempt.record.number("grace") or 0)
        return bool(moment and self.last_seen and moment < self.last_seen - allowance)

    def seconds_past_limit(self, node: NodeFacts, moment: int | None) -> float | None:
        """Return how long after the time limit a moment is, if both are known."""
        length = node.stderr.walltime_seconds
        limit = self.attempt.record.number("deadline") or node.stderr.deadline
        limit = limit or (node.started + length if node.started and length else None)
        return moment - limit if moment and limit else None

    def reached_limit(self, node: NodeFacts, moment: int | None, is_heartbeat: bool = False) -> bool:
        """Tell whether a node that ended at ``moment`` did so at the time limit. Without one, the job's end counts."""
        past = self.seconds_past_limit(node, moment or self.job_ended)
        early = _tolerated_silence(self.attempt) if is_heartbeat else _LIMIT_EARLY
        is_exact = moment and (self.attempt.record.text("deadline") or node.stderr.deadline)
        return past is not None and -early <= past <= (_LIMIT_LATE if is_exact else _LIMIT_LATE_AT_THE_FACTORY)


def launch_of(facts: GlideinFacts, attempt: Attempt, number: int) -> Launch:
    """Sum up the attempt with that number, counted from 1."""
    is_last = number == len(facts.attempts)
    history = facts.history if is_last else None
    stops = [attempt.time("stopped"), *(node.stopped for node in attempt.nodes)]
    signs = [attempt.time("stopped") or attempt.time("alive"), *(node.last_alive for node in attempt.nodes)]
    last_seen = max(filter(None, signs), default=None)
    return Launch(
        number=number,
        attempt=attempt,
        history=history,
        last_seen=last_seen,
        first_stop=min(filter(None, stops), default=None),
        job_state=_job_state(facts, attempt, last_seen) if is_last else None,
        job_ended=((history and history.ended) or facts.arrived) if is_last and not facts.pulled else None,
        has_unread_files=bool(facts.problems),
    )


def _job_state(facts: GlideinFacts, attempt: Attempt, last_seen: int | None) -> State | None:
    if facts.pulled:
        return _state_of_pulled_run(facts.history, facts.arrived or 0) if facts.history else State.RUNNING
    if facts.sandbox_read_at and not attempt.record.text("ended"):
        silence = facts.sandbox_read_at - max(attempt.time("alive") or 0, last_seen or 0)
        return State.RUNNING if silence <= _tolerated_silence(attempt) else None
    return None


def _state_of_pulled_run(history: History, pulled_at: int) -> State:
    """A job that was held or evicted may be queued or running again, but the run that was pulled is over."""
    was_cut_off = any(each.what in ("held", "evicted") and each.time > pulled_at for each in history.incidents)
    return State.COMPLETED if was_cut_off and history.state in (State.QUEUED, State.RUNNING) else State(history.state)


def _tolerated_silence(attempt: Attempt) -> int:
    return 3 * (attempt.record.number("heartbeat") or 30)
