"""Finds the nodes that the kernel killed for lack of memory, where the scheduler does not name them.

srun names only the first task that ends so. Each node's slurmstepd reports its own kill, and PBS the job's, but
neither gives a host.
"""

from signal import Signals

from msgspec.structs import replace

from factory_collector.diagnose.launch import Launch
from factory_collector.diagnose.outcome import NO_END, OUT_OF_MEMORY
from factory_collector.model.glidein import Evidence, Finding, NodeRun, Outcome
from factory_collector.parse.scheduler_table import Event
from factory_collector.read.reports import ABOUT_MEMORY


def with_nameless_memory_kills(runs: list[NodeRun], launch: Launch) -> list[NodeRun]:
    """Match such reports with the nodes that died of a KILL, and then with those that fell silent."""
    report = launch.reports.of_job(*ABOUT_MEMORY)
    unexplained = launch.reports.nameless_memory_reports - len(launch.reports.hosts(Event.OUT_OF_MEMORY))
    if not report or unexplained <= 0:
        return runs
    killed = [run for run in runs if _died_of_a_kill(run) and Finding.OUT_OF_MEMORY not in run.findings]
    silent = [run for run in runs if run.outcome == Outcome.LOST and run.cause == NO_END]
    evidence = report.evidence._replace(finding=Finding.OUT_OF_MEMORY)
    if len(killed) > unexplained:
        cause = (
            f"killed; {unexplained} of these {len(killed)} nodes lacked memory, and the scheduler does not say which"
        )
        changed = {run.node: replace(run, cause=cause, crashed=False) for run in killed}
    else:
        victims = killed + silent if len(killed + silent) <= unexplained else killed
        changed = {run.node: _as_out_of_memory(run, evidence) for run in victims}
    return [changed.get(run.node, run) for run in runs]


def _died_of_a_kill(run: NodeRun) -> bool:
    """A wrapper passes on the KILL of its child as its exit code."""
    if run.outcome == Outcome.FAILED:
        return run.exit_code == 128 + Signals.SIGKILL
    return run.crashed and run.signal in (None, Signals.SIGKILL) and "kill" in (run.cause or "").lower()


def _as_out_of_memory(run: NodeRun, evidence: Evidence) -> NodeRun:
    findings, cited = (*run.findings, str(Finding.OUT_OF_MEMORY)), (evidence, *run.evidence)
    return replace(run, outcome=Outcome.KILLED, cause=OUT_OF_MEMORY, crashed=False, findings=findings, evidence=cited)
