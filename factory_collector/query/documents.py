"""The JSON forms of the answers. Keys may be added to them, never renamed or removed."""

from datetime import UTC, datetime
from typing import Any

from factory_collector.diagnose.model import Glidein, NodeRun
from factory_collector.index.lookup import Listed
from factory_collector.query.groups import group_nodes

Document = dict[str, Any]
_TIMES = ("started", "validated", "ended", "last_alive")


def iso_time(epoch: int | None) -> str | None:
    return None if epoch is None else datetime.fromtimestamp(epoch, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _plain(item: Glidein | NodeRun) -> Document:
    return {key: iso_time(value) if key in _TIMES else value for key, value in vars(item).items()}


def run_document(run: NodeRun) -> Document:
    return _plain(run) | {"evidence": [vars(evidence) for evidence in run.evidence]}


def glidein_document(glidein: Glidein, logs_removed: bool) -> Document:
    groups = [
        {"count": len(group.runs), "nodes": group.hosts}
        | {key: getattr(group.example, key) for key in ("outcome", "failure_class", "script", "cause", "findings")}
        for group in group_nodes(glidein)
    ]
    return _plain(glidein) | {
        "logs_removed": logs_removed,
        "node_count": len(glidein.nodes),
        "outcomes": glidein.count_outcomes(),
        "groups": groups,
        "nodes": [run_document(run) for run in glidein.nodes],
    }


def listed_document(listed: Listed) -> Document:
    document = _plain(listed.glidein)
    del document["nodes"]
    return document | {
        "time": iso_time(listed.time),
        "logs_removed": listed.logs_removed,
        "node_count": listed.node_count,
        "outcomes": listed.outcomes,
        "unreadable": listed.unreadable,
    }
