"""Every log of one node as a stream of bytes: its two streams, and the logs encoded in them or saved beside them."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from factory_collector.logs.log_types import EXTRA, STREAMS, is_among, is_extra, type_of_block, type_of_extra_log
from factory_collector.logs.sources import NodeSources, Source
from factory_collector.parse.blocks import (
    UNTITLED_BLOCK,
    DamagedBlockError,
    decode_block,
    find_blocks,
    log_host,
    name_in_gzip_header,
)
from glidein_plugin.common.hostlist import short_name

NODE_DECODED_LIMIT = 1 << 30
MOST_BLOCKS = 20000
_COMPARED_BYTES = 32 << 20

Warn = Callable[[str], None]


class Log(Struct, frozen=True):
    """One log. Use its ``chunks`` before asking for the next log. ``host`` is its own word, in a mixed file only."""

    type: str
    source: Source
    chunks: Iterator[bytes]
    host: str | None = None


def node_logs(node: NodeSources, warn: Warn, types: tuple[str, ...] = ()) -> Iterator[Log]:
    """Yield the streams and then the encoded logs. Raises UnreadableError."""
    for stream, source in zip(STREAMS, (node.stdout, node.stderr), strict=True):
        if source and is_among(stream, types):
            yield Log(stream, source, source.chunks())
    yield from encoded_logs(node, warn, types)


def encoded_logs(node: NodeSources, warn: Warn, types: tuple[str, ...] = ()) -> Iterator[Log]:
    """Yield the encoded logs. One that is damaged gives its readable beginning, and says so through ``warn``."""
    wants_extra, wants_others = _kinds_among(types)
    rescued, earlier = _compare_with_saved(node) if wants_others else (set(), {})
    sources = (wants_others and node.stderr, rescued and node.saved_logs, wants_extra and node.extra_logs)
    room = NODE_DECODED_LIMIT

    def decode(name: str, body: Iterator[bytes], before: bytes | None = None) -> Iterator[bytes]:
        nonlocal room
        if before:
            yield before
        try:
            for chunk in decode_block(body):
                room -= len(chunk)
                yield chunk
        except DamagedBlockError as error:
            warn(f"{name} of {node.node} {error}; it was read as far as it could be")

    for source in (each for each in sources if isinstance(each, Source)):
        for number, (name, body) in enumerate(_named_blocks(source, node.mixed)):
            if room < 0 or number >= MOST_BLOCKS:
                warn(f"the encoded logs of {node.node} are too large or too many; the rest was not read")
                return
            if source is node.extra_logs:
                if is_among(kind := type_of_extra_log(name), types):
                    yield Log(kind, source, decode(name, body))
                continue
            if (name in rescued) != (source is node.saved_logs):
                continue
            kind, chunks, host = type_of_block(name), decode(name, body, earlier.pop(name, None)), None
            if node.mixed or name == UNTITLED_BLOCK:
                first = next(filter(None, chunks), b"")
                kind, chunks, host = _own_type(kind, first), itertools.chain([first], chunks), log_host(first)
                if node.shares_with_others and short_name(host or "") != short_name(node.node):
                    continue
            if is_among(kind, types):
                yield Log(kind, source, chunks, host)


@functools.lru_cache(maxsize=16)
def _kinds_among(types: tuple[str, ...]) -> tuple[bool, bool]:
    """Tell whether the types include an extra log, and whether they include one that the glidein encodes."""
    has_extra = any(log == EXTRA or is_extra(log) for log in types)
    has_others = any(log not in (EXTRA, *STREAMS) and not is_extra(log) for log in types)
    return has_extra or not types, has_others or not types


def _named_blocks(source: Source, mixed: bool) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Where several nodes wrote, the title above a block may be absent or another's. The block itself knows better."""
    for title, body in find_blocks(source.chunks()):
        if mixed or title == UNTITLED_BLOCK:
            first = next(body)
            yield name_in_gzip_header(first) or title, itertools.chain([first], body)
        else:
            yield title, body


def _own_type(title: str, beginning: bytes) -> str:
    """Tell a log by its first lines, for a block whose title cannot be trusted."""
    if banner := re.search(rb"\(CONDOR_(MASTER|STARTD|STARTER)\) STARTING UP", beginning[:1000]):
        kind = banner[1].decode().lower()
        return title if title.partition(".")[0] == kind else kind
    return "xml" if beginning.startswith(b"<?xml") else title


def _compare_with_saved(node: NodeSources) -> tuple[set[str], dict[str, bytes]]:
    """Return the logs that are better as the launcher saved them, and for others the saved text that comes first.

    The glidein's own copy is the later one. But a kill or a cap may have cut it, and it starts late if the log was
    rotated, or deleted under its daemon.
    """
    if not node.saved_logs:
        return set(), {}
    blocks = itertools.islice(find_blocks(node.saved_logs.chunks()), MOST_BLOCKS)
    saved = {name: list(body) for name, body in blocks}
    rescued = set(saved)
    compared: set[str] = set()
    earlier: dict[str, bytes] = {}
    for name, body in find_blocks(node.stderr.chunks()) if node.stderr else ():
        if name in saved and name not in compared and len(compared) < 300:
            compared.add(name)
            if printed := _whole_text(body):
                text = _whole_text(iter(saved[name]))
                start = text.find(printed[:200].partition(b"\n")[0])
                before = text[:start] if start >= 0 else text
                if len(before) + len(printed) >= len(text) and sum(map(len, earlier.values())) < _COMPARED_BYTES:
                    rescued.discard(name)
                    earlier[name] = before
    return rescued, earlier


def _whole_text(body: Iterator[bytes]) -> bytes:
    """A block that is damaged, or too long to compare, gives nothing."""
    try:
        return b"".join(decode_block(body, _COMPARED_BYTES))
    except DamagedBlockError:
        return b""
