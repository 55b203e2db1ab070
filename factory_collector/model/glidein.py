"""What is known of a glidein and of each of its nodes. Times are seconds since the epoch."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from enum import Flag, StrEnum, auto
from typing import NamedTuple

from msgspec import Struct

from factory_collector.model.ids import Alias, InterruptedJob, JobCluster
from factory_collector.model.usage import Usage


class Outcome(StrEnum):
    """How a node ended. docs/reference/diagnosis.md defines each."""

    OK = "ok"
    FAILED = "failed"
    WALLTIME = "walltime"
    KILLED = "killed"
    LOST = "lost"
    MISSING = "missing"
    RUNNING = "running"


class Finding(StrEnum):
    """Something to know about a node, whatever its outcome."""

    NEVER_JOINED = "never_joined"
    IDLE = "idle"
    BLACK_HOLE = "black_hole"
    OUT_OF_MEMORY = "out_of_memory"
    SLOW = "slow"
    HUNG = "hung"
    LEFT_POOL = "left_pool"
    TRUNCATED = "truncated"
    INTERLEAVED = "interleaved"
    LAUNCHER_WARNING = "launcher_warning"


class Effect(Flag):
    """What follows from a finding."""

    # An operator should look: --trouble lets the node through.
    TROUBLE = auto()
    # The node is no example of a healthy one.
    DID_NOT_WORK = auto()
    # Tables name it by the finding, in place of "ok".
    WASTES_TIME = auto()
    NO_WORK_AT_ALL = auto()
    BLAMES_THE_HOST = auto()


_FAULT = Effect.TROUBLE | Effect.DID_NOT_WORK
_USELESS = _FAULT | Effect.WASTES_TIME | Effect.NO_WORK_AT_ALL
EFFECTS: dict[str, Effect] = {
    Finding.NEVER_JOINED: _USELESS | Effect.BLAMES_THE_HOST,
    Finding.IDLE: _USELESS,
    Finding.BLACK_HOLE: _USELESS | Effect.BLAMES_THE_HOST,
    Finding.OUT_OF_MEMORY: _FAULT,
    Finding.SLOW: _FAULT | Effect.BLAMES_THE_HOST,
    Finding.HUNG: _USELESS | Effect.BLAMES_THE_HOST,
    Finding.LEFT_POOL: _FAULT | Effect.WASTES_TIME | Effect.BLAMES_THE_HOST,
    Finding.LAUNCHER_WARNING: Effect.TROUBLE,
    # These describe the logs, not the node.
    Finding.TRUNCATED: Effect(0),
    Finding.INTERLEAVED: Effect(0),
}


def findings_with(effect: Effect, findings: Iterable[str]) -> list[str]:
    """Return the findings that have an effect. That of an operator's rule is a fault of the host."""
    return [each for each in findings if effect in EFFECTS.get(each, _FAULT | Effect.BLAMES_THE_HOST)]


class Owner(StrEnum):
    """Who must act on a cause."""

    NODE = "node"
    SITE = "site"
    FACTORY = "factory"
    FRONTEND = "frontend"
    POOL = "pool"


class StopReason(StrEnum):
    """Why a glidein stopped that had not failed."""

    NO_WORK = "no_work"
    RETIRED = "retired"
    TIME_LIMIT = "time_limit"
    TOLD_TO = "told_to"


class State(StrEnum):
    """Where a job stood at the last event of its log."""

    QUEUED = "queued"
    RUNNING = "running"
    HELD = "held"
    REMOVED = "removed"
    COMPLETED = "completed"


# Raise it when a rule changes: "index" then reads again every glidein whose logs are still there.
DIAGNOSIS_VERSION = 2
HOUR, DAY = 3600, 86400
UNKNOWN = "unknown"
STOPPED_BEFORE_START = "the job was stopped before this node started"
FILES_ARE_GONE = "it completed, and its files are not here"
USELESS = frozenset(finding for finding, effects in EFFECTS.items() if Effect.NO_WORK_AT_ALL in effects)
HARMLESS = frozenset(finding for finding, effects in EFFECTS.items() if not effects)
NORMAL = (Outcome.OK, Outcome.WALLTIME, Outcome.RUNNING)
TROUBLE = (Outcome.FAILED, Outcome.LOST, Outcome.MISSING, Outcome.KILLED)


def state_in_a_word(outcome: str | None, findings: Iterable[str]) -> str:
    """Return the outcome, unless that would say "ok" of a node that did no work."""
    wasteful = findings_with(Effect.WASTES_TIME, findings)
    return str(wasteful[0] if wasteful and outcome in NORMAL else outcome or UNKNOWN)


class Evidence(NamedTuple):
    """The line on which an outcome rests, or else ``finding``. In an encoded ``log``, lines count as decoded."""

    file: str
    line: int
    text: str
    log: str | None = None
    finding: str | None = None


