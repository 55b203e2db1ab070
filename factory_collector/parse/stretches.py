"""Cuts a stream into stretches of plain lines and of an encoded log's base64, without looking at each line."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from factory_collector.parse.text import LINE_BYTES

_BATCH_BYTES = 1 << 17
_BEGINS = re.compile(rb"begin-base64 [^\n]*+\n")
BASE64_LINES = re.compile(rb"(?:(?!====)[A-Za-z0-9+/=]++\r?(?:\n|\Z))++")


class Stretch(NamedTuple):
    """Whole lines, or a piece of one that is longer than ``LINE_BYTES``."""

    data: bytes
    encoded: bool = False


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the same bytes, cut at the ends of lines. A very long line is cut at a space, if it has one."""
    pending: list[bytes] = []
    size = 0
    for chunk in chunks:
        if len(chunk) >= _BATCH_BYTES and 0 < (first := chunk.find(b"\n") + 1) < (last := chunk.rfind(b"\n") + 1):
            # The usual case, with one copy instead of two.
            yield from (b"".join([*pending, chunk[:first]]), chunk[first:last])
            pending, size = [chunk[last:]], len(chunk) - last
            continue
        pending.append(chunk)
        size += len(chunk)
        if size >= LINE_BYTES or (size >= _BATCH_BYTES and b"\n" in chunk):
            data = b"".join(pending)
            cut = data.rfind(b"\n") + 1 or data.rfind(b" ", 0, -500) + 1 or len(data)
            yield data[:cut]
            pending, size = [data[cut:]], len(data) - cut
    if size:
        yield b"".join(pending)


def stretches(batches: Iterable[bytes]) -> Iterator[Stretch]:
    """``batches`` are cut at the ends of lines. The base64 ends at the first line that is none."""
    in_block = False
    for data in batches:
        position = 0
        while position < len(data):
            if in_block and (body := BASE64_LINES.match(data, position)):
                yield Stretch(body[0], encoded=True)
                position = body.end()
                continue
            found = data.find(b"begin-base64 ", position)
            begins = _BEGINS.search(data, found) if found >= 0 else None
            end, in_block = begins.end() if begins else len(data), bool(begins)
            yield Stretch(data[position:end])
            position = end
