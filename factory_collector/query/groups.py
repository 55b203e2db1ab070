"""Puts the nodes that ended the same way together."""

import re
from dataclasses import dataclass

from factory_collector.diagnose.model import TROUBLE, Glidein, NodeRun
from factory_collector.parse.hostlist import fold_hosts

_VOLATILE = re.compile(r"(?<!code )(?<!signal )(?<![0-9])[0-9]+|glide_\w+")


@dataclass(frozen=True)
class Group:
    """Nodes with one cause. The first run stands for them."""

    runs: tuple[NodeRun, ...]

    @property
    def example(self) -> NodeRun:
        return self.runs[0]

    @property
    def hosts(self) -> str:
        return fold_hosts(run.node for run in self.runs)


def group_nodes(glidein: Glidein) -> list[Group]:
    """Return the groups, those in trouble first and the larger before the smaller."""
    members: dict[tuple[object, ...], list[NodeRun]] = {}
    for run in glidein.nodes:
        cause = _VOLATILE.sub("#", (run.cause or "").replace(run.node, ""))
        key = (run.outcome, run.failure_class, run.script, cause, run.findings, run.attempt)
        members.setdefault(key, []).append(run)
    ranks = {outcome: rank for rank, outcome in enumerate((*TROUBLE, None))}
    groups = [Group(tuple(runs)) for runs in members.values()]
    return sorted(groups, key=lambda group: (ranks.get(group.example.outcome, len(ranks)), -len(group.runs)))
