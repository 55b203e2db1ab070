"""What is known of a glidein and of each of its nodes. Times are seconds since the epoch."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    """How a node ended. docs/logs.md defines each."""

    OK = "ok"
    FAILED = "failed"
    WALLTIME = "walltime"
    KILLED = "killed"
    LOST = "lost"
    MISSING = "missing"
    RUNNING = "running"


class Finding(StrEnum):
    """Something to know about a node, whatever its outcome."""

    TRUNCATED = "truncated"
    INTERLEAVED = "interleaved"


UNKNOWN = "unknown"
TROUBLE = (Outcome.FAILED, Outcome.LOST, Outcome.MISSING, Outcome.KILLED)


@dataclass(frozen=True)
class Evidence:
    """The line on which a verdict rests."""

    file: str
    line: int
    text: str


@dataclass(frozen=True)
class NodeRun:
    """One run of the payload on one node. None stands for unknown, also as the ``outcome``."""

    node: str
    host: str | None = None
    outcome: Outcome | None = None
    failure_class: str | None = None
    script: str | None = None
    cause: str | None = None
    jobs: int | None = None
    findings: tuple[str, ...] = ()
    exit_code: int | None = None
    signal: int | None = None
    dropped_bytes: int = 0
    attempt: int = 1
    started: int | None = None
    validated: int | None = None
    ended: int | None = None
    last_alive: int | None = None
    evidence: tuple[Evidence, ...] = ()
    problems: tuple[str, ...] = ()


@dataclass(frozen=True)
class Glidein:
    """One job of the factory. ``problems`` are files that could not be read; ``notes`` is anything else to know."""

    job: str
    entry: str
    directory: str
    frontend: str | None = None
    site: str | None = None
    batch_job: str | None = None
    started: int | None = None
    ended: int | None = None
    nodes: tuple[NodeRun, ...] = ()
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()

    @property
    def all_problems(self) -> tuple[str, ...]:
        return (*self.problems, *(problem for run in self.nodes for problem in run.problems))

    def count_outcomes(self) -> Counter[str]:
        return Counter(str(run.outcome or UNKNOWN) for run in self.nodes)
