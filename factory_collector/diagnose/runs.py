"""Turns what is known of the nodes of one attempt into their results."""

from msgspec.structs import replace

from factory_collector.diagnose.findings import find_all, find_hang, find_launcher_warning
from factory_collector.diagnose.launch import Launch
from factory_collector.diagnose.outcome import judge
from factory_collector.diagnose.pool import left_pool_at
from factory_collector.model.glidein import Evidence, Finding, NodeRun, Outcome, StopReason
from factory_collector.model.ids import Alias, IdKind, InterruptedJob
from factory_collector.parse.scheduler_table import Event
from factory_collector.read.baseline import Baseline
from factory_collector.read.evidence import clean, clean_or_none
from factory_collector.read.facts import UNNAMED_NODE, NodeFacts
from glidein_plugin.common.hostlist import short_name


def node_run(node: NodeFacts, launch: Launch, baseline: Baseline, warning: Evidence | None) -> NodeRun:
    """Return the outcome, the findings and the figures of a node that left something.

    ``warning`` is what the launcher said of the whole job, if anything.
    """
    verdict = judge(node, launch)
    hang = find_hang(node, launch, baseline, verdict.outcome)
    findings = [*filter(None, [hang]), *find_all(node, launch, baseline), *node.findings]
    findings += filter(None, [find_launcher_warning(node, warning)])
    record, ending = node.record, node.stdout.ending
    exit_code = record.number("exit_code")
    cause = clean_or_none(verdict.cause or next((each.remark for each in findings if each.remark), None))
    alias = clean_or_none(record.text("alias"))
    streams = {node.stderr_name: "stderr", node.stdout_name: "stdout"}
    uuids, startd_names = node.identity.uuids, node.identity.startd_names
    evidence = list(filter(None, verdict.evidence))
    evidence += (each.evidence._replace(finding=each.finding) for each in findings if each.evidence)
    return NodeRun(
        node=node.node,
        host=clean_or_none(node.host) or (None if node.node == UNNAMED_NODE else node.node.partition(".")[0]),
        outcome=verdict.outcome,
        failure_class=clean_or_none(verdict.failure_class),
        script=clean_or_none(node.unfinished_script if hang else verdict.script),
        cause=cause,
        jobs=node.jobs,
        activations=node.activations,
        findings=tuple(dict.fromkeys(str(each.finding) for each in findings)),
        dropped_bytes=sum(record.number(f"dropped.{stream}") or 0 for stream in ("stdout", "stderr")),
        exit_code=ending.code if exit_code is None and ending else exit_code,
        signal=record.number("signal"),
        crashed=verdict.crashed,
        scheduler_name=alias if alias != (node.host or node.node).partition(".")[0] else None,
        attempt=launch.number,
        started=node.started,
        validated=node.corrected(node.stdout.condor_start_time),
        ended=node.ended,
        last_alive=node.last_alive,
        clock_offset=node.clock_offset,
        left_pool=left_pool_at(node) if any(each.finding == Finding.LEFT_POOL for each in findings) else None,
        stop_reason=_stop_reason(node, verdict.outcome),
        vitals=node.vitals,
        os=_operating_system(node),
        extra_logs=tuple(node.extra_logs),
        evidence=tuple(
            each._replace(log=streams[each.file]) if not each.log and each.file in streams else each
            for each in evidence
        ),
        advice=tuple(dict.fromkeys(each.rule.advice for each in findings if each.rule and each.rule.advice)),
        notes=tuple(map(clean, node.notes)),
        problems=tuple(node.problems),
        uuid=next(iter(uuids), None),
        startd_name=next(iter(startd_names), node.daemons.user_jobs.startd_name),
        interrupted_jobs=_interrupted_jobs(node, verdict.outcome),
        user_jobs=node.daemons.user_jobs.clusters,
        aliases=(
            *(Alias(IdKind.UUID, each) for each in uuids[1:]),
            *(Alias(IdKind.SLOT, each) for each in startd_names[1:]),
        ),
    )


def _interrupted_jobs(node: NodeFacts, outcome: Outcome | None) -> tuple[InterruptedJob, ...]:
    """A log also breaks off if its node is still running, or if it was damaged on its way."""
    is_cut = outcome == Outcome.OK and (node.notes or node.record.number("dropped.stderr"))
    return () if is_cut or outcome in (None, Outcome.RUNNING) else node.daemons.user_jobs.interrupted


def _operating_system(node: NodeFacts) -> str | None:
    """The launcher and the glidein read different files, which differ only in one word."""
    workload = node.stdout.workload
    name = (node.vitals and node.vitals.os) or workload.release or workload.kernel
    return clean(name.replace(" release ", " ")) if name else None


def _stop_reason(node: NodeFacts, outcome: Outcome | None) -> StopReason | None:
    if outcome == Outcome.WALLTIME:
        return StopReason.TIME_LIMIT
    if outcome == Outcome.KILLED and (node.stopped or node.stdout.killed or node.stderr.killed):
        return StopReason.TOLD_TO
    by_its_own_rule = node.result.metrics.get("AutoShutdown") if node.result else None
    if outcome != Outcome.OK or not by_its_own_rule or node.daemons.startd_died:
        return None
    if by_its_own_rule != "True":
        return StopReason.TOLD_TO
    # One expression shuts the startd down in either case.
    ran, retire = node.stdout.ending and node.stdout.ending.seconds, node.stderr.retire_seconds
    return StopReason.RETIRED if ran and retire and ran >= retire else StopReason.NO_WORK


def missing_runs(launch: Launch, may_be_hidden: bool) -> list[NodeRun]:
    """Return a run for each host of the allocation that left nothing. If its files may be hidden, it is unknown."""
    attempt, number = launch.attempt, launch.number
    # The scheduler may know the nodes by other names than they know themselves.
    if len({short_name(node.node) for node in attempt.nodes}) >= len(attempt.expected):
        return []
    present = {name for node in attempt.nodes for name in node.names}
    runs = []
    for host in (clean(host) for host in attempt.expected if short_name(host) not in present):
        run = NodeRun(host.partition(".")[0] if short_name(host) != host.lower() else host, host, attempt=number)
        runs.append(run if may_be_hidden else _as_missing(run, host, launch))
    return runs


def _as_missing(run: NodeRun, host: str, launch: Launch) -> NodeRun:
    attempt = launch.attempt
    report = attempt.reports.of_node([short_name(host)], *Event)
    # A message that names no host explains the nodes only if none of them started.
    report = report or (None if attempt.nodes else attempt.reports.of_job(Event.LAUNCH_FAILURE))
    if launch.is_starting and not report:
        return replace(run, outcome=Outcome.RUNNING, cause="has not started yet")
    cause = clean(report.message.what) if report else "never started"
    evidence = (*([report.evidence] if report else []), attempt.expected_evidence)
    return replace(run, outcome=Outcome.MISSING, cause=cause, evidence=evidence)
