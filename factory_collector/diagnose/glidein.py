"""Puts the verdicts on a glidein together."""

from collections.abc import Iterable

from factory_collector.diagnose.cause_keys import with_cause_keys
from factory_collector.diagnose.clocks import clock_notes, reference_history, with_corrected_clocks
from factory_collector.diagnose.explain import explained
from factory_collector.diagnose.launch import Launch, launch_of
from factory_collector.diagnose.memory import with_nameless_memory_kills
from factory_collector.diagnose.reason import reason_without_nodes
from factory_collector.diagnose.runs import missing_runs, node_run
from factory_collector.diagnose.usage import usage_of
from factory_collector.diagnose.waste import count_wasting, with_waste
from factory_collector.model.glidein import FILES_ARE_GONE, Evidence, Glidein, History, NodeRun, Outcome, Reason, State
from factory_collector.model.groups import group_runs
from factory_collector.model.ids import Alias, IdKind
from factory_collector.model.phrases import duration, from_a_look, utc
from factory_collector.model.usage import Usage
from factory_collector.parse.launcher_warnings import WARNING_OF_THE_JOB
from factory_collector.read.baseline import Baseline
from factory_collector.read.evidence import clean, clean_or_none
from factory_collector.read.facts import GlideinFacts
from glidein_plugin.common.hostlist import fold_hosts, natural_order

_MOST_NOTES = 30
_INTERIM = "this is an interim report"
_WITHOUT_FILES = {
    State.QUEUED: "it has not started",
    State.RUNNING: "it has not ended, and HTCondor returns nothing before that",
    State.HELD: "it is held, and returned nothing",
    State.REMOVED: "it was removed, and HTCondor returns nothing then",
    State.COMPLETED: FILES_ARE_GONE,
}


def diagnose(facts: GlideinFacts, baseline: Baseline) -> Glidein:
    """Judge each node of each attempt."""
    runs: list[NodeRun] = []
    spans, usages, notes, reference = [], [], [], reference_history(facts)
    warning = next((remark for remark in facts.launcher_remarks if WARNING_OF_THE_JOB.match(remark.text)), None)
    for number, as_read in enumerate(facts.attempts, 1):
        attempt = with_corrected_clocks(as_read, reference)
        notes += clock_notes(attempt, reference)
        launch = launch_of(facts, attempt, number)
        # The job's own streams start afresh with each attempt.
        its_warning = warning if as_read is facts.attempts[-1] else None
        its_runs = [node_run(node, launch, baseline, its_warning) for node in attempt.nodes]
        its_runs = with_nameless_memory_kills(its_runs, launch)
        its_runs += missing_runs(launch, facts.nodes_may_be_hidden)
        nodes = {node.node: node for node in attempt.nodes}
        its_runs = [explained(run, nodes.get(run.node), launch, baseline) for run in its_runs]
        spans.append(_span(launch, its_runs))
        runs += with_waste(its_runs, *spans[-1])
        usages.append(usage_of(its_runs, nodes, *spans[-1]))
    runs = with_cause_keys(runs)
    runs.sort(key=lambda run: (natural_order(run.node), run.attempt))

    reason, hints = _reason_and_hints(facts, baseline, runs)
    is_running = launch.is_under_way or any(run.outcome == Outcome.RUNNING for run in runs)
    is_seen_running = is_running and facts.pulled and bool(runs)
    history, record, all_nodes = facts.history, facts.attempts[-1].record, facts.nodes
    clients = (node.stdout.client or (node.result and node.result.client) or None for node in all_nodes)
    batch_jobs = [record.text("batch_job"), history.batch_job if history else None]
    batch_jobs += (node.stderr.batch_job for node in all_nodes)
    return Glidein(
        job=facts.job,
        entry=facts.entry,
        directory=facts.directory,
        frontend=_first([*clients, history.frontend if history else None]),
        site=clean_or_none(record.text("site")),
        glidein_site=_first(node.stderr.site or node.stdout.site for node in all_nodes),
        batch_job=_first([*batch_jobs, facts.batch_job_in_name]),
        started=min(filter(None, (started for started, _ in spans)), default=None),
        ended=None if is_running else max(filter(None, (ended for _, ended in spans)), default=None),
        nodes=tuple(runs),
        reason=reason,
        hints=hints,
        history=history,
        messages=facts.messages,
        notes=tuple(note for note in _notes(facts, notes, bool(runs)) if not (is_running and _INTERIM in note)),
        problems=tuple(facts.problems),
        seen_running=facts.arrived if is_seen_running else None,
        node_hours_lost_per_hour=count_wasting(its_runs) if is_seen_running else 0,
        account=_first(node.identity.account for node in all_nodes),
        gatekeeper=_first([history.gatekeeper if history else None, *(node.identity.gatekeeper for node in all_nodes)]),
        condor_version=_first(node.daemons.master.version for node in all_nodes if node.daemons.master),
        script_checksum=_first(node.stdout.workload.script_checksum for node in all_nodes),
        usage=Usage.sum_of(usages) if any(map(any, usages)) and not is_running else None,
        aliases=_aliases(facts, runs, batch_jobs),
    )


