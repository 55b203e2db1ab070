"""The documents of one glidein, and which earlier ones they replace."""

import functools
import hashlib
import json
import os
from collections import Counter
from typing import Any, NamedTuple

from msgspec.structs import replace

from factory_collector.discover.file_names import as_text
from factory_collector.index.lookup import ListedGlidein
from factory_collector.model.glidein import DAY, NodeRun
from factory_collector.model.json_keys import RUN, Document, iso_time, to_document
from factory_collector.parse.secrets import redact

_RUN_TIMES = ("started", "validated", "ended", "last_alive", "left_pool")
_FREE_TEXT = (
    "cause",
    "cause_key",
    "script",
    "failure_class",
    "advice",
    "notes",
    "problems",
    "evidence",
    "reason",
    "hints",
)
_YEAR_10000 = 253402300800
_LONGEST_WAIT = 30 * DAY

_redact = functools.lru_cache(maxsize=4096)(redact)


class Span(NamedTuple):
    """When a glidein existed. It tells another reading of a glidein from another glidein with its job id."""

    first: int
    last: int

    def meets(self, other: "Span") -> bool:
        """Tell whether the two may be of one glidein."""
        # The margin is for nodes' clocks, and for readings that saw only some of the nodes.
        return self.first <= other.last + DAY and other.first <= self.last + DAY


class Parcel(NamedTuple):
    """The documents of one glidein.

    Attributes:
        job_key: a digest that all glideins share which ever had this job id in this directory.
        reading: a digest of the documents, which changes when the glidein is read again with another result.
    """

    glidein_id: int
    name: str
    job_key: str
    reading: str
    span: Span
    documents: list[Document]


def digest(*parts: object) -> str:
    """Return a short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def pack(reading: ListedGlidein, factory: str, sites: dict[str, str]) -> Parcel:
    """Make a glidein's documents. They do not depend on the rows' ids, so a rebuilt index gives the same ones."""
    glidein, history = reading.glidein, reading.glidein.history
    job_key = digest(factory, os.fsencode(reading.origin or reading.tree_directory).hex(), glidein.job)
    started = glidein.started or (history.submitted if history else None)
    # A node's clock may be years behind, and must not make its glidein the same as all earlier ones.
    span = Span(max(min(started or 0, reading.time), reading.time - _LONGEST_WAIT), reading.time)
    shared = {
        "factory": factory,
        "site": sites.get(glidein.entry, glidein.entry),
        "entry": glidein.entry,
        "job": glidein.job,
        "directory": as_text(reading.tree_directory),
        "frontend": glidein.frontend,
        "profile": glidein.site,
        "batch_job": glidein.batch_job,
        "state": history.state if history else None,
        "node_count": len(glidein.nodes),
        "time": iso_time(_plausible(reading.time)),
        "glidein_started": iso_time(_plausible(glidein.started)),
        "job_key": job_key,
        "span": {"first": span.first, "last": span.last},
    }
    documents = []
    seen: Counter[tuple[str, int]] = Counter()
    for run in glidein.nodes:
        seen[run.node, run.attempt] += 1
        id_ = digest(job_key, span.first, run.node, run.attempt, seen[run.node, run.attempt])
        documents.append(_run_document(run) | shared | {"id": id_})
    mark = digest(job_key, documents)
    documents = [document | {"reading": mark} for document in documents]
    return Parcel(reading.id, f"{glidein.entry}/{glidein.job}", job_key, mark, span, documents)


def _plausible(epoch: int | None) -> int | None:
    return epoch if epoch is not None and 0 <= epoch < _YEAR_10000 else None


def _run_document(run: NodeRun) -> Document:
    times: dict[str, Any] = {key: _plausible(getattr(run, key)) for key in _RUN_TIMES}
    document = to_document(replace(run, **times), RUN) | {"cause_key": run.cause_key or None, "healthy": run.is_healthy}
    document["fingerprint"] = run.fingerprint
    # The index holds no secret that was known when it read the logs. This applies today's patterns too.
    return document | {key: _without_secrets(document[key]) for key in _FREE_TEXT}


def _without_secrets(value: Any) -> Any:
    if isinstance(value, str):
        return _redact(value)
    if isinstance(value, dict):
        return {key: _without_secrets(each) for key, each in value.items()}
    return [_without_secrets(each) for each in value] if isinstance(value, list | tuple) else value
