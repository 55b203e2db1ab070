"""The logs that a glidein embeds in its stderr, as base64 of gzip."""

import binascii
import itertools
import re
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import pybase64
from zlib_ng import zlib_ng

from factory_collector.parse.scanning import find, find_first_not_of

XML_BLOCK = "XML"
# Another writer's lines have come between the block and its title.
UNTITLED_BLOCK = "untitled"
DECODED_LIMIT = 256 << 20

_BEGIN = b"\nbegin-base64 "
_GLIDEINS_BEGIN = b"\nbegin-base64 644 -"
_LOOK_BACK = 400
_TITLE = re.compile(
    rb"\n(?:(?P<name>[\w.+-]{1,200})\r?\n======== gzip \| uuencode =+|=== Encoded XML description of [a-z ]+===)\r?\Z"
)
_FOREIGN_LINE = re.compile(rb"^[A-Za-z0-9+/=\r]*[^A-Za-z0-9+/=\r\n].*$", re.MULTILINE)
_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\r\n"
_ALIAS = re.compile(
    rb'(?:DaemonCore: command socket at <[^>\n]{0,1000}?[?&]alias=|<env name="hostname">)([\w.-]{1,255})'
)
_NAMED_HEADER = re.compile(rb"(?s)\x1f\x8b\x08\x08.{6}(?:(?P<daemon>\w+Log[\w.]*)\0|[\da-f]{8}-[\da-f]{4}-)")
_STEP = 1 << 20
_NUMBER_AND_NAME, _BYTES = itemgetter(0, 1), itemgetter(2)


class DamagedBlockError(Exception):
    """Raised after all that could be decoded has been yielded."""


def find_blocks(chunks: Iterable[bytes]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Yield each block's name and its encoded body in pieces. Use a body before asking for the next block."""
    for (_, name), pieces in itertools.groupby(_numbered_pieces(chunks), key=_NUMBER_AND_NAME):
        yield name, map(_BYTES, pieces)


def _numbered_pieces(chunks: Iterable[bytes]) -> Iterator[tuple[int, str, bytes]]:
    carry, position, number, name = b"\n", 0, 0, None
    for chunk in chunks:
        # A crashed file system leaves runs of NUL, which Text drops too.
        data = carry + chunk.replace(b"\0", b"")
        while True:
            if name is None:
                begin = find(data, _BEGIN, position)
                body = data.find(b"\n", begin + 1) if begin >= 0 else -1
                if body < 0:
                    position = max(position, len(data) - 80)
                    break
                if title := _TITLE.search(data, _two_lines_before(data, begin), begin):
                    number, name = number + 1, title["name"].decode() if title["name"] else XML_BLOCK
                elif data.startswith(_GLIDEINS_BEGIN, begin):
                    number, name = number + 1, UNTITLED_BLOCK
                position = body
            elif (end := find(data, b"\n====", position)) >= 0:
                yield number, name, data[position:end]
                position, name = end, None
            else:
                # Hold the last line back: it may be the start of the terminator.
                end = data.rfind(b"\n", max(position, len(data) - _LOOK_BACK))
                end = len(data) if end < 0 else end
                yield number, name, data[position:end]
                position = end
                break
        keep_from = max(0, position - _LOOK_BACK)
        carry, position = data[keep_from:], position - keep_from
    if name is not None:
        yield number, name, carry[position:]


def _two_lines_before(data: bytes, offset: int) -> int:
    earliest = max(0, offset - _LOOK_BACK)
    return max(earliest, data.rfind(b"\n", earliest, max(earliest, data.rfind(b"\n", earliest, offset))))


def decode_block(body: Iterable[bytes], limit: int = DECODED_LIMIT) -> Iterator[bytes]:
    """Yield a block's content. Raises DamagedBlockError where it breaks off or passes ``limit`` bytes."""
    inflater, is_fresh = zlib_ng.decompressobj(wbits=31), True
    total = 0
    for packed in _unbase64(body):
        while packed:
            if inflater.eof:  # Several files can be gzipped into one block.
                inflater, is_fresh = zlib_ng.decompressobj(wbits=31), True
            # Most blocks are read in one step, and a copy would take a third as long again.
            before, is_fresh = None if is_fresh else inflater.copy(), False
            try:
                plain = inflater.decompress(packed, _STEP)
            except zlib_ng.error as error:
                yield _salvage(before or zlib_ng.decompressobj(wbits=31), packed)
                raise DamagedBlockError(f"is damaged ({str(error).rpartition(': ')[2]})") from None
            yield plain[: limit - total]
            total += len(plain)
            if total > limit:
                raise DamagedBlockError(f"expands to more than {limit >> 20} MB")
            packed = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if not inflater.eof:
        yield inflater.flush()
        raise DamagedBlockError("is cut short" if total else "holds nothing that can be decoded")


def _salvage(inflater: Any, packed: bytes) -> bytes:
    """Feed the bytes one by one, because zlib discards the output of a call that fails."""
    plain = bytearray()
    try:
        for index in range(len(packed)):
            plain += inflater.decompress(packed[index : index + 1])
            if len(plain) > 2 * _STEP:
                break
    except zlib_ng.error:
        pass
    return bytes(plain)


def _unbase64(body: Iterable[bytes]) -> Iterator[bytes]:
    pending = b""
    for piece in body:
        if find_first_not_of(piece, _ALPHABET) >= 0:
            # The scheduler writes its messages into the same file.
            piece = _FOREIGN_LINE.sub(b"", piece)
        # Only the last piece is padded, so each waits until it is known whether another follows.
        if usable := len(pending) & ~3:
            yield pybase64.b64decode(pending[:usable], validate=True)
        pending = pending[usable:] + piece.replace(b"\n", b"").replace(b"\r", b"").replace(b"=", b"")
    # One character alone is no byte.
    pending = pending[:-1] if len(pending) % 4 == 1 else pending
    yield pybase64.b64decode(pending + b"=" * (-len(pending) % 4), validate=True)


def read_block(body: Iterable[bytes], limit: int) -> bytes:
    """Return as much of a block as can be decoded, up to ``limit`` bytes."""
    parts: list[bytes] = []
    try:
        for part in decode_block(body, limit):
            parts.append(part)
    except DamagedBlockError:
        pass
    return b"".join(parts)


def name_in_gzip_header(body: bytes) -> str | None:
    """Return the name of the log that a block was made of. gzip notes a file's name, but not a pipe's."""
    try:
        match = _NAMED_HEADER.match(binascii.a2b_base64(b"".join(body[:200].split())[:120]))
    except binascii.Error:
        return None
    # GlideinLog's file is named by the glidein's uuid.
    return match and (match["daemon"].decode() if match["daemon"] else "GlideinLog")


def log_host(beginning: bytes) -> str | None:
    """Return the host that a daemon's log, or an XML result, names as its own."""
    match = _ALIAS.search(beginning, 0, 1 << 16)
    return match[1].decode() if match else None
