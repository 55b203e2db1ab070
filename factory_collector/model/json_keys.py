"""The keys under which values are printed as JSON and stored in the index.

Operators' scripts and existing indexes depend on them. Add a key at the end of its list, and never rename, move or
remove one. If a field is renamed, its key stays: write it as ``key=new_field``.
"""

import json
import time
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from factory_collector.model.glidein import Evidence, FoldedMessage, Glidein, JobIncident, Process, Reason, Vitals
from factory_collector.model.groups import Group, group_nodes
from factory_collector.model.ids import InterruptedJob
from factory_collector.model.usage import Usage

Document = dict[str, Any]
# Each key, and the name of the field or property that has its value.
Keys = dict[str, str]
# msgspec's encoder is faster, but one lone surrogate in one glidein would make it stop a whole "index".
compact_json = json.JSONEncoder(separators=(",", ":")).encode


def _keys(words: str) -> Keys:
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in words.split()}


RUN = _keys(
    """node host outcome failure_class script cause jobs activations wasted_seconds findings exit_code signal crashed
    scheduler_name dropped_bytes attempt started validated ended last_alive evidence advice notes problems
    clock_offset left_pool reason hints compared_with stop_reason vitals extra_logs uuid startd_name interrupted_jobs
    os"""
)
STORED_RUN = RUN | _keys("cause_key")
GLIDEIN = _keys(
    """job entry directory frontend site batch_job started ended history messages notes problems glidein_site reason
    hints seen_running node_hours_lost_per_hour account gatekeeper condor_version script_checksum usage"""
)
STORED_HISTORY = _keys(
    "file state frontend grid_job batch_job submitted reached_site started ended incidents restarted gatekeeper"
)
HISTORY = STORED_HISTORY | _keys("queue_seconds")

# The index stores these as lists, in the order of their keys.
EVIDENCE = _keys("file line text log finding")
MESSAGE = _keys("count text hosts file line")
INCIDENT = _keys("time what text line")
RULE = _keys("pattern finding logs advice literal ignore_case name owner explains")
REASON = _keys("text file log line name owner advice")
VITALS = _keys("kernel os cpus memory_kb available_kb load oom_kills scratch_free_kb processes")
USAGE = _keys("jobs idle validation failure ended_early unknown")
PROCESS = _keys("command state wait_channel")
INTERRUPTED_JOB = _keys("id schedd slot log line")
PART_STATE = _keys("size files changed_ns")

# These are only printed.
GROUP = _keys("outcome failure_class script cause findings advice reason fingerprint")
LISTED = _keys("time logs_removed node_count outcomes findings wasted_seconds worst_nodes worst_cause unreadable name")
ENTRY_SUMMARY = _keys("entry glideins in_trouble nodes outcomes findings without_nodes wasted_seconds last")
CAUSE_SUMMARY = _keys(
    """outcome failure_class script findings cause nodes hosts glideins entries wasted_seconds last example reason
    fingerprint entry_names"""
)
_RATES = "glideins entries runs failed failure_rate wasted_seconds first last example entry_names"
BY_VERSION = _keys(f"software version=value {_RATES}")
BY_OS = _keys(f"os=value {_RATES}")
BY_FRONTEND = _keys(f"frontend=value {_RATES}")
BY_HOLD = _keys("hold=value glideins still_held entries first last example entry_names")
BY_USAGE = _keys(
    """entry glideins core_seconds=usage.total jobs_core_seconds=usage.jobs idle_core_seconds=usage.idle
    validation_core_seconds=usage.validation failure_core_seconds=usage.failure
    ended_early_core_seconds=usage.ended_early unknown_core_seconds=usage.unknown unused_share=usage.unused_share"""
)
ENTRY_STATUS = _keys(
    """entry health change reason since glideins hit hit_share wasted_seconds example fingerprint in_downtime
    downtime_command"""
)
INDEX_REPORT = _keys("indexed nodes unchanged removed problems")
PRUNE_REPORT = _keys(
    "removed bytes arriving problems unindexed unclaimed archived expired index_rows history_rows kept_bytes"
)
SHIP_REPORT = _keys("glideins documents deleted running forgotten from_the_start")
SITE_REPORT = _keys("site glideins files bytes=size seconds error problems")
MATCH = _keys("kind id schedd slot log line text interrupted certain")
MATCHED_GLIDEIN = _keys("name time logs_removed")
HIT = _keys("entry job node log file line")
LOG_ROW = _keys("line text cut encoded left_out")
LOG_DIFFERENCE = _keys("log only_here stopped_at went_on")
OWN_LINE = _keys("line text times")
QUOTE = _keys("line text")

