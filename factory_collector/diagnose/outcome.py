"""The rules that give a node its outcome. The first that applies wins."""

from collections.abc import Callable
from signal import Signals

from msgspec import Struct

from factory_collector.diagnose.launch import Launch
from factory_collector.model.glidein import STOPPED_BEFORE_START, Evidence, Outcome, State
from factory_collector.parse.scheduler_table import Event
from factory_collector.read.evidence import cite
from factory_collector.read.facts import NodeFacts
from factory_collector.read.reports import Report, Reports

NO_END = "no end was recorded"
OUT_OF_MEMORY = "out of memory"

_NODE_FAILURE = "the scheduler reported a node failure"
_SIGNAL_SPREAD = 10
_CRASH_SIGNALS = (Signals.SIGKILL, Signals.SIGSEGV, Signals.SIGBUS, Signals.SIGILL, Signals.SIGABRT, Signals.SIGFPE)
_CRASH_WORDS = ("killed", "segmentation", "bus error", "illegal", "abort", "floating")
_STOP_REASONS = {
    "head": "the launcher's head was told to stop",
    "head_killed": "the launcher's head was killed",
    "node_killed": "the launcher's process on the node was killed",
    "sandbox_deleted": "the job's sandbox was deleted",
    "head_alone": "no other node had started",
    "head_lost": "the launcher's head fell silent",
}


class Verdict(Struct, frozen=True):
    """An outcome and its grounds."""

    outcome: Outcome | None
    cause: str | None = None
    evidence: tuple[Evidence | None, ...] = ()
    failure_class: str | None = None
    script: str | None = None
    crashed: bool = False


def judge(node: NodeFacts, launch: Launch) -> Verdict:
    """Return how a node ended."""
    return next(verdict for rule in _RULES if (verdict := rule(node, launch)))


def _never_started(node: NodeFacts, launch: Launch) -> Verdict | None:
    if (cause := node.record.text("cause")) and not node.record.text("started"):
        return Verdict(Outcome.MISSING, cause, (node.cite_record("cause"),))
    silent = not (node.record.fields or node.last_output or node.last_error or node.stdout.is_glidein or node.problems)
    if silent and (report := launch.reports.of_node(node.names, Event.LAUNCH_FAILURE)):
        return Verdict(Outcome.MISSING, report.message.what, (report.evidence,))
    return None


def _stopped_before_start(node: NodeFacts, launch: Launch) -> Verdict | None:
    if node.record.text("unstarted"):
        return Verdict(Outcome.MISSING, STOPPED_BEFORE_START, (node.cite_record("unstarted"),))
    return None


def _reported_an_error(node: NodeFacts, launch: Launch) -> Verdict | None:
    result, ending = node.result, node.stdout.ending
    # Without a result, a failure line counts only if the glidein did not get further.
    failure = node.stderr.failure
    if failure and not failure.is_final and node.stdout.condor_started and not ending:
        failure = None
    line = cite(node.stderr_name, failure.quote) if failure else None
    if result and result.failed:
        detail = [text for text in result.detail if not text.startswith("Validation failed in ")]
        failure_class = result.metrics.get("failure") or (failure and failure.failure_class) or None
        # When the startup script itself gives up, the XML is that of the last step, which may have passed.
        if failure and failure.message.startswith(("Error untarring", "Corrupted signature")):
            return Verdict(
                Outcome.FAILED, failure.message, (line, node.result_evidence), failure.failure_class or failure_class
            )
        return Verdict(
            Outcome.FAILED,
            (failure and not failure.script and failure.message) or next(iter(detail), None),
            (line, node.result_evidence),
            "WN_Resource" if failure_class == "WN_RESOURCE" else failure_class,
            result.metrics.get("TestID") or (failure and failure.script) or None,
        )
    ended_well = result or (ending and ending.code == 0)
    if failure and not ended_well:
        return Verdict(Outcome.FAILED, failure.message or None, (line,), failure.failure_class, failure.script)
    if node.stdout.condor_failed and not ended_well:
        cause = f"HTCondor ended with code {node.stdout.condor_code}"
        return Verdict(Outcome.FAILED, cause, (cite(node.stdout_name, node.stdout.condor_failed),))
    if ending and ending.code:
        return Verdict(Outcome.FAILED, f"ended with code {ending.code}", (cite(node.stdout_name, ending.quote),))
    return None


