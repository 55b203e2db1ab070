"""Searches the logs of many glideins, the encoded ones included."""

import functools
import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from factory_collector.discover.opening import UnreadableError
from factory_collector.discover.tree import JobFiles, factory_job
from factory_collector.index.database import read_index
from factory_collector.index.lookup import archived_files
from factory_collector.logs.log_types import STREAMS
from factory_collector.logs.looks import is_from_a_look
from factory_collector.logs.node_logs import Log, Warn
from factory_collector.logs.secretless import search_without_secrets
from factory_collector.logs.sources import gather_sources
from factory_collector.model.phrases import ONLY_THE_ENDS, count
from factory_collector.parallel import in_bundles, map_in_order
from factory_collector.parse.matching import Pattern, compile_pattern, search_lines
from factory_collector.search.parts import MESSAGES, Target, parts_of
from glidein_plugin.common.errors import InputError

_BUNDLE_NODES = 50
_BUNDLE_BYTES = 4 << 20
_INDEX_SECONDS = 60


class Search(Struct, frozen=True):
    """``mode`` asks for every line, the first of each log, or one hit per log whose ``line`` is the count.

    ``secretless`` removes secrets from the lines, finds nothing by them, and gives no context.
    ``index`` knows where the logs have gone that are archived during the search.
    """

    pattern: str
    literal: bool = False
    ignore_case: bool = False
    logs: tuple[str, ...] = ()
    before: int = 0
    after: int = 0
    mode: Literal["lines", "first", "count"] = "lines"
    secretless: bool = False
    lines_per_log: int | None = None
    index: Path | None = None

    def compiled(self) -> Pattern:
        return compile_pattern(self.pattern, literal=self.literal, ignore_case=self.ignore_case)


# Gets the number of the part whose search begins, and its node.
OnPart = Callable[[int, str | None], None]


class Hit(NamedTuple):
    """One line. ``node`` is None for the scheduler's messages, and for a file that several nodes wrote into."""

    entry: str
    job: str
    node: str | None
    log: str
    file: str
    line: int
    data: bytes
    matches: bool


def search_jobs(search: Search, targets: Sequence[Target], warn: Warn, workers: int = 1) -> Iterator[Hit]:
    """Yield the hits in the order of the targets. What cannot be read is skipped, and said through ``warn``."""
    search.compiled()
    warn_of_looks(targets, warn)
    bundles = list(in_bundles(targets, _parts_to_search, _BUNDLE_NODES))
    workers = min(workers, len(bundles) // 2)
    # One process streams its hits itself.
    answers = map_in_order(functools.partial(_collect, search) if workers > 1 else lambda _: None, bundles, workers)
    for bundle, answer in zip(bundles, answers, strict=True):
        hits, warnings = answer or (_search_bundle(search, bundle, warn), [])
        yield from hits
        for warning in warnings:
            warn(warning)


def _parts_to_search(target: Target) -> int:
    return max(1, target.node_count + 1 - target.left_out.bit_count())


def warn_of_looks(targets: Sequence[Target], warn: Warn) -> None:
    """Say which glideins' logs may not be whole."""
    if partial := [f"{each.files.entry}/{each.files.job}" for each in targets if is_from_a_look(each.files)]:
        others = f" and {count(len(partial) - 1, 'other glidein')}" if len(partial) > 1 else ""
        warn(f"the logs of {partial[0]}{others} are from a look at the site; {ONLY_THE_ENDS}")


def _collect(search: Search, bundle: list[Target]) -> tuple[list[Hit], list[str]] | None:
    """Return None if the hits are too many to hold. The caller then searches again, and streams them."""
    hits, size = [], 0
    warnings: list[str] = []
    for hit in _search_bundle(search, bundle, warnings.append):
        hits.append(hit)
        size += len(hit.data) + 200
        if size > _BUNDLE_BYTES:
            return None
    return hits, warnings


def _search_bundle(search: Search, bundle: list[Target], warn: Warn) -> Iterator[Hit]:
    for target in bundle:
        yield from search_job(search, target, warn)


def search_job(search: Search, target: Target, warn: Warn, on_part: OnPart | None = None) -> Iterator[Hit]:
    """Search a glidein. If its folder is archived before or meanwhile, go on in the archive and repeat no hit."""
    given: Counter[tuple[str | None, str, str]] = Counter()

    def warn_unless_moved(text: str) -> None:
        if not target.has_lost_folder():
            warn(text)

    for hit in _search_files(search, target, warn_unless_moved, on_part, unless_folder_is_lost=True):
        given[hit.node, hit.log, hit.file] += 1
        yield hit
    if not target.has_lost_folder():
        return
    archived = _find_archive(search.index, target.files)
    if not archived and target.files.folder:
        warn(f"{'/'.join(target.label)}: its folder was removed during the search")
    rest = archived or factory_job(target.files.directory, target.files.job).only(target.files.parts)
    left_out = target.left_out if archived or not target.files.folder else 0
    for hit in _search_files(search, target._replace(files=rest, left_out=left_out), warn, on_part):
        given[hit.node, hit.log, hit.file] -= 1
        if given[hit.node, hit.log, hit.file] < 0:
            yield hit


def _find_archive(index: Path | None, files: JobFiles) -> JobFiles | None:
    if not index:
        return None
    with suppress(InputError), read_index(index, _INDEX_SECONDS) as connection:
        return archived_files(connection, files)
    return None


def _search_files(
    search: Search, target: Target, warn: Warn, on_part: OnPart | None, *, unless_folder_is_lost: bool = False
) -> Iterator[Hit]:
    pattern = search.compiled()
    job, label = gather_sources(target.files), target.label
    # Without the folder, the copy of one node in the job's streams would be searched, and later that node itself.
    if unless_folder_is_lost and target.has_lost_folder():
        return
    said = set()

    def tell(text: str) -> None:
        if text not in said:
            said.add(text)
            warn(f"{'/'.join(label)}: {text}")

    for problem in job.problems:
        tell(problem)
    # A page shows a node's logs of one type as one, and a file that nodes shared has many of each.
    lines_before: Counter[tuple[str | None, str, str]] = Counter()

    def counted(key: tuple[str | None, str, str], chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            lines_before[key] += chunk.count(b"\n")
            yield chunk

    def logs() -> Iterator[tuple[str | None, Log]]:
        for number, part in enumerate(parts_of(job, target, search.logs, tell)):
            if not target.left_out >> number & 1:
                if on_part:
                    on_part(number, part.node)
                yield from part.logs

    for name, log in logs():
        offset = lines_before[key := (name, log.type, log.source.name)]
        place = (*label, *key)
        chunks = counted(key, log.chunks) if search.secretless and log.type not in STREAMS else log.chunks
        try:
            if search.secretless:
                lines = search_without_secrets(chunks, pattern)
            else:
                lines = search_lines(chunks, pattern, search.before, search.after)
            if log.type == MESSAGES:
                # An empty line stands for one that was left out.
                lines = (line for line in lines if line.data.strip())
            if search.mode == "count":
                if matches := sum(1 for _ in lines):
                    yield Hit(*place, matches, b"", True)
                continue
            for line in itertools.islice(lines, 1 if search.mode == "first" else search.lines_per_log):
                yield Hit(*place, offset + line.number, line.data, line.matches)
            if chunks is not log.chunks:
                deque(chunks, maxlen=0)
        except UnreadableError as error:
            tell(str(error))
