"""Gathers the lines of a node's logs that may say why it failed. diagnose/reason.py chooses among them."""

import functools
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from factory_collector.parse.masking import shape_of
from factory_collector.parse.scanning import end_of_line
from factory_collector.parse.scheduler_lines import SCHEDULERS_LINE
from factory_collector.parse.steps import Span, Steps
from factory_collector.parse.text import Quote, Text
from factory_collector.parse.wording import essence
from factory_collector.read.catalogue import Catalogue
from factory_collector.read.facts import Clue, Place
from glidein_plugin.common.hostlist import short_name

_MOST_CLUES = 30
# In a flood, only the first and the last lines are looked at.
_MOST_LINES = 3000
_LAST_LINES = 12
_LONGEST_NOISE = 1000
_TRACEBACK_BYTES = 2000
_EXCEPTION = re.compile(r"[\w.]+(?:Error|Exception): ")
_FILLED_LINE = re.compile(rb"\n(?=[ \t]*[^\s])")
_SETTING_OR_TRACE = re.compile(r"[A-Za-z_][\w.]*=|#|\++ |=== |[-=]{4}|[-dpl][-r][-w][-xs]")


class ClueFinder:
    """Finds the clues in one log of one node."""

    def __init__(self, catalogue: Catalogue, text: Text, file: str, log: str | None, hosts: Iterable[str]) -> None:
        self._catalogue, self._text, self._file, self._log, self._hosts = catalogue, text, file, log, tuple(hosts)

    def in_steps(self, steps: Steps, places: Collection[Place]) -> list[Clue]:
        """Return the clues of a stdout or a stderr that stand in one of these places."""
        return [
            *(self.complaints(steps.earlier, Place.EARLIER) if Place.EARLIER in places else ()),
            *self.complaints(steps.last, Place.STEP),
            *(self.last_words(steps.last) if Place.LAST_WORDS in places else ()),
            *self._distinct(self._line_offsets(steps.detail), Place.DETAIL),
        ]

    def complaints(self, spans: Sequence[Span], place: Place) -> list[Clue]:
        """Return the lines in these stretches that complain, or are known causes."""
        return self._distinct(self._suspicious_offsets(spans), place)

    def clue(self, quote: Quote, place: Place) -> Clue | None:
        """Return a line as a clue, unless it is noise."""
        return make_clue(self._catalogue, quote, self._file, self._log, place, self._hosts)

    def last_words(self, spans: Sequence[Span]) -> list[Clue]:
        """Return the last line of these stretches that is no noise, whatever it says."""
        offsets = list(self._line_offsets(spans, from_end=True))[-_LAST_LINES:]
        # The scheduler writes into an ordinary glidein's stderr too.
        own = (offset for offset in offsets if not SCHEDULERS_LINE.match(self._text.data, offset + 1))
        return self._distinct(own, Place.LAST_WORDS)[-1:]

    def _suspicious_offsets(self, spans: Sequence[Span]) -> Iterator[int]:
        data, search = self._text.data, self._catalogue.suspicious.search
        for position, end in spans:
            for count in itertools.count(1):
                if count == _MOST_LINES:
                    position = max(position, end - 100 * _MOST_LINES)
                if position >= end or not (match := search(data, position, end)):
                    break
                found = match.start() + 1
                offset, position = data.rfind(b"\n", 0, found), end_of_line(data, found)
                if position - offset > _LONGEST_NOISE or not self._catalogue.is_noise_as_printed(
                    data[offset:position], self._log
                ):
                    yield offset

    def _line_offsets(self, spans: Sequence[Span], from_end: bool = False) -> Iterator[int]:
        for start, end in spans:
            for match in _FILLED_LINE.finditer(self._text.data, max(start, end - 8000) if from_end else start, end):
                yield match.start()

    def _distinct(self, offsets: Iterable[int], place: Place) -> list[Clue]:
        """Lines that are alike make one clue, at the last of them."""
        clues: dict[str, Clue] = {}
        for offset in offsets:
            if clue := self.clue(self._with_continuation(offset), place):
                if _EXCEPTION.match(clue.quote.text) and self._follows_another_exception(offset):
                    clue = replace(clue, is_follow_on=True)
                earlier = clues.pop(clue.shape, None)
                clues[clue.shape] = replace(clue, times=earlier.times + 1) if earlier else clue
        best = sorted(clues.values(), key=lambda clue: (bool(clue.known), clue.weight))[-_MOST_CLUES:]
        return sorted(best, key=lambda clue: clue.quote.line)

    def _follows_another_exception(self, offset: int) -> bool:
        """Python prints the root of a chain first."""
        return self._text.data.find(b"\nDuring handling of the above", max(0, offset - _TRACEBACK_BYTES), offset) >= 0

    def _with_continuation(self, offset: int) -> Quote:
        """A line that ends in a colon has its point on the next."""
        quote = self._text.quote(offset)
        if quote.text.endswith(":") and not quote.text.endswith(("stderr:", "last):")):
            following = _FILLED_LINE.search(self._text.data, offset + 1, offset + 5000)
            if following and not (rest := essence(self._text.quote(following.start()).text)).startswith("==="):
                return Quote(quote.line, f"{quote.text} {rest}")
        return quote


def make_clue(
    catalogue: Catalogue, quote: Quote, file: str, log: str | None, place: Place, hosts: Sequence[str] = ()
) -> Clue | None:
    """Return a line as a clue, unless it is noise or a setting."""
    meaning = catalogue.meaning_of(quote.text, log)
    if not meaning or (place != Place.DETAIL and _SETTING_OR_TRACE.match(meaning.text)):
        return None
    shape = _shape(meaning.text, tuple(host for host in hosts if short_name(host) in meaning.text.lower()))
    return Clue(quote, file, log, place, shape, meaning.weight, meaning.known, meaning.is_follow_on)


_shape = functools.lru_cache(maxsize=20000)(shape_of)
