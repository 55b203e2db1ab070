"""From a host's runs and its operators' notes to its state."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.hosts.results import FAILURE_KINDS, ONE_GLIDEIN_INCIDENT, HostResult, Result
from factory_collector.model.glidein import DAY

# Raise it when a rule here or in neighbours.py changes: "index" then judges every host again.
RULES_VERSION = 1
EXPIRY_DAYS = 14

_FOR_EVER = 2**53
_FORGOTTEN_AFTER = 2 * EXPIRY_DAYS * DAY
_BAD_POINTS, _LEAST_POINTS, _POINTS_WHEN_RECOVERED = 11, -6, 5
_FAILURES_IN_A_ROW = 5
_GOOD_RUNS, _MOST_GOOD_RUNS = 3, 12
_SHOWN_GLIDEINS = 5


class HostState(StrEnum):
    """From the worst to the best."""

    BAD = "bad"
    SUSPECT = "suspect"
    RECOVERED = "recovered"
    GOOD = "good"


class NoteKind(StrEnum):
    """What an operator can say of a host."""

    MARKED = "marked"
    CLEARED = "cleared"
    REPLACED = "replaced"


class Note(NamedTuple):
    """What an operator said of a host. It is kept under an entry, so that it follows that entry to another site."""

    entry: str
    host: str
    time: int
    kind: str
    text: str = ""
    author: str = ""
    until: int | None = None


class HostRun(NamedTuple):
    """A host's part in a glidein that started at ``time``. ``alone_until`` is its end, or 0 if it had siblings."""

    time: int
    entry: str
    job: str
    alone_until: int
    host: HostResult


class Verdict(NamedTuple):
    """A host after its last run or note. It has had ``state`` from ``since`` on; ``state_at`` says if that holds."""

    name: str
    scheduler_name: str | None
    state: str
    since: int
    marked_until: int
    runs: int
    failures: int
    cause: str | None
    first_seen: int | None
    last_seen: int | None
    first_failure: int | None
    last_failure: int | None
    note: str | None
    # Of its latest failures. A glidein is ENTRY/JOB, and the newest comes first.
    kinds: list[str]
    glideins: list[str]


def state_at(now: int, expiry: int, state: str, since: int, marked_until: int) -> tuple[HostState, int | None]:
    """Return what a verdict's state has become, if states last ``expiry`` seconds, and when it will change next."""
    if marked_until > now:
        return HostState.BAD, None if marked_until == _FOR_EVER else marked_until
    if state != HostState.GOOD and now < since + expiry:
        return HostState(state), since + expiry
    if state == HostState.BAD and now < since + 2 * expiry:
        return HostState.SUSPECT, since + 2 * expiry
    return HostState.GOOD, None


def _points_for(failure: HostResult) -> int:
    """The more of the others failed too, the less a failure says about this host."""
    if not failure.others or failure.in_incident:
        return 0
    share = failure.others_failed / failure.others
    return 5 if share <= 0.05 else 3 if share <= 0.125 else 1


class _Score(Struct):
    """The recent past, which a note or a long absence wipes."""

    state: HostState = HostState.GOOD
    points: int = 0
    failed_in_a_row: list[HostRun] = field(default_factory=list)
    good_in_a_row: int = 0
    most_good_between_failures: int = 0


