"""What has been read of a glidein. These values hold only single lines, so a thousand nodes fit in memory.

A ``Quote`` or a ``Clue`` still has its secrets. ``cite`` removes them.
"""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.model.glidein import Evidence, FoldedMessage, History, NodeFinding, Rule, Vitals
from factory_collector.model.ids import Alias
from factory_collector.parse.daemon_log import MasterLog, StartdLog
from factory_collector.parse.identity import Identity
from factory_collector.parse.records import Record
from factory_collector.parse.scheduler import Message
from factory_collector.parse.stderr import Collectors, GlideinStderr, script_name
from factory_collector.parse.stdout import GlideinStdout
from factory_collector.parse.text import Quote
from factory_collector.parse.user_jobs import JobTally
from factory_collector.parse.wording import Weight
from factory_collector.parse.xml_result import XmlResult
from factory_collector.read.evidence import cite
from factory_collector.read.reports import Reports
from factory_collector.read.user_jobs import UserJobs
from glidein_plugin.common.hostlist import short_name

MOST_NOTES = 10
UNNAMED_NODE = "unknown"


class Place(Enum):
    """Where a clue stands, in relation to the failure."""

    # What the glidein itself reported of the step in which it stopped.
    DETAIL = auto()
    # A complaint of that step, and its last lines whatever they say.
    STEP = auto()
    LAST_WORDS = auto()
    # A complaint of a step that passed, or of a wrapper that went on.
    EARLIER = auto()
    # In the MasterLog or the StartdLog: anywhere, at a daemon's death, or directly before a failed update.
    DAEMON = auto()
    DAEMONS_END = auto()
    UPDATE = auto()
    # In the StarterLog of a slot whose jobs fail.
    USER_JOB = auto()
    # A complaint in a file that some script wrote, unless it is named after the script in which the node stopped.
    EXTRA_LOG = auto()
    SCHEDULER = auto()


class Clue(Struct, frozen=True):
    """A line that may say why a node failed. It still has its secrets.

    Attributes:
        shape: The form in which it is compared with other lines.
        known: The known cause that it matches.
        is_follow_on: It says only that something failed.
        times: How many lines of its shape there are.
        hosts: Those that a message of the scheduler's names.
    """

    quote: Quote
    file: str
    log: str | None
    place: Place
    shape: str
    weight: Weight
    known: Rule | None
    is_follow_on: bool
    times: int = 1
    hosts: frozenset[str] = frozenset()


class TimedJob(NamedTuple):
    """When a user job ended, how long it took, and where its StarterLog says so."""

    ended: int
    seconds: int
    file: str
    log: str
    quote: Quote


class DaemonFacts(Struct):
    """What a node's daemon logs say of the work that it did. ``jobs`` is None without a StarterLog."""

    startd: StartdLog | None = None
    startd_file: str = ""
    master: MasterLog | None = None
    master_file: str = ""
    clues: list[Clue] = field(default_factory=list)
    jobs: int | None = None
    # Only for a glidein that watches for a black hole itself.
    timed_jobs: list[TimedJob] = field(default_factory=list)
    tally: JobTally = field(default_factory=JobTally)
    quick_failure: Evidence | None = None
    out_of_memory: Evidence | None = None
    user_jobs: UserJobs = field(default_factory=UserJobs)

    @property
    def startd_died(self) -> bool:
        """Its own log ends in a fatal error, or the master's says so."""
        return bool((self.startd and self.startd.fatal) or (self.master and self.master.startd_died))


