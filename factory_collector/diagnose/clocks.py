"""Finds the nodes whose clocks were wrong, so that their times move nothing else.

The nodes of an attempt start together. So the reference is the start that most of them agree on, and the event log
decides where they are divided, or where there is only one.
"""

import bisect

from msgspec.structs import replace

from factory_collector.model.glidein import DAY, History, State
from factory_collector.model.phrases import duration
from factory_collector.read.facts import Attempt, GlideinFacts, NodeFacts
from glidein_plugin.common.hostlist import fold_hosts, short_name

_TOLERANCE = 120
# A fan-out may try a host again for some minutes. Beyond this, a late start needs other proof.
_LATEST_START = 900
# The factory hears of a start or an end some minutes late, and later still behind a CE.
_FACTORY_LAG = 1800


def reference_history(facts: GlideinFacts) -> History | None:
    """Return the job's events, unless they are of another job with its id: the files came when the nodes say."""
    last_event, arrived = facts.history and facts.history.last_event, facts.arrived
    if last_event and arrived and abs(arrived - last_event) > DAY:
        signs = (_last_sign(node) or node.started for node in facts.nodes)
        return None if any(sign and abs(arrived - sign) < DAY for sign in signs) else facts.history
    return facts.history


def with_corrected_clocks(attempt: Attempt, history: History | None) -> Attempt:
    """Return the attempt with each node's clock offset, and the head's."""
    # Further runs on a node share its clock, and may start much later.
    first_runs = {short_name(node.node): node for node in sorted(attempt.nodes, key=lambda node: -(node.started or 0))}
    dated = [node for node in first_runs.values() if node.started]
    if not dated:
        return attempt
    if len(dated) == 1 and not attempt.record.fields and not _offset_from_event_log(dated[0], history):
        return attempt  # As for most ordinary glideins.
    head = next((node for node in dated if _is_head(node, attempt)), None)
    reference = _reference_start(dated, head, history)
    if len(dated) == 1:
        offsets = {short_name(dated[0].node): _offset_from_event_log(dated[0], history)}
    else:
        offsets = {short_name(node.node): _offset_from_siblings(node, dated, reference, attempt) for node in dated}
    head_offset = (
        offsets[short_name(head.node)] if head else (attempt.record.number("started") or reference) - reference
    )
    if not any(offsets.values()) and not attempt.record.fields:
        return attempt
    attempt = replace(attempt, clock_offset=head_offset if head or abs(head_offset) > _FACTORY_LAG else 0)
    nodes = [replace(node, clock_offset=offsets.get(short_name(node.node), 0)) for node in attempt.nodes]
    return replace(attempt, nodes=[_within_the_job(node, attempt) for node in nodes])


def clock_notes(attempt: Attempt, history: History | None) -> list[str]:
    """Name the clocks that were wrong, in an attempt that has been corrected."""
    by_fault: dict[str, list[str]] = {}
    for node in attempt.nodes:
        if offset := node.clock_offset:
            fault = f"was {duration(round(abs(offset), -1))} {'ahead' if offset > 0 else 'behind'}"
        elif node.latest_possible:
            fault = "jumped ahead while it ran"
        else:
            continue
        by_fault.setdefault(fault, []).append(node.node)
    notes = [f"the clock of {fold_hosts(nodes)} {fault}; its times are corrected" for fault, nodes in by_fault.items()]
    starts = [node.started for node in attempt.nodes if node.started]
    if starts and not any(_fits(start, history) for start in starts):
        notes.append(
            "all the nodes' clocks disagree with the event log: the site's time, or the log's time zone, is wrong"
        )
    return notes


def _reference_start(nodes: list[NodeFacts], head: NodeFacts | None, history: History | None) -> int:
    starts = sorted(node.started or 0 for node in nodes)
    seen_to_start = history and (history.restarted or history.started)

    def merit(start: int) -> tuple[bool, int, int, bool]:
        agreeing = bisect.bisect_right(starts, start + _TOLERANCE) - bisect.bisect_left(starts, start - _TOLERANCE)
        return (
            _fits(start, history),
            agreeing,
            -abs(start - (seen_to_start or start)),
            bool(head and head.started == start),
        )

    return max(starts, key=merit)


def _is_head(node: NodeFacts, attempt: Attempt) -> bool:
    return short_name(attempt.record.text("head") or "?") in node.names


def _fits(moment: int, history: History | None) -> bool:
    """Tell whether the job existed then."""
    if not history:
        return True
    return (history.submitted or 0) - _TOLERANCE <= moment <= (history.ended or moment) + _TOLERANCE


def _last_sign(node: NodeFacts) -> int | None:
    return node.ended or node.last_alive


def _offset_from_siblings(node: NodeFacts, nodes: list[NodeFacts], reference: int, attempt: Attempt) -> int:
    offset = (node.started or 0) - reference
    if abs(offset) <= _TOLERANCE:
        return 0
    signs = [_last_sign(other) for other in nodes if abs((other.started or 0) - reference) <= _TOLERANCE]
    launched = attempt.record.number("started")
    if launched and not _is_head(node, attempt) and abs(launched - reference) <= _LATEST_START:
        signs.append(attempt.record.number("ended") or attempt.record.number("alive"))
    own, last = _last_sign(node), max(filter(None, signs), default=None)
    if own and last and abs(own - last) <= _TOLERANCE / 2:
        return 0  # It ended with the others, so it really started at another time.
    if abs(offset) > _LATEST_START:
        return offset
    is_before_its_launch = launched and (node.started or 0) < launched - _TOLERANCE
    is_equally_off_at_the_end = launched and own and last and abs(own - last - offset) <= _TOLERANCE / 2
    return offset if is_before_its_launch or is_equally_off_at_the_end else 0


def _offset_from_event_log(node: NodeFacts, history: History | None) -> int:
    if not history or not node.started:
        return 0
    at_start = node.started - (history.restarted or history.started or node.started)
    at_end = node.ended - history.ended if node.ended and history.ended and history.state == State.COMPLETED else None
    if not _fits(node.started, history):
        return at_start or at_end or node.started - (history.submitted or history.ended or 0)
    # A clock that is wrong is equally wrong at both ends. The factory can be late, but not early.
    is_consistent = at_end is not None and abs(at_start - at_end) <= _LATEST_START
    return at_start if is_consistent and not -_FACTORY_LAG <= at_start <= _LATEST_START else 0


def _within_the_job(node: NodeFacts, attempt: Attempt) -> NodeFacts:
    """Hold back a clock that jumped ahead. A node stops some minutes after its head at the latest."""
    has_a_head = not (attempt.record.text("fanout") or "site").startswith("site")
    end = attempt.time("ended") or (attempt.time("alive") if has_a_head else None)
    return replace(node, latest_possible=end) if end and (_last_sign(node) or 0) > end + _FACTORY_LAG else node