def _was_stopped(node: NodeFacts, launch: Launch) -> Verdict | None:
    record = node.record
    if node.stdout.ending and not _killed_line(node) and not node.condor_was_killed:
        return None  # It had finished before any signal came.
    if record.text("stopped"):
        key = "stop_reason" if record.text("stop_reason") else "stopped"
        return _stop_verdict(node, launch, node.stopped, node.cite_record(key))
    if record.number("signal"):
        at_the_limit = launch.reports.of_job(Event.TIME_LIMIT) or launch.reached_limit(node, node.ended)
        if launch.first_stop is None and not at_the_limit:
            return _own_signal(node, launch)
        moment = launch.first_stop or launch.last_seen
        if moment and (node.ended or moment) < moment - _SIGNAL_SPREAD:
            return _own_signal(node, launch)
        return _stop_verdict(node, launch, node.ended, node.cite_record("signal"))
    if line := _killed_line(node):
        return _stop_verdict(node, launch, None, line)
    if node.condor_was_killed:
        return _stop_verdict(node, launch, None, node.result_evidence)
    return None


def _killed_line(node: NodeFacts) -> Evidence | None:
    if node.stdout.killed:
        return cite(node.stdout_name, node.stdout.killed)
    return cite(node.stderr_name, node.stderr.killed) if node.stderr.killed else None


def _own_signal(node: NodeFacts, launch: Launch) -> Verdict:
    number = node.record.number("signal") or 0
    if number == Signals.SIGKILL and (report := launch.reports.of_node(node.names, Event.OUT_OF_MEMORY)):
        return Verdict(Outcome.KILLED, OUT_OF_MEMORY, (report.evidence, node.cite_record("signal")))
    if number == Signals.SIGKILL and node.record.number("oom_kills"):
        return Verdict(Outcome.KILLED, OUT_OF_MEMORY, (node.cite_record("oom_kills"), node.cite_record("signal")))
    crashed = number in _CRASH_SIGNALS and not launch.was_ended
    name = f" ({Signals(number).name})" if number in list(Signals) else ""
    return Verdict(Outcome.KILLED, f"signal {number}{name}", (node.cite_record("signal"),), crashed=crashed)


def _stop_verdict(node: NodeFacts, launch: Launch, moment: int | None, own: Evidence | None) -> Verdict:
    reason = node.record.text("stop_reason")
    if reason == "head":
        reason = launch.attempt.record.text("stop_reason") or reason
    # A node that was stopped long before the others was not stopped by what ended the job.
    with_the_job = not launch.is_long_before_the_end(moment)
    if with_the_job and (limit := launch.reports.of_job(Event.TIME_LIMIT)):
        return Verdict(Outcome.WALLTIME, None, (limit.evidence, own))
    cancelled = launch.reports.of_job(Event.CANCELLED) if with_the_job else None
    if reason == "deadline" or ((moment or not cancelled) and launch.reached_limit(node, moment or node.ended)):
        return Verdict(Outcome.WALLTIME, None, (own,))
    if cancelled:
        return _failure_of_the_only_node(launch, own) or Verdict(
            Outcome.KILLED, cancelled.message.what, (cancelled.evidence, own)
        )
    return Verdict(Outcome.KILLED, _STOP_REASONS.get(reason or "", f"stopped by {reason or 'a signal'}"), (own,))


def _failure_of_the_only_node(launch: Launch, own: Evidence | None) -> Verdict | None:
    """Slurm does not say which node has failed, but a job of one node has no other."""
    report = launch.reports.of_job(Event.CANCELLED_FOR_A_NODE)
    if report and max(len(launch.attempt.nodes), len(launch.attempt.expected)) == 1:
        return Verdict(Outcome.LOST, _NODE_FAILURE, (report.evidence, own))
    return None


def _ended_by_itself(node: NodeFacts, launch: Launch) -> Verdict | None:
    code = node.record.number("exit_code")
    if node.stdout.ending and (not code or node.record.text("stopped") or node.record.text("signal")):
        return Verdict(Outcome.OK, None, (cite(node.stdout_name, node.stdout.ending.quote),))
    if code == 0:
        return Verdict(Outcome.OK, None, (node.cite_record("exit_code"),))
    if code:
        return _failed_with(node, code, node.cite_record("exit_code"))
    if node.result and node.result.status == "OK":
        return Verdict(Outcome.OK, None, (node.result_evidence,))
    if (report := launch.reports.of_node(node.names, Event.TASK_EXIT)) and not node.record.fields:
        code = report.message.exit_code or 1
        if code <= 128 or not (launch.reports.of_job(Event.TIME_LIMIT) or launch.reports.of_job(Event.CANCELLED)):
            return _failed_with(node, code, report.evidence)
    return None


def _failed_with(node: NodeFacts, code: int, evidence: Evidence) -> Verdict:
    last = cite(node.stderr_name, node.last_error) if node.last_error else None
    return Verdict(Outcome.FAILED, f"exit code {code}" + (f": {last.text}" if last else ""), (last, evidence))


