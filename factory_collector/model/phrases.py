"""Phrases that the commands, the pages and the ticket share."""

import re
import time
from collections import Counter
from collections.abc import Mapping

from factory_collector.model.glidein import DAY, HARMLESS, NORMAL, TROUBLE, Evidence, Glidein, Reason

_LONG_PATH = re.compile(r"""/(?<![\w:/.]/)(?=[^\s'":]{70})[^\s'":]*(?=/[^\s'":/]+/[^\s'":/]+)""")
_IN_WORK_DIRECTORY = re.compile(r"""/(?<![\w:/.]/)[^\s'":]*/glide_\w+(?=/)""")
# In the order of the fields of Usage.
USAGE_PARTS = ("user jobs", "idle", "validation", "failure", "ended early", "unknown")
ONLY_THE_ENDS = "a look takes only the ends of long logs, and 'pull JOB' fetches them whole"


def count(number: int, noun: str) -> str:
    """Return for example ``1 node`` or ``1,200 nodes``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def utc(epoch: int | None, form: str = "%Y-%m-%d %H:%M") -> str:
    """Return a time in UTC, or nothing for None."""
    return time.strftime(form, time.gmtime(epoch)) if epoch else ""


def utc_day(epoch: int | None) -> str:
    return utc(epoch, "%Y-%m-%d")


def hours(seconds: int | None) -> str:
    """Return seconds as a bare number of hours, for a table."""
    return "" if seconds is None else f"{seconds / 3600:,.{0 if seconds >= 360_000 else 1}f}"


def percent(share: float | None) -> str:
    """Return for example ``12%``. Only none is ``0%``, and only all is ``100%``."""
    if share is None:
        return ""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: int) -> str:
    """Return for example ``90 s``, ``12 min`` or ``3.5 h``."""
    if seconds < 120:
        return f"{seconds} s"
    if seconds >= 3 * DAY:
        return f"{seconds // DAY} days"
    return f"{seconds // 60} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def node_hours(seconds: int) -> str:
    """Return for example ``12.5 node-hours``."""
    amount = seconds / 3600
    return f"{amount:,.{2 if amount < 1 else 1}f} node-hours" if amount >= 0.005 else "under 0.01 node-hours"


def headline(glidein: Glidein) -> str:
    """Return for example ``2 failed, 1 idle of 16 nodes``."""
    if not glidein.nodes and glidein.history:
        return f"{glidein.history.state}, no node's logs"
    if glidein.seen_running:
        return running_headline(Counter(run.state_in_a_word for run in glidein.nodes))
    outcomes, total = glidein.count_outcomes(), count(len(glidein.nodes), "node")
    trouble = [f"{outcomes[outcome]} {outcome}" for outcome in TROUBLE if outcomes[outcome]]
    trouble += [f"{number} {name}" for name, number in glidein.count_findings().items() if name not in HARMLESS]
    return f"{', '.join(trouble)} of {total}" if trouble else total


def running_headline(states: Mapping[str, int]) -> str:
    """Return for example ``running: 40 of 100 nodes failed, 2 lost``, given the number of nodes in each state."""
    total = count(sum(states.values()), "node")
    trouble = sorted((each for each in states if each not in NORMAL), key=lambda state: (-states[state], state))
    if not trouble:
        return f"running: {total}"
    others = "".join(f", {states[state]} {state}" for state in trouble[1:])
    return f"running: {states[trouble[0]]} of {total} {trouble[0]}{others}"


def loss_and_age(glidein: Glidein) -> str:
    """Return for example ``losing 40 node-hours per hour, seen 3 min ago``, or nothing unless it is running."""
    if not glidein.seen_running:
        return ""
    lost, seen = glidein.node_hours_lost_per_hour, duration(max(0, int(time.time()) - glidein.seen_running))
    return f"losing {count(lost, 'node-hour')} per hour, " * bool(lost) + f"seen {seen} ago"


def from_a_look(moment: int | None) -> str:
    """Say that a glidein's logs may not be whole."""
    return f"these logs are from a look at the site at {utc(moment)} UTC; {ONLY_THE_ENDS}"


def place_of(line: Evidence | Reason) -> str:
    """Return for example ``_condor_stderr.n1 (startd):12``."""
    log = f" ({line.log})" if line.log not in (None, "stdout", "stderr") else ""
    return f"{line.file}{log}:{line.line}"


def why_no_nodes(glidein: Glidein) -> str:
    """Say why nothing is known of a job's nodes."""
    if glidein.reason:
        return glidein.reason.text
    if glidein.history and (incident := glidein.history.standing_incident):
        return f"{incident.what}: {incident.text}"
    return "".join(glidein.notes[-1:])


def shorten_paths(text: str) -> str:
    """Leave out the beginning of long paths, which alone can fill a line."""
    return _LONG_PATH.sub("...", _IN_WORK_DIRECTORY.sub("...", text)) if "/" in text else text


def gigabytes(kilobytes: int) -> str:
    """Return for example ``0.1`` or ``256``."""
    return f"{kilobytes / 2**20:.{0 if kilobytes >= 10 * 2**20 else 1}f}"
