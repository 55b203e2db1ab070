"""Gives each run its reason: from an operator's rule, from its logs, or from its vitals where the logs cannot say."""

from collections.abc import Sequence

from msgspec.structs import replace

from factory_collector.diagnose.launch import Launch
from factory_collector.diagnose.reason import evidence_as_reason, with_reason
from factory_collector.model.glidein import Finding, NodeRun, Outcome, Process, Reason, Vitals
from factory_collector.model.phrases import gigabytes, utc
from factory_collector.read.baseline import Baseline
from factory_collector.read.facts import Clue, NodeFacts, Place
from glidein_plugin.common.hostlist import short_name

_STATES = {"D": "blocked in the kernel", "R": "running", "S": "waiting", "T": "stopped", "t": "stopped"}


def explained(run: NodeRun, node: NodeFacts | None, launch: Launch, baseline: Baseline) -> NodeRun:
    """Return a run with its reason. ``node`` is None for one that left nothing."""
    if run.is_healthy:
        return run
    clues = [*node.clues, *node.daemons.clues] if node else []
    if node and node.stdout.is_glidein and not run.script and Finding.HUNG not in run.findings:
        # Between two scripts, a glidein's last words are only its usual chatter.
        clues = [clue for clue in clues if clue.place != Place.LAST_WORDS or clue.weight or clue.known]
    clues += _messages_about(run, node, launch.attempt.scheduler_clues)
    run = with_reason(run, clues, baseline.of_working if run.validated else baseline.of_validated)
    reason = _by_own_rule(run, node) or _by_a_findings_evidence(run) or run.reason
    if node and run.vitals and (from_vitals := _by_vitals(run, node, run.vitals)):
        # A line of the logs says more than a process that merely waits.
        is_blocked = Finding.HUNG in run.findings and any(each.state == "D" for each in run.vitals.processes)
        if reason and not is_blocked and run.outcome != Outcome.LOST:
            return replace(run, reason=reason, hints=(from_vitals.as_evidence(), *run.hints[:1]))
        if not (reason and reason.name):
            return replace(run, reason=from_vitals, hints=(*([reason.as_evidence()] if reason else []), *run.hints[:1]))
    return replace(run, reason=reason)


def _messages_about(run: NodeRun, node: NodeFacts | None, messages: Sequence[Clue]) -> list[Clue]:
    """A message that names no host can explain only a node whose own logs do not show a glidein at work."""
    names = node.names if node else {short_name(run.node)}
    has_own_story = node and node.stdout.is_glidein and run.outcome == Outcome.FAILED
    return [clue for clue in messages if clue.hosts & names or not (clue.hosts or has_own_story)]


def _by_own_rule(run: NodeRun, node: NodeFacts | None) -> Reason | None:
    """The match of an operator's rule is the reason of its finding, unless the node already has a reason."""
    matches = (each for each in (node.findings if node else ()) if each.rule and each.evidence)
    match = None if run.reason else next(matches, None)
    return evidence_as_reason(match.evidence, match.rule) if match and match.evidence else None


def _by_a_findings_evidence(run: NodeRun) -> Reason | None:
    """Some findings rest on the very line that says why."""
    for finding in (Finding.OUT_OF_MEMORY, Finding.LAUNCHER_WARNING):
        evidence = next((each for each in run.evidence if each.finding == finding), None)
        if evidence and not (run.reason and (run.reason.name or finding == Finding.LAUNCHER_WARNING)):
            return evidence_as_reason(evidence)
    return None


def _by_vitals(run: NodeRun, node: NodeFacts, vitals: Vitals) -> Reason | None:
    if Finding.HUNG in run.findings and vitals.processes:
        process = min(vitals.processes, key=lambda each: (each.state != "D", each.command in ("tee", "cat")))
        return _from_record(node, "processes", _describe(process))
    if run.outcome == Outcome.KILLED and vitals.oom_kills and Finding.OUT_OF_MEMORY in run.findings:
        return _from_record(node, "oom_kills", f"the kernel killed {vitals.oom_kills} process(es) for lack of memory")
    if run.outcome == Outcome.LOST and run.last_alive and vitals.available_kb is not None and vitals.memory_kb:
        text = f"silent since {utc(run.last_alive, '%H:%M')} UTC"
        text += f", with {gigabytes(vitals.available_kb)} of {gigabytes(vitals.memory_kb)} GB free"
        if vitals.oom_kills:
            text += f" and {vitals.oom_kills} kill(s) for lack of memory"
        if vitals.load and vitals.cpus and vitals.load > 2 * vitals.cpus:
            text += f", and a load of {vitals.load:.0f} on {vitals.cpus} CPUs"
        if vitals.scratch_free_kb is not None and vitals.scratch_free_kb < 100_000:
            text += f", and {vitals.scratch_free_kb // 1024} MB of scratch space left"
        return _from_record(node, "available_kb", text)
    return None


def _describe(process: Process) -> str:
    where = f" ({process.wait_channel})" if process.wait_channel and process.state != "R" else ""
    return f"{process.command}, {_STATES.get(process.state, f'in state {process.state}')}{where}"


def _from_record(node: NodeFacts, key: str, text: str) -> Reason:
    return Reason(text, node.record_name, None, node.record.lines[key])
