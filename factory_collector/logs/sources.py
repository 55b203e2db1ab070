"""Works out which nodes a glidein had, and where the bytes of each are."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from factory_collector.discover.file_names import as_text
from factory_collector.discover.folder import FolderListing, list_folder
from factory_collector.discover.opening import UnreadableError
from factory_collector.discover.reading import read_chunks
from factory_collector.discover.tree import JobFiles
from factory_collector.parse.job_stream import (
    JobStream,
    copied_bytes,
    find_labelled_hosts,
    labelled_bytes,
    parse_job_stream,
    tagged_bytes,
)
from factory_collector.parse.records import Record, parse_record
from factory_collector.parse.text import Text
from glidein_plugin.common import names
from glidein_plugin.common.hostlist import short_name

_NO_STREAM = JobStream()


class Source(Struct, frozen=True):
    """One stream of one node: a whole file, the copy in a job's stream, or the lines that carry its tag or label.

    ``content`` is its text as the parsers have it. The encoded logs are the same there, which spares a second read.
    """

    path: Path
    part: Literal["whole", "copy", "out", "err", "labelled"] = "whole"
    node: str = ""
    label: bytes = b""
    content: bytes | None = None

    @property
    def name(self) -> str:
        """The file to cite. Where only a part of it is meant, line numbers count within that part."""
        name = as_text(self.path.name)
        return name if self.part == "whole" else f"{name} ({self.node}'s lines)"

    def chunks(self) -> Iterator[bytes]:
        if self.content is not None:
            return iter([self.content])
        chunks = read_chunks(self.path)
        if self.part == "whole":
            return chunks
        if self.part == "labelled":
            return labelled_bytes(chunks, self.label)
        return copied_bytes(chunks) if self.part == "copy" else tagged_bytes(chunks, self.node, self.part)


class NodeSources(Struct):
    """Where one node's streams are. ``record`` is set where a job's stream held it, not a file of its own."""

    node: str
    stdout: Source | None = None
    stderr: Source | None = None
    record_file: Path | None = None
    record: Record | None = None
    saved_logs: Source | None = None
    extra_logs: Source | None = None
    # Other nodes wrote into these files too; and only the encoded logs that name this node are wanted.
    mixed: bool = False
    shares_with_others: bool = False


class JobSources(Struct):
    """Everything that came back for a glidein, sorted by node. No ``nodes`` means that it has no per-node logs.

    ``stdout`` and ``stderr`` are the job's own two files. ``streams`` has these and the launcher's messages, parsed.
    """

    files: JobFiles
    stdout: Path | None
    stderr: Path | None
    nodes: dict[str, NodeSources] = field(default_factory=dict)
    launches: dict[str, Record] = field(default_factory=dict)
    streams: dict[Path, JobStream] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    folder_problem: str | None = None

    def whole_streams(self, node: str, shared: bool = False, mixed: bool = False) -> NodeSources:
        """Return the job's own streams as those of a node. A batch system may have joined the two."""
        stdout, stderr = self.stdout, self.stderr or self.stdout
        return NodeSources(node, _source(stdout), _source(stderr), mixed=mixed or shared, shares_with_others=shared)

    def stream(self, path: Path | None) -> JobStream:
        """Return the job's parsed stream in that file, or an empty one."""
        return self.streams.get(path, _NO_STREAM) if path else _NO_STREAM


def read_text(source: Source | None, problems: list[str]) -> Text:
    """Return a stream's text, or note in ``problems`` why there is none."""
    try:
        return Text.from_chunks(source.chunks()) if source else Text()
    except UnreadableError as error:
        problems.append(str(error))
        return Text()


def read_record(path: Path, problems: list[str]) -> Record:
    """Return a record, or note in ``problems`` why it is empty."""
    record = parse_record(read_text(Source(path), problems))
    if record.is_from_a_later_release:
        problems.append(f"cannot read {as_text(path.name)}: its format is newer than this collector; upgrade it")
        return Record()
    return record


