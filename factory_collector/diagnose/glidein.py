"""Puts a glidein together from its files."""

import itertools
from collections.abc import Iterable

from factory_collector.diagnose.facts import NodeFacts, Reports, cite, read_facts
from factory_collector.diagnose.model import Evidence, Finding, Glidein, NodeRun, Outcome
from factory_collector.diagnose.outcome import Launch, judge
from factory_collector.diagnose.shared_stream import UNNAMED_NODE, read_shared_stream
from factory_collector.diagnose.sources import JobSources, gather_sources
from factory_collector.discover.tree import JobFiles, as_text
from factory_collector.parse.hostlist import MOST_HOSTS, natural_order, short_name
from factory_collector.parse.records import Record
from factory_collector.parse.scheduler import Event
from factory_collector.parse.text import QUOTE_CHARACTERS, Quote
from glidein_plugin import names


def diagnose_job(files: JobFiles) -> Glidein:
    """Read all that came back for a glidein. What cannot be read is listed in the result, not raised."""
    job = gather_sources(files)
    nodes = [read_facts(sources) for sources in job.nodes.values()] or read_shared_stream(job)
    order = sorted(job.launches, key=lambda launch: (job.launches[launch].number("started") or 0, launch)) or [""]
    attempts: dict[str, list[NodeFacts]] = {launch: [] for launch in order}
    for node in nodes:
        attempts.get(node.record.text("launch") or "", attempts[order[-1]]).append(node)

    runs: list[NodeRun] = []
    for attempt, (launch_id, members) in enumerate(attempts.items(), 1):
        # Each attempt has its own messages. The job's own streams start afresh, so they are the last one's.
        own = [path for path in job.streams if path.name == names.MESSAGES_PREFIX + launch_id]
        shared = [path for path in job.streams if path.parent == files.directory and attempt == len(attempts)]
        reports = Reports({path: job.streams[path].outside for path in (*own, *shared)})
        launch = _launch(job.launches.get(launch_id, Record()), members, reports)
        runs += (_node_run(node, launch, attempt) for node in members)
        runs += _missing_runs(job, launch_id, launch, members if launch_id else nodes, attempt)
    runs.sort(key=lambda run: (natural_order(run.node), run.attempt))

    last = job.launches.get(order[-1], Record())
    return Glidein(
        job=files.job,
        entry=files.entry,
        directory=as_text(files.directory),
        frontend=_first(node.stdout.client or (node.result and node.result.client) or None for node in nodes),
        site=last.text("site"),
        batch_job=last.text("batch_job"),
        started=min(filter(None, (last.number("started"), *(run.started for run in runs))), default=None),
        ended=max(filter(None, (last.number("ended"), *(run.ended or run.last_alive for run in runs))), default=None),
        nodes=tuple(runs),
        notes=_notes(job, bool(runs)),
        problems=tuple(job.problems),
    )


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)


def _launch(record: Record, members: list[NodeFacts], reports: Reports) -> Launch:
    stops = [record.number("stopped"), *(node.record.number("stopped") for node in members)]
    signs = [record.number("stopped") or record.number("alive"), *(node.last_alive for node in members)]
    return Launch(reports, record, max(filter(None, signs), default=None), min(filter(None, stops), default=None))


def _node_run(node: NodeFacts, launch: Launch, attempt: int) -> NodeRun:
    verdict = judge(node, launch)
    record, ending, result = node.record, node.stdout.ending, node.result
    exit_code = record.number("exit_code")
    dropped = sum(record.number(f"dropped.{stream}") or 0 for stream in ("stdout", "stderr"))
    return NodeRun(
        node=node.node,
        host=node.host or (None if node.node == UNNAMED_NODE else node.node.partition(".")[0]),
        outcome=verdict.outcome,
        failure_class=verdict.failure_class,
        script=verdict.script,
        cause=verdict.cause[:QUOTE_CHARACTERS] if verdict.cause else None,
        jobs=node.stdout.jobs,
        findings=(*node.findings, *([Finding.TRUNCATED] if dropped else [])),
        dropped_bytes=dropped,
        exit_code=ending.code if exit_code is None and ending else exit_code,
        signal=record.number("signal"),
        attempt=attempt,
        started=record.number("started") or node.stdout.started or (result.started if result else None),
        validated=node.stdout.condor_start_time,
        ended=record.number("ended") or (ending.time if ending else None) or (result.ended if result else None),
        last_alive=node.last_alive,
        evidence=tuple(filter(None, verdict.evidence)),
        problems=tuple(node.problems),
    )


def _missing_runs(
    job: JobSources, launch_id: str, launch: Launch, members: list[NodeFacts], attempt: int
) -> list[NodeRun]:
    opening = job.stream(job.files.stdout)
    expected = (launch.record.text("expected") or "").split()[:MOST_HOSTS] or opening.expected
    # The scheduler may know the nodes by other names than they know themselves.
    if len({short_name(node.node) for node in members}) >= len(expected):
        return []
    present = {name for node in members for name in node.names}
    if launch.record.text("expected"):
        listed = cite(names.LAUNCH_PREFIX + launch_id, launch.record.quote("expected"))
    else:
        listed = cite(as_text(job.files.stdout or ""), Quote(1, f"{len(expected)} node(s) expected"))
    # If the folder cannot be listed, a node's files may well be in it.
    blind = bool(job.folder_problem) and not opening.summary
    return [_missing_run(host, launch, listed, attempt, blind) for host in expected if short_name(host) not in present]


def _missing_run(host: str, launch: Launch, listed: Evidence, attempt: int, blind: bool) -> NodeRun:
    node = host.partition(".")[0] if short_name(host) != host.lower() else host
    if blind:
        return NodeRun(node, host, attempt=attempt)
    report = launch.reports.of_node([short_name(host)], *Event)
    cause = "never started"
    if report:
        cause = "cannot see the sandbox" if report.message.event == Event.NO_SANDBOX else report.message.what
    evidence = (report.evidence, listed) if report else (listed,)
    return NodeRun(node, host, Outcome.MISSING, cause=cause, attempt=attempt, evidence=evidence)


def _notes(job: JobSources, has_nodes: bool) -> tuple[str, ...]:
    notes = [*job.notes, *itertools.chain.from_iterable(stream.remarks for stream in job.streams.values())]
    if not has_nodes and not job.problems:
        last = next(filter(None, (stream.outside.last_line() for stream in reversed(job.streams.values()))), None)
        notes.append(f"no glidein started; the last output is: {last.text}" if last else "the job returned no output")
    return tuple(note[:QUOTE_CHARACTERS] for note in dict.fromkeys(notes))
