"""Reads glideins just as a search does, and makes a segment of them."""

import re
from collections.abc import Iterable, Iterator, Sequence

import pcre2

from factory_collector.discover.opening import UnreadableError
from factory_collector.logs.looks import is_from_a_look
from factory_collector.logs.sources import gather_sources
from factory_collector.parse.matching import batches
from factory_collector.parse.scanning import contains
from factory_collector.parse.secrets import KEY_BEGINS, redact_bytes
from factory_collector.search.index.segments import Contents, Member
from factory_collector.search.index.table_building import TableBuilder
from factory_collector.search.parts import Part, Target, parts_of

# The tables' share of the logs' size when they are built, and the most that keeps the whole file within 5%.
_TABLES_SHARE, _LARGEST_SHARE = 0.042, 0.046
# A segment is built anew at the latest when only this share of its logs is left.
_LEAST_LEFT = 0.8
# Secrets are random and so have many grams, few of which another node shares.
_SECRETS_SHARE = 0.55
_LEAST_TABLE_BYTES = 8 << 10
_BATCH_BYTES = 1 << 20
_KEY_BEGINS = re.compile(KEY_BEGINS.encode())
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_PATH = pcre2.compile(rb"/(?<![\w:/+]/)[\w./-]+")
_FEW_LINES = 30
_MOST_SHAPES = 200_000
# Looking for secrets in all lines would take many times as long as all the rest. So this process remembers hashes of
# the harmless lines, without their digits and paths. A slip costs no hit and shows no secret.
_harmless_shapes: set[int] = set()


class _UncoverableError(Exception):
    """What a search finds in a log depends on more than single lines: it has a private key, or a line in pieces."""


def build_segment(members: Sequence[Member]) -> tuple[Contents, list[list[bytes]]]:
    """Return what a segment of these glideins covers, and the blocks of its two tables."""
    shown, secret = TableBuilder(), TableBuilder()
    widths: list[int] = []
    always_scanned = []
    column = 0
    for member in members:
        target, warnings = Target.of(member.glidein), list[str]()
        job = gather_sources(target.files)
        parts = parts_of(job, target, (), warnings.append)
        if job.problems or is_from_a_look(target.files):
            always_scanned.append(column)
        widths.append(len(parts))
        for part in parts:
            shown.start_column()
            secret.start_column()
            if not _add_part(part, shown, secret) or warnings:
                always_scanned.append(column)
                warnings.clear()
            column += 1
    log_bytes = sum(member.log_bytes for member in members)
    room = int(_TABLES_SHARE * log_bytes)
    secret_layout, secret_blocks = secret.build(max(_LEAST_TABLE_BYTES, int(_SECRETS_SHARE * room)))
    shown_layout, shown_blocks = shown.build(max(_LEAST_TABLE_BYTES, room - sum(map(len, secret_blocks))))
    table_bytes = sum(map(len, shown_blocks + secret_blocks))
    least_log_bytes = int(min(log_bytes, max(_LEAST_LEFT * log_bytes, table_bytes / _LARGEST_SHARE)))
    stamps, places = [member.stamp for member in members], [member.place for member in members]
    contents = Contents(stamps, places, widths, least_log_bytes, always_scanned, [shown_layout, secret_layout])
    return contents, [shown_blocks, secret_blocks]


def _add_part(part: Part, shown: TableBuilder, secret: TableBuilder) -> bool:
    """Return whether all of it was added."""
    try:
        for text in _in_batches(text for _, log in part.logs for text in _searched_text(log.chunks)):
            lines = set(text.split(b"\n"))
            cleaned = _with_secrets(lines)
            secret.add(b"\n".join(cleaned))
            lines.difference_update(cleaned)
            shown.add(b"\n".join([*lines, *cleaned.values()]))
    except (UnreadableError, _UncoverableError):
        return False
    return True


def _searched_text(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a log in whole lines, without the base64 of encoded logs."""
    is_in_a_line = False
    for batch in batches(chunks):
        if is_in_a_line or (contains(batch.data, b"PRIVATE KEY") and _KEY_BEGINS.search(batch.data)):
            raise _UncoverableError
        is_in_a_line = not batch.data.endswith(b"\n")
        yield from batch.searched()


def _in_batches(texts: Iterable[bytes]) -> Iterator[bytes]:
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        if (size := size + len(text)) >= _BATCH_BYTES:
            yield b"\n".join(batch)
            batch, size = [], 0
    yield b"\n".join(batch)


def _with_secrets(lines: set[bytes]) -> dict[bytes, bytes]:
    """Return the lines that hold a secret, each with what is shown in its place."""
    if len(_harmless_shapes) > _MOST_SHAPES:
        _harmless_shapes.clear()
    shapes = map(hash, _PATH.sub(b"/", b"\n".join(lines).translate(_DIGITS_AS_ZERO)).split(b"\n"))
    unknown = {line: shape for line, shape in zip(lines, shapes, strict=True) if shape not in _harmless_shapes}
    suspects = set(unknown)
    # Many lines are faster all at once, but each by itself is what a search does.
    if len(suspects) > _FEW_LINES:
        suspects.difference_update(redact_bytes(b"\n".join(unknown)).split(b"\n"))
    cleaned = {line: shown for line in suspects if (shown := redact_bytes(line)) != line}
    _harmless_shapes.update(set(unknown.values()) - {unknown[line] for line in cleaned})
    return cleaned
