"""Finds the lines of a stream that match an operator's pattern, in bounded memory and linear time."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from factory_collector.parse.lines import whole_lines
from factory_collector.parse.scanning import contains, count, find, rfind
from factory_collector.parse.stretches import BASE64_LINES
from glidein_plugin.common.errors import InputError

# A compiled RE2 expression.
Pattern = Any

_OVERLAP = 4096
_WORD_EDGE = re.compile(rb"\\.")
_BLOCK_BEGINS, _BLOCK_ENDS = b"begin-base64 ", b"\n===="


class Line(NamedTuple):
    """A line without its newline. One that does not match is context."""

    number: int
    data: bytes
    matches: bool = True


@functools.lru_cache(maxsize=1024)
def compile_pattern(pattern: str, *, literal: bool = False, ignore_case: bool = False) -> Pattern:
    """Compile with RE2, on which no log and no pattern can take more than linear time."""
    import re2

    options = re2.Options()
    options.log_errors, options.never_nl, options.never_capture = False, True, True
    options.case_sensitive = not ignore_case
    source = pattern.encode(errors="surrogateescape")
    if any("\udc80" <= character <= "\udcff" for character in pattern):
        options.encoding = re2.Options.Encoding.LATIN1
    # As in grep, each line of the pattern is an alternative.
    alternatives = [re2.escape(line) if literal else _WORD_EDGE.sub(_as_boundary, line) for line in source.split(b"\n")]
    try:
        for alternative in alternatives:
            re2.compile(alternative, options)
        return re2.compile(b"(?m)" + b"|".join(alternatives), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise InputError(f"{pattern!r} is not a valid regular expression: {reason}") from None


def around_match(data: bytes, pattern: Pattern, size: int) -> bytes:
    """Return ``size`` bytes of a line with its first match in their middle. Dots stand for a cut beginning."""
    start = max(0, (match.start() if (match := pattern.search(data)) else 0) - size // 2)
    return b"..." * bool(start) + data[start : start + size]


def _as_boundary(escape: re.Match[bytes]) -> bytes:
    """RE2 would take grep's marks for the edges of a word as plain angle brackets."""
    return rb"\b" if escape[0] in (rb"\<", rb"\>") else escape[0]


class Batch(Struct):
    """Whole lines, or a piece of one that is longer than ``LINE_BYTES``."""

    data: bytes
    first_line: int = 1
    starts_in_block: bool = False

    def in_block(self, start: int, end: int, was_in_block: bool) -> bool:
        """Say whether offset ``end`` is in the body of an encoded log, given whether ``start`` was."""
        begins, ends = (
            rfind(self.data, _BLOCK_BEGINS, start, end),
            rfind(self.data, _BLOCK_ENDS, max(0, start - 1), end),
        )
        if ends < 0 and start == 0 < end and self.data.startswith(_BLOCK_ENDS[1:]):
            ends = 0
        return was_in_block if begins == ends else begins > ends

    def searched(self) -> Iterator[bytes]:
        """Yield the lines that ``matching`` does not skip, many at a time."""
        data, position, in_block = self.data, 0, self.starts_in_block
        while position < len(data):
            if in_block and (encoded := BASE64_LINES.match(data, position)):
                position = encoded.end()
                continue
            in_last_line = position if in_block else find(data, _BLOCK_BEGINS, position)
            end = (in_last_line >= 0 and data.find(b"\n", in_last_line) + 1) or len(data)
            yield data[position:end]
            position, in_block = end, self.in_block(position, end, in_block)

    def matching(self, pattern: Pattern) -> Iterator[Line]:
        """Yield the lines that match. The base64 of an encoded log holds any short word by chance, and is skipped."""
        data = self.data
        position = counted = 0
        number, in_block = self.first_line, self.starts_in_block
        has_blocks = in_block or contains(data, _BLOCK_BEGINS)
        while position < len(data) and (match := pattern.search(data, position)):
            found, _ = match.span()
            start = data.rfind(b"\n", position, found) + 1 or position
            if start == len(data):
                return
            number += data.count(b"\n", counted, start)
            counted, in_block = start, has_blocks and self.in_block(counted, start, in_block)
            if in_block and (encoded := BASE64_LINES.match(data, start)):
                position = encoded.end()
                continue
            end = data.find(b"\n", found)
            end = len(data) if end < 0 else end
            position = end + 1
            yield Line(number, data[start:end])


def batches(chunks: Iterable[bytes]) -> Iterator[Batch]:
    """Yield a stream's lines in batches, each of which knows where in the stream it stands."""
    batch = Batch(b"\n", first_line=0)
    for data in whole_lines(chunks):
        # The pieces of a long line overlap, so that a phrase is found wherever it stands.
        overlap = b"" if batch.data.endswith(b"\n") else batch.data[-_OVERLAP:]
        in_block = batch.in_block(0, len(batch.data), batch.starts_in_block)
        batch = Batch(overlap + data, batch.first_line + count(batch.data, b"\n"), in_block)
        yield batch


def search_lines(chunks: Iterable[bytes], pattern: Pattern, before: int = 0, after: int = 0) -> Iterator[Line]:
    """Yield each matching line once, with the lines of context around it."""
    given = wanted_until = 0
    earlier: Batch | None = None
    for batch in batches(chunks):
        known: list[tuple[int, list[bytes]]] = []
        for line in batch.matching(pattern):
            if line.number <= given:
                continue
            if before or after:
                known = known or _split(earlier, batch)
                yield from _context(known, given + 1, min(wanted_until, line.number - 1))
                yield from _context(known, max(given + 1, wanted_until + 1, line.number - before), line.number - 1)
            yield line
            given, wanted_until = line.number, line.number + after
        if wanted_until > given:
            for line in _context(known or _split(batch), given + 1, wanted_until):
                yield line
                given = line.number
        earlier = batch


def _split(*parts: Batch | None) -> list[tuple[int, list[bytes]]]:
    return [(batch.first_line, batch.data.removesuffix(b"\n").split(b"\n")) for batch in parts if batch]


def _context(known: list[tuple[int, list[bytes]]], first: int, last: int) -> Iterator[Line]:
    for start, lines in known:
        for number in range(max(first, start), min(last + 1, start + len(lines))):
            yield Line(number, lines[number - start], False)
            first = number + 1