class Reason(NamedTuple):
    """The line that says why. The last three are given if it is a known cause."""

    text: str
    file: str
    log: str | None
    line: int
    name: str | None = None
    owner: str | None = None
    advice: str | None = None

    def as_evidence(self) -> Evidence:
        return Evidence(self.file, self.line, self.text, self.log)

    @property
    def may_be_the_hosts(self) -> bool:
        return self.owner in (None, Owner.NODE, Owner.SITE)


class Process(NamedTuple):
    """One of a node's innermost processes: its command without arguments, its state, and where it waits."""

    command: str
    state: str
    wait_channel: str | None


class Vitals(NamedTuple):
    """What the launcher noted of a node, at its start, at its last heartbeat, and when it was told to stop."""

    kernel: str | None = None
    os: str | None = None
    cpus: int | None = None
    memory_kb: int | None = None
    available_kb: int | None = None
    load: float | None = None
    oom_kills: int | None = None
    scratch_free_kb: int | None = None
    processes: tuple[Process, ...] = ()


class NodeFinding(NamedTuple):
    """A finding and its grounds."""

    finding: str
    evidence: Evidence | None
    remark: str | None = None
    rule: "Rule | None" = None


class Rule(NamedTuple):
    """One of an operator's rules, or an entry of the catalogue of known causes. No ``logs`` means all of them.

    With a ``finding``, any match raises that. Without, a match only names the cause of a node in trouble.
    ``explains`` is a pattern for the later failure that a match causes, although its own step passes.
    """

    pattern: str
    finding: str
    logs: tuple[str, ...] = ()
    advice: str = ""
    literal: bool = False
    ignore_case: bool = False
    name: str | None = None
    owner: str | None = None
    explains: str | None = None


class FoldedMessage(Struct, frozen=True):
    """A message of the scheduler's, how often it came, about which hosts, and where it first stands."""

    count: int
    text: str
    hosts: str
    file: str
    line: int


class JobIncident(NamedTuple):
    """A hold, removal or the like, and its line in the event log."""

    time: int
    what: str
    text: str
    line: int


class History(Struct, frozen=True):
    """What the event log ``file`` says of one job. ``restarted`` is its latest start, if it had several."""

    file: str
    state: str = State.QUEUED
    frontend: str | None = None
    grid_job: str | None = None
    batch_job: str | None = None
    submitted: int | None = None
    reached_site: int | None = None
    started: int | None = None
    ended: int | None = None
    incidents: tuple[JobIncident, ...] = ()
    restarted: int | None = None
    gatekeeper: str | None = None

    def or_later(self, other: "History | None") -> "History":
        """Return the later of two jobs that had the same id."""
        return other if other and (other.submitted or 0) > (self.submitted or 0) else self

    @property
    def queue_seconds(self) -> int | None:
        return self.started - self.submitted if self.started and self.submitted else None

    @property
    def last_event(self) -> int | None:
        times = (self.submitted, self.reached_site, self.started, self.restarted, self.ended)
        return max(filter(None, (*times, *(each.time for each in self.incidents))), default=None)

    @property
    def standing_incident(self) -> JobIncident | None:
        """The incident that explains where the job stands. Any that a later event has ended does not."""
        latest = {each.what: each for each in self.incidents}
        hold, outage, recovery = latest.get("held"), latest.get("site down"), latest.get("site up")
        progress = max(self.reached_site or 0, self.started or 0, self.restarted or 0)
        if self.state == State.COMPLETED:
            return latest.get("ended")
        # The factory releases a held glidein a few times, and then removes it.
        if hold and (self.state == State.HELD or (self.state == State.REMOVED and hold.time >= progress)):
            return hold
        if outage and outage.time >= progress and not (recovery and recovery.line > outage.line):
            return outage
        return latest.get("removed")


