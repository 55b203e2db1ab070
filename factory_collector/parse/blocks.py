"""The logs that a glidein embeds in its stderr, as base64 of gzip."""

import binascii
import itertools
import re
from collections.abc import Iterable, Iterator

import pybase64
from zlib_ng import zlib_ng as zlib

XML_BLOCK = "XML"
DECODED_LIMIT = 256 << 20

_BEGIN = b"\nbegin-base64 "
_LOOK_BACK = 400
_TITLE = re.compile(
    rb"\n(?:(?P<name>[\w.+-]{1,200})\r?\n======== gzip \| uuencode =+|=== Encoded XML description of [a-z ]+===)\r?\Z"
)
_FOREIGN_LINE = re.compile(rb"^[A-Za-z0-9+/=]*[^A-Za-z0-9+/=\r\n].*$", re.MULTILINE)
_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\r\n"
_STEP = 1 << 20


class DamagedBlockError(Exception):
    """Raised after all that could be decoded has been yielded."""


def find_blocks(chunks: Iterable[bytes]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Yield each block's name and its encoded body in pieces. Use a body before asking for the next block."""
    for (_, name), pieces in itertools.groupby(_numbered_pieces(chunks), key=lambda piece: piece[:2]):
        yield name, (piece[2] for piece in pieces)


def _numbered_pieces(chunks: Iterable[bytes]) -> Iterator[tuple[int, str, bytes]]:
    carry, position, number, name = b"\n", 0, 0, None
    for chunk in chunks:
        data = carry + chunk
        while True:
            if name is None:
                begin = data.find(_BEGIN, position)
                body = data.find(b"\n", begin + 1) if begin >= 0 else -1
                if body < 0:
                    position = max(position, len(data) - 80)
                    break
                if title := _TITLE.search(data, max(0, begin - _LOOK_BACK), begin):
                    number, name = number + 1, title["name"].decode() if title["name"] else XML_BLOCK
                position = body
            elif (end := data.find(b"\n====", position)) >= 0:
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


def decode_block(body: Iterable[bytes], limit: int = DECODED_LIMIT) -> Iterator[bytes]:
    """Yield a block's content. Raises DamagedBlockError where it breaks off or passes ``limit`` bytes."""
    pieces = iter(body)
    first = list(itertools.islice(pieces, 2))
    if len(first) == 1 and (plain := _decode_sound_block(first[0], min(limit, _STEP))) is not None:
        return iter((plain,))
    return _decode_carefully(itertools.chain(first, pieces), limit)


def _decode_sound_block(body: bytes, limit: int) -> bytes | None:
    """The usual case in one step: a small, whole block of one member. Its checksum shows that nothing is amiss."""
    inflater = zlib.decompressobj(31)
    try:
        plain: bytes = inflater.decompress(pybase64.b64decode(body), limit)
    except (binascii.Error, zlib.error):
        return None
    return plain if inflater.eof and not inflater.unused_data and b"=" not in body.rstrip(b"=\r\n") else None


def _decode_carefully(body: Iterable[bytes], limit: int) -> Iterator[bytes]:
    inflater = zlib.decompressobj(wbits=31)
    total = 0
    for packed in _unbase64(body):
        while packed:
            if inflater.eof:  # Several files can be gzipped into one block.
                inflater = zlib.decompressobj(wbits=31)
            before = inflater.copy()
            try:
                plain = inflater.decompress(packed, _STEP)
            except zlib.error as error:
                yield _salvage(before, packed)
                raise DamagedBlockError(f"is damaged ({str(error).rpartition(': ')[2]})") from None
            yield plain[: limit - total]
            total += len(plain)
            if total > limit:
                raise DamagedBlockError(f"expands to more than {limit >> 20} MB")
            packed = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if not inflater.eof:
        yield inflater.flush()
        raise DamagedBlockError("is cut short" if total else "holds nothing that can be decoded")


def _salvage(inflater: "zlib._Decompress", packed: bytes) -> bytes:
    """Feed the bytes one by one, because zlib discards the output of a call that fails."""
    plain = bytearray()
    try:
        for index in range(len(packed)):
            plain += inflater.decompress(packed[index : index + 1])
            if len(plain) > 2 * _STEP:
                break
    except zlib.error:
        pass
    return bytes(plain)


def _unbase64(body: Iterable[bytes]) -> Iterator[bytes]:
    pending = b""
    for piece in body:
        if piece.translate(None, _ALPHABET):
            # The scheduler writes its messages into the same file.
            piece = _FOREIGN_LINE.sub(b"", piece)
        pending += piece.translate(None, b"=\r\n")
        whole = len(pending) & ~3
        yield binascii.a2b_base64(pending[:whole])
        pending = pending[whole:]
    if len(pending) > 1:
        yield binascii.a2b_base64(pending + b"==")


def read_block(body: Iterable[bytes], limit: int) -> bytes:
    """Return as much of a block as can be decoded, up to ``limit`` bytes."""
    parts: list[bytes] = []
    try:
        for part in decode_block(body, limit):
            parts.append(part)
    except DamagedBlockError:
        pass
    return b"".join(parts)