def _source(path: Path | None) -> Source | None:
    return Source(path) if path else None


def nodes_in_folder(listing: FolderListing) -> dict[str, NodeSources]:
    """Return the sources of each node that has a file in the folder."""
    return {
        node: NodeSources(
            node,
            stdout=_source(paths.get(names.STDOUT_PREFIX)),
            stderr=_source(paths.get(names.STDERR_PREFIX)),
            record_file=paths.get(names.RECORD_PREFIX),
            saved_logs=_source(paths.get(names.DAEMON_LOGS_PREFIX)),
            extra_logs=_source(paths.get(names.EXTRA_LOGS_PREFIX)),
        )
        for node, paths in listing.nodes.items()
    }


def gather_sources(files: JobFiles) -> JobSources:
    """Find each node's streams, in the folder and in the job's own streams."""
    job = JobSources(files, files.path(files.stdout), files.path(files.stderr))
    listing = FolderListing()
    if folder := files.path(files.folder):
        try:
            listing = list_folder(folder)
        except UnreadableError as error:
            job.folder_problem = str(error)
            job.problems.append(job.folder_problem)
    job.notes += listing.left_out
    job.nodes = nodes_in_folder(listing)
    job.launches = {launch: read_record(path, job.problems) for launch, path in listing.launches.items()}
    for path in (job.stdout, job.stderr, *listing.messages):
        if path:
            job.streams[path] = parse_job_stream(read_text(Source(path), job.problems))
    _add_tagged_nodes(job)
    if not listing.nodes:
        _add_nodes_from_summary(job)
    if not job.nodes:
        _add_labelled_nodes(job)
    return job


def _add_labelled_nodes(job: JobSources) -> None:
    stdout, stderr = job.stdout, job.stderr or job.stdout
    runs: Counter[str] = Counter()
    for label, host in find_labelled_hosts(job.stream(job.stdout).outside).items():
        name = host.partition(".")[0]
        runs[name] += 1
        name += f".{runs[name]}" if runs[name] > 1 else ""
        job.nodes[name] = NodeSources(
            name,
            stdout=Source(stdout, "labelled", name, label) if stdout else None,
            stderr=Source(stderr, "labelled", name, label.replace(b"<stdout>", b"<stderr>")) if stderr else None,
        )


def _add_tagged_nodes(job: JobSources) -> None:
    skipped = {short_name(host) for each in job.launches.values() for host in (each.text("skipped") or "").split()}
    for path, stream in job.streams.items():
        for node, record in stream.records.items():
            # A skipped host that cannot see the sandbox complains of that, and is still no run.
            if short_name(node) in skipped and not record.text("started"):
                continue
            known = job.nodes.setdefault(node, NodeSources(node))
            known.record = record
            if not known.record_file and record.text("started"):
                # Tagged stdout is beside the record in a messages file, and otherwise in the job's stdout.
                stdout = job.stdout if path.name == job.files.stderr else path
                known.stdout = Source(stdout, "out", node) if stdout else None
                known.stderr = Source(path, "err", node)
            known.record_file = known.record_file or path


def _add_nodes_from_summary(job: JobSources) -> None:
    """Without the folder, the copy alone would show one healthy node and hide the rest."""
    stdout, stderr = job.stdout, job.stderr
    stream = job.stream(job.stdout)
    if not stream.summary or not stdout:
        return
    if not job.problems:
        job.notes.append(
            f"the {names.NODES_SUFFIX} folder is not here, so only one node's logs are; "
            "if it was not pruned, run glidein-launcher check on the entry"
        )
    for node, row in stream.summary.items():
        job.nodes.setdefault(node, NodeSources(node, record_file=stdout, record=row))
    if copied := job.nodes.get((stream.copied_node or "").partition(".")[0]):
        copied.stdout = Source(stdout, "copy", copied.node)
        copied.stderr = Source(stderr, "copy", copied.node) if stderr else None
