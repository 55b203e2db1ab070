"""The bytes of one log of one node."""

import re
from collections import deque
from collections.abc import Callable, Iterator

from factory_collector.diagnose.sources import NodeSources, Source, gather_sources
from factory_collector.discover.reading import UnreadableError
from factory_collector.parse.blocks import XML_BLOCK, DamagedBlockError, decode_block, find_blocks
from factory_collector.parse.hostlist import fold_hosts, short_name
from factory_collector.parse.text import split_lines
from factory_collector.query.jobs import FoundJob
from glidein_plugin.errors import InputError, NothingMatchedError

LOG_TYPES = "stdout, stderr, master, startd, starter, starter.SLOT, startdhistory, xml, id_NAME"
_BLOCK_OF_TYPE = {
    "master": "MasterLog",
    "startd": "StartdLog",
    "starter": "StarterLog",
    "startdhistory": "StartdHistoryLog",
    "xml": XML_BLOCK,
}
_TYPE_OF_BLOCK = {block: log_type for log_type, block in _BLOCK_OF_TYPE.items()}

Warn = Callable[[str], None]


def log_type(block: str) -> str:
    """Return the name by which ``read_log`` knows an encoded block."""
    if block.startswith("StarterLog."):
        return "starter" + block.removeprefix("StarterLog")
    return _TYPE_OF_BLOCK.get(block, f"id_{block}")


def _block_name(log: str) -> str:
    if log.lower().startswith("starter."):
        slot = log.partition(".")[2]
        return f"StarterLog.{'slot' if slot[:1].isdigit() else ''}{slot}"
    if log.startswith("id_") or re.match(r"[A-Z]\w*Log\b", log):
        return log.removeprefix("id_")
    if log.lower() not in _BLOCK_OF_TYPE:
        raise InputError(f"unknown log {log!r}; valid choices: {LOG_TYPES}")
    return _BLOCK_OF_TYPE[log.lower()]


def find_node(job: FoundJob, wanted: str, warn: Warn) -> NodeSources:
    """Return where a node's streams are. Its name may be short or full, and in any letter case."""
    if job.logs_removed:
        raise NothingMatchedError(
            f"the factory has removed the logs of job {job.files.job}; 'show' still has its result"
        )
    sources = gather_sources(job.files)
    exact = sources.nodes.get(wanted)
    # Tagged lines and the copy in the job's streams need no folder.
    if sources.folder_problem and not (exact and exact.stdout):
        raise InputError(sources.folder_problem)
    if exact:
        return exact
    glidein = job.glidein()
    runs = [run for run in glidein.nodes if wanted.lower() == run.node.lower()] or [
        run
        for run in glidein.nodes
        if run.node.lower() == short_name(wanted) and not wanted.partition(".")[2].isdigit()
    ]
    if sources.problems and not (runs and runs[0].node in sources.nodes):
        raise InputError(sources.problems[0])
    if not runs:
        known = fold_hosts(run.node for run in glidein.nodes) or "none"
        raise NothingMatchedError(f"job {glidein.job} has no node {wanted}; its nodes: {known}")
    run = runs[0]
    if run.node in sources.nodes:
        return sources.nodes[run.node]
    if sources.nodes or sources.launches or run.outcome == "missing":
        raise NothingMatchedError(f"{run.node} has no logs here: {run.cause or 'they have been removed'}")
    if len(glidein.nodes) > 1:
        warn(f"{len(glidein.nodes)} nodes wrote into one file, so this is the output of all of them")
    stdout, stderr = job.files.path(job.files.stdout), job.files.path(job.files.stderr or job.files.stdout)
    return NodeSources(run.node, Source(stdout) if stdout else None, Source(stderr) if stderr else None)


def read_log(node: NodeSources, log: str, warn: Warn) -> Iterator[bytes]:
    """Yield a log's bytes. Of a damaged one, yield the readable beginning and say so through ``warn``."""
    try:
        if log.lower() in ("stdout", "stderr"):
            source = node.stdout if log.lower() == "stdout" else node.stderr
            if not source:
                raise NothingMatchedError(f"no {log} came back for {node.node}")
            yield from source.chunks()
        else:
            yield from _read_encoded(node, _block_name(log), warn)
    except UnreadableError as error:
        raise InputError(str(error)) from error


def _read_encoded(node: NodeSources, wanted: str, warn: Warn) -> Iterator[bytes]:
    present = {source: _block_names(source) for source in (node.stderr, node.saved_logs) if source}
    holders = [(source, chosen) for source, names in present.items() if (chosen := _choose(names, wanted))]
    # The glidein's own copy is the later one, unless a kill or a cap has cut it.
    if len(holders) > 1 and _is_damaged(*holders[0]):
        del holders[0]
    if holders:
        source, chosen = holders[0]
        if source == node.saved_logs:
            warn("this is the launcher's last copy from the node; the glidein did not get to return the log itself")
        if len(chosen) > 1:
            warn(f"these follow each other: {', '.join(map(log_type, chosen))}")
        for name, body in find_blocks(source.chunks()):
            try:
                yield from decode_block(body) if name in chosen else ()
            except DamagedBlockError as error:
                warn(f"{name} of {node.node} {error}; the output ends where it could no longer be read")
    elif wanted == XML_BLOCK and node.stdout and (plain := b"".join(_plain_xml(node.stdout))):
        yield plain
    else:
        types = dict.fromkeys(log_type(name) for names in present.values() for name in names)
        raise NothingMatchedError(
            f"{node.node} returned no {wanted}; its logs: {', '.join(['stdout', 'stderr', *types])}"
        )


def _block_names(source: Source) -> list[str]:
    return [name for name, _ in find_blocks(source.chunks())]


def _choose(names: list[str], wanted: str) -> list[str]:
    exact = [name for name in names if name == wanted]
    return exact or [name for name in names if wanted == "StarterLog" and name.startswith("StarterLog.slot")]


def _is_damaged(source: Source, chosen: list[str]) -> bool:
    try:
        for name, body in find_blocks(source.chunks()):
            deque(decode_block(body) if name in chosen else (), maxlen=0)
    except DamagedBlockError:
        return True
    return False


def _plain_xml(stdout: Source) -> Iterator[bytes]:
    inside = False
    for line in split_lines(stdout.chunks()):
        if line.startswith((b"=== XML description of", b"=== End XML description of")):
            inside = line.startswith(b"=== XML")
        elif inside:
            yield line
