"""The columns of ``glideins`` that sum up a glidein's verdicts, so that lists and sums need not read its nodes."""

import hashlib
from collections.abc import Iterable
from typing import Any

from factory_collector.model.glidein import Glidein
from factory_collector.model.groups import group_runs
from factory_collector.model.harm import JobFault, harm_of, job_fault, judged_and_faulty
from factory_collector.model.json_keys import USAGE
from factory_collector.model.phrases import why_no_nodes
from factory_collector.parse.holds import fold_hold

TROUBLE_TAG = "!"
# It stands before the fingerprint or the name of a cause.
CAUSE_TAG = "#"
USAGE_COLUMNS = tuple(f"{part}_core_seconds" for part in USAGE)


def join_tags(words: Iterable[str]) -> str:
    """Return ``,a,b,``, in which SQL finds a word with ``instr``."""
    return "".join(f",{word}" for word in words) + ","


def split_tags(tags: str) -> tuple[str, ...]:
    return tuple(filter(None, tags.split(",")))


def verdict_columns(glidein: Glidein) -> dict[str, Any]:
    """Return the values by the names of their columns."""
    groups, fault = group_runs(run for run in glidein.nodes if not run.is_healthy), job_fault(glidein)
    fault_fingerprint = _fingerprint(glidein, fault) if fault else None
    causes = [(group.example.fingerprint, group.example.reason) for group in groups]
    causes += [(fault_fingerprint, glidein.reason)] if fault_fingerprint else []
    words = (word for fingerprint, reason in causes for word in (fingerprint, reason and reason.name) if word)
    trouble_tags = [TROUBLE_TAG, *dict.fromkeys(CAUSE_TAG + word for word in words)] if causes else []
    judged, faulty = judged_and_faulty(glidein)
    holds = [each.text for each in glidein.history.incidents if each.what == "held"] if glidein.history else []
    return {
        "tags": join_tags([*glidein.count_outcomes(), *glidein.count_findings(), *trouble_tags]),
        "in_trouble": bool(causes),
        "harm": int(harm_of(glidein)),
        "unjudged_nodes": len(glidein.nodes) - judged,
        "faulty_nodes": len(faulty),
        "hold": fold_hold(holds[-1]) if holds else None,
        "fault": fault,
        "fault_fingerprint": fault_fingerprint,
        "worst_nodes": groups[0].hosts[:200] if groups else None,
        "worst_cause": groups[0].label if groups else why_no_nodes(glidein) if fault else None,
    }


def _fingerprint(glidein: Glidein, fault: JobFault) -> str:
    """Return a short id that the jobs share which have no nodes for the same reason."""
    incident = glidein.history and glidein.history.standing_incident
    if fault == JobFault.SITE_DOWN and incident:
        key = incident.text
    elif glidein.reason and glidein.reason.name:
        key = glidein.reason.name
    else:
        key = fold_hold(incident.text if fault == JobFault.HELD and incident else why_no_nodes(glidein))
    return hashlib.blake2s(f"{fault}\n{key}".encode(errors="replace"), digest_size=5).hexdigest()