def _aliases(facts: GlideinFacts, runs: list[NodeRun], batch_jobs: list[str | None]) -> tuple[Alias, ...]:
    """A job that was held and released has had several batch ids."""
    every = dict.fromkeys([*batch_jobs, *(attempt.record.text("batch_job") for attempt in facts.attempts)])
    of_nodes = {text for run in runs for text in (run.uuid, run.startd_name)}
    return (
        *(Alias(IdKind.BATCH_JOB, clean(job)) for job in every if job),
        *(alias for alias in facts.aliases if alias.text not in of_nodes),
    )


def _span(launch: Launch, runs: list[NodeRun]) -> tuple[int | None, int | None]:
    """Return when an attempt started and ended.

    The factory learns of either minutes late, so its times serve only where the nodes left none.
    """
    attempt, history = launch.attempt, launch.history
    starts = [attempt.time("started"), *(run.started for run in runs)]
    ends = [attempt.time("ended"), *(run.ended or run.last_alive for run in runs)]
    if history and not attempt.time("ended") and not all(run.ended or run.last_alive for run in runs):
        ends.append(history.ended)
    started, ended = min(filter(None, starts), default=None), max(filter(None, ends), default=None)
    return started or (history.started if history else None), ended or (history.ended if history else None)


def _first(values: Iterable[str | None]) -> str | None:
    return clean_or_none(next(filter(None, values), None))


def _notes(facts: GlideinFacts, about_clocks: list[str], has_nodes: bool) -> list[str]:
    notes = [*about_clocks, *facts.notes, *(remark.text for remark in facts.launcher_remarks)]
    if facts.is_a_look:
        notes.append(from_a_look(facts.arrived))
    elif facts.pulled:
        notes.append(f"these logs were pulled from the site at {utc(facts.arrived)} UTC")
    if skipped := [host for attempt in facts.attempts for host in (attempt.record.text("skipped") or "").split()]:
        notes.append(f"skipped, as the profile's skip_hosts says: {fold_hosts(skipped)}")
    if not has_nodes and not facts.problems:
        notes.append(_why_no_nodes(facts))
    return [clean(note) for note in list(dict.fromkeys(notes))[-_MOST_NOTES:]]


def _reason_and_hints(
    facts: GlideinFacts, baseline: Baseline, runs: list[NodeRun]
) -> tuple[Reason | None, tuple[Evidence, ...]]:
    if runs:
        worst = runs[0] if len(runs) == 1 else group_runs(runs)[0].example
        return worst.reason, ()
    history = facts.history
    reason, hints = reason_without_nodes([*facts.clues, *facts.attempts[-1].scheduler_clues], baseline.of_validated)
    if reason and history and reason.file == history.file:
        reason = reason._replace(text=f"held: {reason.text}")
    return reason or (_reason_in_event_log(history) if history else None), hints


def _reason_in_event_log(history: History) -> Reason | None:
    if not (incident := history.standing_incident):
        return None
    text = f"{incident.what}: {incident.text}"
    if history.state == State.REMOVED and not history.started and history.submitted and history.ended:
        stale = f"never started, queued {duration(history.ended - history.submitted)}"
        text = stale if incident.what == "removed" else f"{stale}; {text}"
    return Reason(text, history.file, None, incident.line)


def _why_no_nodes(facts: GlideinFacts) -> str:
    if facts.last_output:
        return f"no glidein started; the last output is: {clean(facts.last_output.text)}"
    if facts.history and (facts.history.state != State.COMPLETED or not facts.has_streams):
        return _WITHOUT_FILES[State(facts.history.state)]
    return "the job returned no output"
