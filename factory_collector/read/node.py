"""Reads one node's own files."""

from msgspec.structs import replace

from factory_collector.discover.file_names import as_text
from factory_collector.discover.opening import UnreadableError
from factory_collector.logs.node_logs import encoded_logs
from factory_collector.logs.sources import NodeSources, read_record, read_text
from factory_collector.model.glidein import Finding, NodeFinding
from factory_collector.parse.identity import parse_identity
from factory_collector.parse.records import Record
from factory_collector.parse.scanning import contains
from factory_collector.parse.scheduler import parse_messages
from factory_collector.parse.scheduler_table import Event
from factory_collector.parse.stderr import failure_lines, find_collectors, parse_stderr, skim_stderr
from factory_collector.parse.stdout import parse_stdout
from factory_collector.parse.steps import steps_of_stderr, steps_of_stdout
from factory_collector.parse.text import Text
from factory_collector.parse.vitals import parse_vitals
from factory_collector.read.catalogue import Catalogue
from factory_collector.read.clues import ClueFinder
from factory_collector.read.daemons import DAEMON_LOGS, add_daemon_log
from factory_collector.read.extra_logs import add_extra_logs
from factory_collector.read.facts import NodeFacts, Place

_MOST_MESSAGES = 10
_STEP_EVENTS = (Event.TIME_LIMIT, Event.CANCELLED, Event.OUT_OF_MEMORY)


def read_node(sources: NodeSources, catalogue: Catalogue, *, to_explain: bool = True) -> NodeFacts:
    """Parse a node's record, streams and daemon logs. What cannot be read is listed in the result, not raised.

    Without ``to_explain``, only how it ended is wanted, and the clues in its streams are not looked for.
    """
    facts = NodeFacts(sources.node, record=sources.record or Record())
    if sources.record_file:
        facts.record_name = as_text(sources.record_file.name)
        if facts.record_name.endswith(f".{sources.node}"):
            # A node whose disk filled up goes on in the job's stream, so there may be both.
            own = read_record(sources.record_file, facts.problems)
            facts.record = Record({**own.fields, **facts.record.fields}, {**own.lines, **facts.record.lines})
    facts.vitals = parse_vitals(facts.record)
    facts.stdout_name = sources.stdout.name if sources.stdout else ""
    facts.stderr_name = sources.stderr.name if sources.stderr else ""
    stdout, stderr = read_text(sources.stdout, facts.problems), read_text(sources.stderr, facts.problems)
    add_streams(facts, stdout, stderr)
    # slurmstepd writes into a task's own stderr where srun was given one file per node.
    if contains(stderr.data, b"error: "):
        facts.messages = parse_messages(stderr, _STEP_EVENTS)[:_MOST_MESSAGES]
    add_daemon_logs(facts, sources, stderr, catalogue)
    add_ids(facts, stdout, stderr)
    if len(facts.stdout.hosts) > 1 or len(facts.stdout.results) > 1:
        _let_the_worst_stand(facts, stderr)
    if to_explain:
        add_clues(facts, stdout, stderr, catalogue)
        if sources.extra_logs:
            add_extra_logs(facts, sources, catalogue)
    return facts


def _let_the_worst_stand(facts: NodeFacts, stderr: Text) -> None:
    """Several glideins shared this node's files, and a healthy one must not hide one that failed."""
    stdout = facts.stdout
    facts.findings.append(NodeFinding(Finding.INTERLEAVED, None))
    if failed := next((placed for placed in stdout.results if placed.result.failed), None):
        facts.stdout = replace(stdout, results=(failed,), ending=failed.ending)
        facts.note(
            f"{max(len(stdout.hosts), len(stdout.results))} glideins ran on {facts.node}, and not all may have failed"
        )
    elif lines := failure_lines(stderr):
        facts.note(f"one of the glideins on {facts.node} failed: {facts.stderr_name}:{lines[0].line}: {lines[0].text}")


def add_daemon_logs(facts: NodeFacts, sources: NodeSources, stderr: Text, catalogue: Catalogue) -> None:
    """Parse the daemon logs that the glidein printed or the launcher saved."""
    time_all_jobs = bool(facts.stderr.black_hole_limit) or facts.stdout.workload.job_seconds is None
    # A text with gaps is not all of the stream.
    if sources.stderr and not stderr.gaps:
        sources = replace(sources, stderr=replace(sources.stderr, content=stderr.data))
    try:
        for log in encoded_logs(sources, facts.note, DAEMON_LOGS):
            add_daemon_log(facts.daemons, log, catalogue, [facts.node], time_all_jobs)
    except UnreadableError as error:
        if str(error) not in facts.problems:
            facts.problems.append(str(error))
    if facts.daemons.startd and facts.daemons.startd.failures:
        facts.collectors = find_collectors(stderr)


def add_ids(facts: NodeFacts, stdout: Text, stderr: Text) -> None:
    """Note the ids of a node's glidein and of its user jobs, once its daemon logs have been read."""
    user_jobs = facts.daemons.user_jobs
    user_jobs.fold(stdout)
    facts.identity = parse_identity(stdout.data, stderr.data, len(facts.stdout.hosts) > 1, user_jobs.startd_name)


def add_clues(facts: NodeFacts, stdout: Text, stderr: Text, catalogue: Catalogue) -> None:
    """Gather the clues of a node's two streams, unless it did its work and ended in order."""
    if facts.needs_no_explaining:
        return
    failure, places = facts.stderr.failure, _places_that_may_count(facts)
    in_a_script = not failure or bool(failure.script) or facts.passed_validation
    # Where one file holds both streams, stdout's markers place the lines of both.
    if facts.stderr_name != facts.stdout_name or contains(stderr.data, b"\nSignature OK for "):
        finder = ClueFinder(catalogue, stderr, facts.stderr_name, "stderr", [facts.node])
        facts.clues += finder.in_steps(steps_of_stderr(stderr), places)
    finder = ClueFinder(catalogue, stdout, facts.stdout_name, "stdout", [facts.node])
    facts.clues += finder.in_steps(steps_of_stdout(stdout, in_a_script), places)


def _places_that_may_count(facts: NodeFacts) -> set[Place]:
    """Reading the others would take most of the time of "index"."""
    if not facts.passed_validation:
        return set(Place)
    was_only_cut_off = not (
        facts.stdout.ending or facts.stderr.failure or facts.stdout.condor_failed or facts.daemons.clues
    )
    return set(Place) - {Place.LAST_WORDS, *([Place.EARLIER] if was_only_cut_off else [])}


def add_streams(facts: NodeFacts, stdout: Text, stderr: Text) -> None:
    """Parse a glidein's stdout and stderr."""
    facts.stdout = parse_stdout(stdout)
    # Most nodes are like this, and their stderr has nothing to explain.
    if facts.stdout.worked_and_ended_well and not facts.record.number("exit_code"):
        facts.stderr = skim_stderr(stderr)
    else:
        facts.stderr = parse_stderr(stderr)
        facts.last_output, facts.last_error = stdout.last_line(), stderr.last_line()
    for name, text in {facts.stdout_name: stdout, facts.stderr_name: stderr}.items():
        if text.is_cut:
            facts.note(f"{name} is very long; of its middle, only the markers and errors were read")