class NodeFacts(Struct):
    """One node's parsed files, and the names by which to cite them.

    ``findings`` are those that reading itself yields: the matches of operators' rules, and a shared file.
    Its times are corrected by ``clock_offset``, and none is later than ``latest_possible``.
    """

    node: str
    record: Record = field(default_factory=Record)
    vitals: Vitals | None = None
    stdout: GlideinStdout = field(default_factory=GlideinStdout)
    stderr: GlideinStderr = field(default_factory=GlideinStderr)
    daemons: DaemonFacts = field(default_factory=DaemonFacts)
    identity: Identity = field(default_factory=Identity)
    record_name: str = ""
    stdout_name: str = ""
    stderr_name: str = ""
    last_error: Quote | None = None
    last_output: Quote | None = None
    encoded_result_evidence: Evidence | None = None
    messages: tuple[Message, ...] = ()
    findings: list[NodeFinding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    clues: list[Clue] = field(default_factory=list)
    extra_logs: list[str] = field(default_factory=list)
    collectors: Collectors = field(default_factory=Collectors)
    clock_offset: int = 0
    latest_possible: int | None = None

    @property
    def result(self) -> XmlResult | None:
        """The glidein's XML result: the plain one in stdout, or else the encoded one in stderr."""
        plain = self.stdout.results[-1].result if self.stdout.results else None
        return plain if plain and plain.status else self.stderr.result

    @property
    def result_evidence(self) -> Evidence | None:
        if self.stdout.results and self.stdout.results[-1].result.status:
            return cite(self.stdout_name, self.stdout.results[-1].quote)
        if self.stderr.result_quote:
            return cite(self.stderr_name, self.stderr.result_quote)
        return self.encoded_result_evidence

    @property
    def host(self) -> str | None:
        """The longest spelling of its name. A log's other hosts are not trusted over the record's."""
        result = self.result
        spellings = filter(None, (self.record.text("host"), *self.stdout.hosts[:1], result.host if result else None))
        longest = next(spellings, None)
        for name in spellings:
            if longest and len(name) > len(longest) and short_name(name) == short_name(longest):
                longest = name
        return longest

    @property
    def names(self) -> set[str]:
        """The short names by which the scheduler may know it."""
        return {short_name(name) for name in (self.node, self.host, self.record.text("alias")) if name}

    def corrected(self, moment: int | None) -> int | None:
        """Return a time of this node's clock as the others' clocks showed it."""
        if not moment:
            return None
        moment -= self.clock_offset
        return min(moment, self.latest_possible) if self.latest_possible else moment

    @property
    def started(self) -> int | None:
        printed = self.stdout.started or (self.result.started if self.result else None)
        return self.corrected(self.record.number("started") or printed)

    @property
    def stopped(self) -> int | None:
        """When it was told to stop."""
        return self.corrected(self.record.number("stopped"))

    @property
    def ended(self) -> int | None:
        printed = (self.stdout.ending and self.stdout.ending.time) or (self.result and self.result.ended)
        return self.corrected(self.record.number("ended") or printed or None)

    @property
    def last_alive(self) -> int | None:
        """When its record was last written to."""
        return self.corrected(max(filter(None, map(self.record.number, ("alive", "stopped", "ended"))), default=None))

    @property
    def activations(self) -> int | None:
        """How often a job came. A count of 0 from a log that was saved while the node ran on proves nothing."""
        if self.stdout.activations is not None:
            return self.stdout.activations
        startd = self.daemons.startd
        if startd and (startd.activations or (startd.whole and (startd.ended or self.record.text("ended")))):
            return startd.activations
        return None

    @property
    def jobs(self) -> int | None:
        """How many user jobs it ran."""
        counted = max(self.stdout.jobs or 0, self.daemons.jobs or 0)
        return counted or (0 if self.activations == 0 else self.stdout.jobs)

    @property
    def condor_was_killed(self) -> bool:
        return bool(self.result and self.result.metrics.get("CondorKilled") == "True")

    @property
    def passed_validation(self) -> bool:
        return bool(self.stdout.condor_started)

    @property
    def did_good_work(self) -> bool:
        """Whether it ran jobs and shows no trouble, so that its logs can stand for healthy ones."""
        daemons, result = self.daemons, self.result
        has_failed = self.stderr.failure or self.stdout.condor_failed or (result and result.failed)
        startd_has_failed = daemons.startd_died or (daemons.startd and daemons.startd.failures)
        jobs_have_failed = daemons.tally.most_failed or self.stdout.tally.most_failed
        return bool(self.activations or self.jobs) and not (has_failed or startd_has_failed or jobs_have_failed)

    @property
    def needs_no_explaining(self) -> bool:
        """It did good work, and ended in order."""
        return self.did_good_work and bool(self.stdout.ending or self.record.text("stopped"))

    @property
    def unfinished_script(self) -> str | None:
        """The script that was running when its stdout broke off."""
        last = None if self.stdout.condor_started or self.stdout.ending else self.stdout.last_script
        return script_name(last.text.partition(") ")[2]) if last else None

    def note(self, text: str) -> None:
        """Add a remark for the operator, up to a limit."""
        if len(self.notes) < MOST_NOTES:
            self.notes.append(text)

    def cite_record(self, key: str) -> Evidence:
        """Return a line of its record as evidence."""
        return cite(self.record_name, self.record.quote(key))


class Attempt(Struct, frozen=True):
    """One start of the whole job. A job that is requeued has several.

    ``record`` is the launch record, ``reports`` are the scheduler's messages, and ``expected`` the allocation's hosts.
    """

    record: Record
    nodes: list[NodeFacts]
    reports: Reports
    expected: tuple[str, ...]
    expected_evidence: Evidence
    scheduler_clues: list[Clue]
    clock_offset: int = 0

    def time(self, key: str) -> int | None:
        """Return a time of the launch record, corrected for the head's clock."""
        return (moment := self.record.number(key)) and moment - self.clock_offset


class GlideinFacts(Struct, frozen=True):
    """All that came back for one job. The last of its ``attempts`` is the one that ``history`` ends with.

    Attributes:
        has_streams: Whether the job has a stdout or a stderr of its own.
        last_output: The last line of those.
        nodes_may_be_hidden: The nodes' folder was not read whole, and nothing else says which nodes ran.
        launcher_remarks: What the launcher said in those, apart from its summary.
        clues: Where no node is known, those in the job's own streams and in the event log.
        aliases: The ids in the job's own streams, unless those are the logs of its only node.
        arrived: When the files were written here.
        pulled: They were fetched from the site.
        is_a_look: That was by a look, which takes only the ends of long logs.
        sandbox_read_at: When they were read, if that was in the job's sandbox, where nodes may still be writing.
    """

    job: str
    entry: str
    directory: str
    attempts: list[Attempt]
    history: History | None
    messages: tuple[FoldedMessage, ...]
    notes: list[str]
    problems: list[str]
    batch_job_in_name: str | None
    has_streams: bool
    last_output: Quote | None
    nodes_may_be_hidden: bool
    launcher_remarks: list[Evidence]
    clues: list[Clue]
    aliases: list[Alias]
    arrived: int | None
    pulled: bool
    is_a_look: bool
    sandbox_read_at: int | None

    @property
    def nodes(self) -> list[NodeFacts]:
        return [node for attempt in self.attempts for node in attempt.nodes]
