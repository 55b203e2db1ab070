"""Folds the lines that a search found, so that a hundred nodes saying the same make one line."""

import itertools
import operator
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from factory_collector.logs.log_types import without_slot
from factory_collector.logs.node_logs import Warn
from factory_collector.parse.masking import identifiers_alone, likenesses
from factory_collector.search.scan import Hit
from glidein_plugin.common.hostlist import MOST_HOSTS

MOST_SHAPES = 10000
_LINE_BYTES = 2000
_MOST_VARIANTS = 20
_MASKED_AT_ONCE = 200


class Folded(Struct):
    """Equal lines of one type of log. The first stands for them."""

    first: Hit
    lines: int = 0
    glideins: set[tuple[str, str]] = field(default_factory=set)
    nodes: set[str] = field(default_factory=set)

    def add(self, hit: Hit) -> None:
        """Count one more line at the hit's place."""
        self.lines += 1
        self.glideins.add((hit.entry, hit.job))
        if hit.node and len(self.nodes) < MOST_HOSTS:
            self.nodes.add(hit.node)


def fold_hits(hits: Iterable[Hit], warn: Warn) -> list[Folded]:
    """Return the folded lines, those of the most nodes first."""
    alike: dict[tuple[str, str], dict[str, Folded]] = {}
    shapes = left_out = 0
    for some in _in_batches(hits):
        first, texts = some[0], [hit.data[:_LINE_BYTES].decode(errors="replace").strip() for hit in some]
        log, named = without_slot(first.log), list[str]()
        for number, likeness in enumerate(likenesses(texts, [first.node or ""])):
            variants, group = alike.get((log, likeness), {}), None
            if len(variants) >= _MOST_VARIANTS:
                group = next(iter(variants.values()))  # So many are joined in the end anyway.
            elif variants or shapes < MOST_SHAPES:
                named = named or identifiers_alone(texts)
                if not (group := variants.get(named[number])) and shapes < MOST_SHAPES:
                    group = Folded(some[number]._replace(data=some[number].data[:_LINE_BYTES]))
                    alike.setdefault((log, likeness), {})[named[number]] = group
                    shapes += 1
            if group:
                group.add(first)
            else:
                left_out += 1
    if left_out:
        warn(f"over {MOST_SHAPES:,} different lines match; {left_out:,} lines were left out")
    groups = (group for variants in alike.values() for group in _join_if_noise([*variants.values()]))
    return sorted(groups, key=lambda group: (-len(group.nodes), -group.lines))


def _in_batches(hits: Iterable[Hit]) -> Iterator[list[Hit]]:
    """Yield hits that are all of one log."""
    for _, of_log in itertools.groupby(hits, operator.attrgetter("entry", "job", "node", "log")):
        while some := [*itertools.islice(of_log, _MASKED_AT_ONCE)]:
            yield some


def _join_if_noise(variants: list[Folded]) -> list[Folded]:
    """Lines that differ in a version or an address stay apart, unless there are many, or each node has its own."""
    if len(variants) < _MOST_VARIANTS and (len(variants) <= 2 or any(len(each.nodes) > 1 for each in variants)):
        return variants
    lines, nodes = sum(each.lines for each in variants), set().union(*(each.nodes for each in variants))
    return [Folded(variants[0].first, lines, set().union(*(each.glideins for each in variants)), nodes)]