class Scorecard(Struct):
    """Takes a host's runs and notes in order of time, and keeps its score. ``failures`` are those held against it."""

    name: str
    scheduler_name: str | None = None
    score: _Score = field(default_factory=_Score)
    runs: list[HostRun] = field(default_factory=list)
    failures: list[HostRun] = field(default_factory=list)
    note: Note | None = None
    since: int = 0
    was_bad: bool = False

    def add(self, event: HostRun | Note) -> None:
        if isinstance(event, Note):
            self._add_note(event)
            return
        streak, host = self.score.failed_in_a_row, event.host
        is_long_after = event.time - (streak[-1].time if streak else self.since) > _FORGOTTEN_AFTER
        if is_long_after and (streak or self.score.state != HostState.GOOD):
            self.score = _Score()
        self.runs.append(event)
        self.name = max(host.name, self.name, key=len)
        self.scheduler_name = host.scheduler_name or self.scheduler_name
        if host.failed:
            self._add_failure(event)
        # A run that got no job does not show that a host has stopped eating them.
        elif host.result == Result.WORKED or (host.result == Result.IDLE and not self._eats_jobs):
            self._add_good_run(event.time)

    @property
    def marked_until(self) -> int:
        """The end of an operator's mark, or 0 if the last note is none."""
        return (self.note.until or _FOR_EVER) if self.note and self.note.kind == NoteKind.MARKED else 0

    @property
    def _eats_jobs(self) -> bool:
        in_doubt = self.score.state in (HostState.BAD, HostState.SUSPECT)
        return in_doubt and self.failures[-1].host.result == Result.EATS_JOBS

    def _add_note(self, note: Note) -> None:
        self.note = note
        self.was_bad |= note.kind == NoteKind.MARKED
        if note.kind != NoteKind.MARKED:
            self.score = _Score()
        if note.kind == NoteKind.REPLACED:
            self.runs, self.failures = [], []

    def _add_failure(self, run: HostRun) -> None:
        score, failure = self.score, run.host
        before = score.failed_in_a_row[-1] if score.failed_in_a_row else None
        # A host can run many pilots at once, and one reboot cuts them all off.
        overlaps = bool(before and run.alone_until and run.time < before.alone_until)
        is_same_incident = before and before.host.incident_id == failure.incident_id > ONE_GLIDEIN_INCIDENT
        says_nothing = failure.is_widespread and not failure.incident_id
        if is_same_incident or says_nothing or (overlaps and failure.result == Result.HANGS):
            return
        if failure.others:
            score.failed_in_a_row.append(run)
        always_fails = len(score.failed_in_a_row) >= _FAILURES_IN_A_ROW
        if failure.in_incident and not always_fails:
            return
        if len(score.failed_in_a_row) == _FAILURES_IN_A_ROW:
            # One broken rack, say: what passed for incidents turns out to have been these same hosts each time.
            self.failures = sorted({*self.failures, *score.failed_in_a_row}, key=lambda each: each[:3])
        if run not in self.failures[-1:]:
            self.failures.append(run)
        in_doubt = score.state == HostState.BAD or score.points > 0
        score.most_good_between_failures = max(score.most_good_between_failures, score.good_in_a_row) if in_doubt else 0
        score.good_in_a_row = 0
        score.points += 0 if overlaps else _points_for(failure)
        if score.state == HostState.BAD or always_fails or score.points >= _BAD_POINTS:
            score.state, self.was_bad = HostState.BAD, True
        else:
            score.state = HostState.SUSPECT
        self.since = run.time

    def _add_good_run(self, time: int) -> None:
        score = self.score
        score.good_in_a_row += 1
        score.failed_in_a_row.clear()
        score.points = max(_LEAST_POINTS, score.points - 1)
        if score.state == HostState.BAD:
            # A host that fails every other run has streaks of good ones too.
            if score.good_in_a_row >= min(_MOST_GOOD_RUNS, _GOOD_RUNS + 2 * score.most_good_between_failures):
                score.state, score.points, self.since = HostState.RECOVERED, _POINTS_WHEN_RECOVERED, time
        elif score.state == HostState.SUSPECT and score.good_in_a_row >= _GOOD_RUNS and score.points <= 0:
            score.state = HostState.GOOD

    def verdict(self) -> Verdict:
        """Sum up all that has been added."""
        runs, failures, note = self.runs, self.failures, self.note
        recent = failures[-_SHOWN_GLIDEINS:]
        return Verdict(
            name=self.name,
            scheduler_name=self.scheduler_name,
            state=str(self.score.state),
            since=self.since,
            marked_until=self.marked_until,
            runs=len(runs),
            failures=len(failures),
            cause=failures[-1].host.cause if failures else None,
            first_seen=runs[0].time if runs else None,
            last_seen=runs[-1].time if runs else None,
            first_failure=failures[0].time if failures else None,
            last_failure=failures[-1].time if failures else None,
            note=": ".join(filter(None, (note.kind, note.text))) if note else None,
            kinds=[kind for kind in FAILURE_KINDS if any(run.host.result == kind for run in recent)],
            glideins=[f"{run.entry}/{run.job}" for run in reversed(recent)],
        )
