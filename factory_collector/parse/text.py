"""The bounded view of a log that every parser works on."""

import bisect
import itertools
import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct, field

from factory_collector.parse.long_logs import END_BYTES, excerpts, take_bytes
from factory_collector.parse.scanning import count, find
from factory_collector.parse.secrets import redact_bytes

QUOTE_CHARACTERS = 500


class Quote(Struct, frozen=True, order=True):
    """One line of a log, and its number."""

    line: int
    text: str


class Gap(NamedTuple):
    """From ``offset`` on, a line's number is ``lines`` higher than the newlines before it say."""

    offset: int
    lines: int


class Text(Struct, frozen=True):
    """A log. Of a long one, the two ends and the lines between them that mark a step or a failure.

    ``data`` starts with an added newline, so that a pattern can find the start of any line by a literal prefix,
    which is many times faster than ``^``.
    """

    data: bytes = b"\n"
    gaps: tuple[Gap, ...] = ()
    is_cut: bool = False
    # An offset and the newlines before it, so that quoting line after line does not count from the top each time.
    _counted: list[int] = field(default_factory=lambda: [0, 0])

    @classmethod
    def of(cls, data: bytes) -> "Text":
        return cls(b"\n" + _plain(data))

    @classmethod
    def from_chunks(cls, chunks: Iterable[bytes]) -> "Text":
        """Read a stream in bounded memory."""
        rest = iter(chunks)
        first = take_bytes(rest, 2 * END_BYTES + 1)
        if len(first) <= 2 * END_BYTES:
            return cls.of(first)
        data, gaps, newlines = bytearray(), [], 0
        for number, excerpt in excerpts(itertools.chain([first[:END_BYTES], first[END_BYTES:]], rest)):
            gaps.append(Gap(len(data), number - newlines - 1))
            data += b"\n" + _plain(excerpt).removesuffix(b"\n")
            newlines += data.count(b"\n", gaps[-1].offset)
        return cls(bytes(data) + b"\n", tuple(gaps), is_cut=True)

    def without(self, start: int, end: int) -> "Text":
        """Return the text without the lines between two newlines. The others keep their numbers."""
        removed = self.data.count(b"\n", start, end)
        gaps = [gap for gap in self.gaps if gap.offset < start]
        gaps.append(Gap(start, self._lines_left_out(end) + removed))
        gaps += (Gap(gap.offset - end + start, gap.lines + removed) for gap in self.gaps if gap.offset > end)
        return Text(self.data[:start] + self.data[end:], tuple(gaps), self.is_cut)

    def line_number(self, offset: int) -> int:
        """Return the number of the line that holds ``offset``. A newline belongs to the line that it starts."""
        known, lines = self._counted
        end = offset + 1
        lines += count(self.data, b"\n", known, end) if end >= known else -count(self.data, b"\n", end, known)
        self._counted[:] = end, lines
        return lines + self._lines_left_out(offset) if self.gaps else lines

    def offset_of(self, number: int) -> int:
        """Return where the first line begins that has at least that number."""
        return bisect.bisect_left(range(len(self.data)), number, key=self.line_number)

    def line(self, number: int) -> bytes:
        """Return the line with that number, or nothing if it was not kept."""
        start = self.offset_of(number)
        end = self.data.find(b"\n", start + 1)
        return self.data[start + 1 : end if end >= 0 else None] if self.line_number(start) == number else b""

    def _lines_left_out(self, offset: int) -> int:
        position = bisect.bisect_right(self.gaps, offset, key=lambda gap: gap.offset)
        return self.gaps[position - 1].lines if position else 0

    def quote(self, offset: int) -> Quote:
        """Return the line that holds ``offset``, or of a very long one the words around it."""
        data, earliest = self.data, max(0, offset - 2 * QUOTE_CHARACTERS)
        if start := data.rfind(b"\n", earliest, offset + 1) + 1:
            end = data.find(b"\n", start, latest := start + 8 * QUOTE_CHARACTERS)
            return Quote(self.line_number(offset), decode(data[start : latest if end < 0 else end]))
        # Secrets go before the cut is made, which could part one from the name by which it is known.
        start = data.find(b" ", earliest, offset + 1) + 1 or offset
        lead_in = data[max(0, start - 4 * QUOTE_CHARACTERS) : start].rpartition(b"\n")[2]
        line = data[start : start + 8 * QUOTE_CHARACTERS].partition(b"\n")[0]
        return Quote(self.line_number(offset), decode(redact_bytes(lead_in + line)[len(redact_bytes(lead_in)) :]))

    def find(self, pattern: re.Pattern[bytes], start: int = 0) -> Quote | None:
        """Return the first line that a pattern matches."""
        match = pattern.search(self.data, start)
        return self.quote(match.start()) if match else None

    def last_line(self) -> Quote | None:
        """Return the last line that is not blank."""
        end = len(self.data.rstrip(b"\n \t"))
        return self.quote(self.data.rfind(b"\n", 0, end)) if end else None


def seek(
    pattern: re.Pattern[bytes], data: bytes, beginning: bytes, start: int = 0, end: int = sys.maxsize
) -> re.Match[bytes] | None:
    """Search for a pattern whose matches start with ``beginning``. A plain scan gets there several times faster."""
    found = find(data, beginning, start, end)
    return pattern.search(data, found, end) if found >= 0 else None


def decode(data: bytes) -> str:
    """Return a piece of a log as text, without the white space around it."""
    return data.decode("utf-8", "replace").strip()


def _plain(data: bytes) -> bytes:
    """Undo CRLF, and drop the runs of NUL that a crashed file system leaves before a line."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    return data.replace(b"\0", b"") if b"\0" in data else data
