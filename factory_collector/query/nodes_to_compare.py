"""Chooses the nodes that a node is compared with."""

from msgspec import Struct

from factory_collector.index.database import Connect
from factory_collector.index.lookup import healthy_neighbours, with_nodes
from factory_collector.logs.node_logs import Warn
from factory_collector.logs.sources import NodeSources
from factory_collector.model.glidein import Glidein, NodeRun, Outcome
from factory_collector.query.jobs import FoundJob
from factory_collector.query.logs import find_node
from glidein_plugin.common.errors import InputError, NothingMatchedError

SIBLINGS = 4


class Sibling(Struct, frozen=True):
    """A node to compare with, and the job that it ran in."""

    job: str
    sources: NodeSources


def choose_siblings(job: FoundJob, glidein: Glidein, run: NodeRun, connect: Connect, warn: Warn) -> list[Sibling]:
    """Healthy nodes of the same glidein, or else of the entry's glideins nearest in time, or else any others."""
    nodes = job.sources.nodes
    others = [
        each for each in glidein.nodes if each.node != run.node and each.node in nodes and nodes[each.node].stdout
    ]
    others.sort(key=lambda each: (each.attempt != run.attempt, each.outcome != Outcome.OK, bool(each.findings)))
    if healthy := [each for each in others if each.worked]:
        return [Sibling(glidein.job, nodes[each.node]) for each in healthy[:SIBLINGS]]
    if job.indexed and (neighbours := _from_other_glideins(glidein, connect)):
        return neighbours
    if not others:
        raise NothingMatchedError(f"there is no other node with logs to compare {run.node} with")
    warn("no node is healthy, so this compares with others that are not")
    return [Sibling(glidein.job, nodes[each.node]) for each in others[:SIBLINGS]]


def _from_other_glideins(glidein: Glidein, connect: Connect) -> list[Sibling]:
    with connect() as connection:
        listed = healthy_neighbours(connection, glidein.entry, glidein.ended or glidein.started or 0, SIBLINGS + 1)
        found = [(each, with_nodes(connection, each)) for each in listed if each.glidein.job != glidein.job]
    siblings = []
    for each, other in found[:SIBLINGS]:
        try:
            sources = find_node(FoundJob(each.files(), other), other.nodes[0].node)
        except InputError:
            continue
        siblings.append(Sibling(other.job, sources))
    return siblings
