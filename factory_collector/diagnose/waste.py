"""How long each node was held by the glidein without being of use."""

from msgspec.structs import replace

from factory_collector.model.glidein import NORMAL, TROUBLE, USELESS, NodeRun, Outcome


def with_waste(runs: list[NodeRun], started: int | None, ended: int | None) -> list[NodeRun]:
    """Fill in the wasted time of one attempt's runs. Its allocation lasts until the last of them ends."""
    if started is None or ended is None or ended < started:
        return runs
    return [replace(run, wasted_seconds=_wasted(run, started, ended)) for run in runs]


def count_wasting(runs: list[NodeRun]) -> int:
    """Count the runs of an attempt whose wasted time grows for as long as its allocation lasts."""
    return sum(run.outcome in TROUBLE or bool(run.left_pool or USELESS.intersection(run.findings)) for run in runs)


def _wasted(run: NodeRun, started: int, ended: int) -> int | None:
    if run.outcome is None:
        return None
    if run.outcome == Outcome.MISSING or USELESS.intersection(run.findings):
        return ended - started
    if run.left_pool and not (run.jobs or run.activations):
        return ended - started
    if run.left_pool:
        return ended - min(max(run.left_pool, started), ended)
    if run.outcome in NORMAL:
        return 0
    if run.outcome == Outcome.FAILED and not (run.jobs or run.activations):
        return ended - started
    if last_sign := run.ended or run.last_alive:
        return ended - min(max(last_sign, started), ended)
    return None