class NodeRun(Struct, frozen=True):
    """One run of the payload on one node. None stands for unknown, also as the ``outcome``.

    ``cause_key`` is the reason, or else the cause, without what differs from node to node.
    ``crashed`` is killed, and by nobody's order. ``scheduler_name`` is given where it is not the host's short name.
    ``clock_offset`` is how far its clock was ahead. Its times here are corrected by that.
    ``hints`` are other lines than the ``reason`` that may matter. Both were chosen by contrast with ``compared_with``
    healthy runs. ``left_pool`` is when it did its last work, if it then lost the pool.
    ``user_jobs`` and ``aliases``, the ids of further glideins in its files, are stored for ``find``, and not loaded.
    """

    node: str
    host: str | None = None
    outcome: Outcome | None = None
    failure_class: str | None = None
    script: str | None = None
    cause: str | None = None
    cause_key: str = ""
    jobs: int | None = None
    activations: int | None = None
    wasted_seconds: int | None = None
    findings: tuple[str, ...] = ()
    exit_code: int | None = None
    signal: int | None = None
    crashed: bool = False
    scheduler_name: str | None = None
    dropped_bytes: int = 0
    attempt: int = 1
    started: int | None = None
    validated: int | None = None
    ended: int | None = None
    last_alive: int | None = None
    clock_offset: int = 0
    left_pool: int | None = None
    reason: Reason | None = None
    hints: tuple[Evidence, ...] = ()
    compared_with: int = 0
    stop_reason: str | None = None
    vitals: Vitals | None = None
    os: str | None = None
    extra_logs: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    advice: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    uuid: str | None = None
    startd_name: str | None = None
    interrupted_jobs: tuple[InterruptedJob, ...] = ()
    user_jobs: tuple[JobCluster, ...] = ()
    aliases: tuple[Alias, ...] = ()

    @property
    def telling_evidence(self) -> Evidence | None:
        """The line to read first. Where the outcome is no trouble, that of a finding."""
        wanted = (each for each in self.evidence if self.outcome in TROUBLE or each.finding not in (None, *HARMLESS))
        return next(wanted, None)

    @property
    def line_to_read(self) -> Evidence | None:
        """Where to open its logs: at the reason if that stands in one, and else at the evidence."""
        return self.reason.as_evidence() if self.reason and self.reason.log else self.telling_evidence

    @property
    def cited_lines(self) -> tuple[Evidence, ...]:
        """Its reason, its evidence and its hints, each line once."""
        lines: dict[object, Evidence] = {}
        for each in (*([self.reason.as_evidence()] if self.reason else []), *self.evidence, *self.hints):
            lines.setdefault((each.file, each.log, each.line), each)
        return tuple(lines.values())

    @property
    def all_advice(self) -> tuple[str, ...]:
        """That of its reason, and of the operator's rules."""
        return tuple(dict.fromkeys(filter(None, (self.reason and self.reason.advice, *self.advice))))

    @property
    def fingerprint(self) -> str:
        """A short id that the runs share which ended the same way for the same reason, in any glidein."""
        # One fault can strike in different steps, and a node that is stopped early has no class for it yet.
        step = () if self.reason else (self.failure_class, self.script)
        parts = (self.outcome, *step, *self.findings, self.cause_key)
        return hashlib.blake2s(
            "\n".join(part or "" for part in parts).encode(errors="replace"), digest_size=5
        ).hexdigest()

    @property
    def state_in_a_word(self) -> str:
        return state_in_a_word(self.outcome, self.findings)

    @property
    def state_in_words(self) -> tuple[str, ...]:
        """Its state in a word, and then what else its outcome and its findings say."""
        others = (str(each) for each in (self.outcome, *self.findings) if each and each != Outcome.OK)
        return tuple(dict.fromkeys([self.state_in_a_word, *others]))

    @property
    def worked(self) -> bool:
        """It ended normally or still runs, and has no finding about the node itself."""
        return self.outcome in NORMAL and not findings_with(Effect.DID_NOT_WORK, self.findings)

    @property
    def is_healthy(self) -> bool:
        """It worked, and there is nothing for an operator to look at."""
        return self.outcome in NORMAL and HARMLESS.issuperset(self.findings)


class Glidein(Struct, frozen=True):
    """One job of the factory.

    ``site`` is the launcher's profile, and ``glidein_site`` the entry's GLIDEIN_Site. ``problems`` are files that could
    not be read, and ``notes`` is anything else to know. ``reason`` is that of its worst nodes, or says why no node is
    known. ``indexed_site`` is the site under which the index keeps the entry's hosts. ``seen_running`` is when its logs
    were fetched from the site, if it had not ended then. ``account`` is the pilot's, at the site. ``aliases`` are
    further ids that belong to no one node. They are stored for ``find``, and not loaded.
    """

    job: str
    entry: str
    directory: str
    frontend: str | None = None
    site: str | None = None
    glidein_site: str | None = None
    indexed_site: str | None = None
    batch_job: str | None = None
    started: int | None = None
    ended: int | None = None
    nodes: tuple[NodeRun, ...] = ()
    reason: Reason | None = None
    hints: tuple[Evidence, ...] = ()
    history: History | None = None
    messages: tuple[FoldedMessage, ...] = ()
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    account: str | None = None
    gatekeeper: str | None = None
    aliases: tuple[Alias, ...] = ()
    seen_running: int | None = None
    node_hours_lost_per_hour: int = 0
    condor_version: str | None = None
    script_checksum: str | None = None
    usage: Usage | None = None

    @property
    def is_running(self) -> bool:
        """Its verdicts are not final. All its nodes may have failed, and still sleep."""
        return bool(self.seen_running) or any(run.outcome == Outcome.RUNNING for run in self.nodes)

    @property
    def site_name(self) -> str:
        """The site to which its hosts belong."""
        return self.indexed_site or self.glidein_site or self.entry

    @property
    def all_problems(self) -> tuple[str, ...]:
        """The files that could not be read, the job's and its nodes'."""
        return (*self.problems, *(problem for run in self.nodes for problem in run.problems))

    def count_outcomes(self) -> Counter[str]:
        return Counter(str(run.outcome or UNKNOWN) for run in self.nodes)

    def count_findings(self) -> Counter[str]:
        return Counter(finding for run in self.nodes for finding in run.findings)

    @property
    def wasted_seconds(self) -> int | None:
        known = [run.wasted_seconds for run in self.nodes if run.wasted_seconds is not None]
        return sum(known) if known else None