_TIMES = {
    "started",
    "validated",
    "ended",
    "last_alive",
    "submitted",
    "reached_site",
    "restarted",
    "left_pool",
    "since",
    "seen_running",
    "time",
    "first",
    "last",
}
# The keys that hold one object, and those that hold a list of them.
_OBJECTS = {"history": HISTORY, "stopped_at": QUOTE, "reason": REASON, "vitals": VITALS, "usage": USAGE}
_LISTS = {
    "evidence": EVIDENCE,
    "messages": MESSAGE,
    "incidents": INCIDENT,
    "only_here": OWN_LINE,
    "hints": EVIDENCE,
    "processes": PROCESS,
    "interrupted_jobs": INTERRUPTED_JOB,
}
_STORED_CLASSES = {
    "evidence": Evidence,
    "messages": FoldedMessage,
    "incidents": JobIncident,
    "hints": Evidence,
    "processes": Process,
    "interrupted_jobs": InterruptedJob,
    "reason": Reason,
    "vitals": Vitals,
    "usage": Usage,
}


def iso_time(epoch: int | None) -> str | None:
    return None if epoch is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch))


def to_document(item: object, keys: Keys) -> Document:
    """Return an object as it is printed, with its times in ISO form."""
    return {key: _printed(key, attrgetter(field)(item)) for key, field in keys.items()}


def _printed(key: str, value: Any) -> Any:
    if key in _LISTS:
        return [to_document(each, _LISTS[key]) for each in value]
    if key in _OBJECTS:
        return value and to_document(value, _OBJECTS[key])
    return iso_time(value) if key in _TIMES else value


def group_document(group: Group) -> Document:
    """Return the nodes that ended alike, as ``show --json`` prints them."""
    return {"count": len(group.runs), "nodes": group.hosts} | to_document(group.example, GROUP)


def job_document(glidein: Glidein) -> Document:
    """Return what both ``ls --json`` and ``show --json`` say of a glidein."""
    state = glidein.history and glidein.history.state
    return to_document(glidein, GLIDEIN) | {"state": state, "site_name": glidein.site_name}


def glidein_document(glidein: Glidein, logs_removed: bool) -> Document:
    """Return a glidein with all its nodes, as ``show --json`` prints it."""
    return job_document(glidein) | {
        "logs_removed": logs_removed,
        "node_count": len(glidein.nodes),
        "outcomes": glidein.count_outcomes(),
        "findings": glidein.count_findings(),
        "wasted_seconds": glidein.wasted_seconds,
        "groups": [group_document(group) for group in group_nodes(glidein)],
        "nodes": [to_document(run, RUN) for run in glidein.nodes],
    }


def to_stored(item: object, keys: Keys) -> Document:
    """Return an object's values as the index stores them."""
    return with_objects_as_lists({key: getattr(item, field) for key, field in keys.items()})


def with_objects_as_lists(stored: Document) -> Document:
    """Turn the objects among some values into the lists that the index stores, in place."""
    for key in _STORED_CLASSES.keys() & stored.keys():
        if value := stored[key]:
            stored[key] = (
                [to_list(each, _LISTS[key]) for each in value] if key in _LISTS else to_list(value, _OBJECTS[key])
            )
    return stored


def from_stored(stored: Mapping[str, Any], keys: Keys) -> dict[str, Any]:
    """Return stored values as the arguments for their class."""
    return {keys[key]: _loaded(key, value) if type(value) is list else value for key, value in stored.items()}


def _loaded(key: str, values: list[Any]) -> Any:
    if key not in _STORED_CLASSES:
        return tuple(values)
    if key in _LISTS:
        return tuple(_STORED_CLASSES[key](**from_list(each, _LISTS[key])) for each in values)
    return _STORED_CLASSES[key](**from_list(values, _OBJECTS[key]))


def to_list(item: object, keys: Keys) -> list[Any]:
    """Return an object's values in the order of their keys."""
    return list(to_stored(item, keys).values())


def from_list(values: list[Any], keys: Keys) -> dict[str, Any]:
    """Undo ``to_list``, as ``from_stored`` does. A list from an earlier release may lack the last keys."""
    return from_stored(dict(zip(keys, values, strict=False)), keys)