def _cannot_be_known(node: NodeFacts, launch: Launch) -> Verdict | None:
    if node.problems and not node.record.fields:
        return Verdict(None)  # Its ending may be in the file that cannot be read.
    if node.record_name and not node.record.fields:
        return Verdict(None, "its record is empty, as on a full disk")
    return None


def _was_reported_dead(node: NodeFacts, launch: Launch) -> Verdict | None:
    reports, last = launch.reports, _last_output(node)
    if report := reports.of_node(node.names, Event.NODE_FAILURE):
        return Verdict(Outcome.LOST, _NODE_FAILURE, (report.evidence, last))
    # Slurm also reports the memory of a task that lived on, when the step ends.
    if (report := reports.of_node(node.names, Event.OUT_OF_MEMORY)) and not _ended_with_the_job(report, reports):
        return Verdict(Outcome.KILLED, OUT_OF_MEMORY, (report.evidence, last))
    return _failure_of_the_only_node(launch, last)


def _died_with_the_job(node: NodeFacts, launch: Launch) -> Verdict | None:
    reports = launch.reports
    died = reports.of_node(node.names, Event.TASK_SIGNAL)
    if (died and _died_first(died, reports)) or launch.is_long_before_the_end(node.last_alive):
        return None
    if limit := reports.of_job(Event.TIME_LIMIT):
        return Verdict(Outcome.WALLTIME, None, (limit.evidence,))
    if cancelled := reports.of_job(Event.CANCELLED):
        return Verdict(Outcome.KILLED, cancelled.message.what, (cancelled.evidence,))
    if stopped := launch.attempt.time("stopped"):
        return _stop_verdict(node, launch, stopped, _last_output(node))
    # The scheduler's message goes to a file that may not return.
    if launch.job_state != State.RUNNING and launch.reached_limit(node, node.last_alive, is_heartbeat=True):
        return Verdict(Outcome.WALLTIME, None, (_last_output(node),))
    return None


def _fell_silent(node: NodeFacts, launch: Launch) -> Verdict:
    reports, last = launch.reports, _last_output(node)
    if died := reports.of_node(node.names, Event.TASK_SIGNAL):
        what = died.message.what.lower()
        crashed = what.startswith(_CRASH_WORDS) and not launch.was_ended
        return Verdict(Outcome.KILLED, what, (died.evidence, last), crashed=crashed)
    if report := reports.of_node(node.names, Event.STUCK):
        return Verdict(Outcome.KILLED, "its processes did not end on KILL", (report.evidence, last))
    heartbeat = node.cite_record("alive") if node.record.text("alive") else None
    if not launch.is_long_before_the_end(node.last_alive):
        if launch.removal:
            return Verdict(Outcome.KILLED, "the job was removed", (launch.removal, last))
        if launch.job_state in (State.QUEUED, State.RUNNING):
            return Verdict(Outcome.RUNNING, None, (heartbeat,))
        if launch.job_state == State.HELD:
            return Verdict(Outcome.KILLED, "the job is held", (heartbeat, last))
        if launch.job_state:
            return Verdict(None, "it had not ended when it was pulled", (heartbeat,))
        if launch.has_unread_files or node.problems:
            return Verdict(None, "a file that may say how it ended could not be read", (heartbeat, last))
        if not node.last_alive and (launch.seconds_past_limit(node, launch.job_ended) or 0) > 0:
            return Verdict(None, "nothing says whether it lasted until its time limit", (last,))
    return Verdict(Outcome.LOST, NO_END, (heartbeat, last), script=node.unfinished_script)


def _last_output(node: NodeFacts) -> Evidence | None:
    return cite(node.stdout_name, node.last_output) if node.last_output else None


def _ended_with_the_job(report: Report, reports: Reports) -> bool:
    limit = reports.of_job(Event.TIME_LIMIT)
    return bool(limit and limit.precedes(report))


def _died_first(died: Report, reports: Reports) -> bool:
    """The signals with which a job is stopped can be reported a moment before the stop itself. No other can."""
    stop = reports.of_job(Event.TIME_LIMIT) or reports.of_job(Event.CANCELLED)
    return bool(stop and died.precedes(stop)) and died.message.what not in ("Terminated", "Broken pipe", "signal 15")


_RULES: tuple[Callable[[NodeFacts, Launch], Verdict | None], ...] = (
    _never_started,
    _stopped_before_start,
    _reported_an_error,
    _was_stopped,
    _ended_by_itself,
    _cannot_be_known,
    _was_reported_dead,
    _died_with_the_job,
    _fell_silent,
)
