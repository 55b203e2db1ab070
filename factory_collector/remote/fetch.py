"""What can be asked of a site: a job's files, or the end of one stream."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from factory_collector.index.permissions import make_directory, take_after
from factory_collector.model.glidein import State
from factory_collector.remote.route import Route
from factory_collector.remote.session import Session, SiteError, open_session
from glidein_plugin.common import names
from glidein_plugin.common.errors import InputError, NothingMatchedError
from glidein_plugin.common.hostlist import fold_hosts, short_name

MOST_FILES = 50000
_NODE_FILE = re.compile(rf"(?:{'|'.join(map(re.escape, names.LOG_PREFIXES))})[\w.-]{{1,200}}", re.ASCII)
_NODE = re.compile(r"[\w.-]{1,255}", re.ASCII)
_JOB_STREAMS = {names.JOB_STDOUT: "out", names.JOB_STDERR: "err"}


class NotAtSiteError(NothingMatchedError):
    """The site answered, and has no logs of the job."""


class Target(Struct, frozen=True):
    """A job, and where its logs are: at the end of a route, or in a sandbox on this machine."""

    job: str
    place: Route | Path
    state: str = State.RUNNING
    timeout: int = 60


class Fetched(Struct, frozen=True):
    """The files that a site has sent. ``source`` is "sandbox" or "keep folder".

    The directory ``main`` holds the files, and ``spare`` the keep folder's copies of those that differ there.
    ``earlier_runs`` has a directory for each run of the job before it was held and released.
    """

    source: str
    files: int
    size: int
    main: Path
    spare: Path
    earlier_runs: tuple[Path, ...]
    set_aside: tuple[Path, ...] = ()


class _FileHeader(NamedTuple):
    """Announces a "file", a "spare" or an "earlier_run", to which all files up to the next such one belong.

    A spare is the keep folder's copy of a file that the sandbox has too.
    """

    kind: str
    name: str
    is_private: bool


def fetch_files(target: Target, into: Path, most_bytes: int, node: str | None = None) -> Fetched:
    """Write the job's files, or one node's, below an empty directory, under the names that the factory uses.

    Where the sandbox and the keep folder differ in a file, both copies are fetched. The limits hold for each, and
    for all earlier runs together.
    """
    earlier_runs: list[Path] = []
    files: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    with open_session(target.place, {"action": "files", **_node_request(node)}, target.timeout) as session:
        source = _begin(session, target)
        while sent := _next_file(session, target, node):
            copy = "earlier" if earlier_runs else sent.kind
            files[copy] += 1
            if files[copy] > MOST_FILES:
                raise SiteError(f"{session.site} sent more than {MOST_FILES:,} files")
            if sent.kind == "earlier_run":
                earlier_runs.append(into / f"earlier.{len(earlier_runs)}")
                continue
            directory = earlier_runs[-1] if earlier_runs else into / copy
            path = directory / name_at_factory(sent.name, target.job, session.site)
            if os.path.lexists(path):
                raise SiteError(f"{session.site} sent {sent.name} twice")
            make_directory(path.parent, like=into)
            with open(path, "xb") as file:
                take_after(file.fileno(), like=into, private=sent.is_private)
                for chunk in session.body():
                    sizes[copy] += len(chunk)
                    if sizes[copy] > most_bytes:
                        raise InputError(f"the logs of job {target.job} exceed {most_bytes / 1e6:g} MB; see --max-mb")
                    file.write(chunk)
    if not (size := max(sizes["file"], sizes["spare"])):
        raise NotAtSiteError(f"job {target.job} has written nothing yet in its {source} at {session.site}")
    return Fetched(source, files["file"], size, into / "file", into / "spare", tuple(earlier_runs))


def name_at_factory(name: str, job: str, site: str) -> str:
    """Return a sent file's name in the factory's layout. Any name that is not a log's is refused."""
    if name in _JOB_STREAMS:
        return f"job.{job}.{_JOB_STREAMS[name]}"
    if not _NODE_FILE.fullmatch(name):
        raise SiteError(f"{site} sent a file that is no log: {name!r}")
    return f"job.{job}{names.NODES_SUFFIX}/{name}"


def fetch_tail(target: Target, node: str, stream: str, lines: int, follow: bool) -> Iterator[bytes]:
    """Yield the last lines of a node's stdout or stderr, and with ``follow`` what it adds until it ends."""
    request = {
        "action": "tail",
        "stream_prefix": names.STDOUT_PREFIX if stream == "stdout" else names.STDERR_PREFIX,
        "lines": str(lines),
        "follow": "1" if follow else "",
    }
    with open_session(target.place, request | _node_request(node), target.timeout) as session:
        _begin(session, target)
        while _next_file(session, target, node):
            if follow:
                # A node may be silent for hours. ssh itself notices a dead host.
                session.timeout = None
            yield from session.body()


def _node_request(node: str | None) -> dict[str, str]:
    if node is None:
        return {}
    if not _NODE.fullmatch(node):
        raise InputError(f"{node[:300]!r} is not a node's name")
    is_later_run = node.partition(".")[2].isdigit()
    # The launcher writes an address with underscores.
    return {"node": node, "short_node": node if is_later_run else short_name(node).replace(".", "_")}


def _begin(session: Session, target: Target) -> str:
    """Read the start of the answer, and return where the site has found the job."""
    kind, subject = session.next_part()
    if kind == "found":
        return "sandbox" if subject == "sandbox" else "keep folder"
    if kind != "nothing":
        raise SiteError(f"{session.site} sent an answer that cannot be understood")
    if target.state == State.QUEUED:
        raise NotAtSiteError(f"job {target.job} is still queued at {session.site}, and has no logs yet")
    raise NotAtSiteError(
        f"{session.site} has no logs of job {target.job}, which is {target.state}: none in a sandbox, and none in a "
        "keep folder. They may have expired there, or made room for others. A launcher keeps none if its profile "
        "says 'keep_folder: none', or if an earlier release rendered it without a keep_folder"
    )


def _next_file(session: Session, target: Target, node: str | None) -> _FileHeader | None:
    kind, subject = session.next_part()
    if is_private := kind == "private":
        kind, subject = session.next_part()
    if kind in ("file", "spare", "earlier_run"):
        return _FileHeader(kind, subject, is_private)
    if kind == "end":
        return None
    if kind == "no_node":
        listed = b"".join(islice(session.body(), 20)).decode(errors="replace").split()
        known = fold_hosts(filter(_NODE.fullmatch, listed[:MOST_FILES])) or "none; it may not run the launcher"
        raise NothingMatchedError(f"job {target.job} has no node {node} at {session.site}; its nodes: {known[:2000]}")
    if kind == "deleted":
        raise SiteError(f"the sandbox of job {target.job} has just been deleted; the job has ended or was removed")
    if kind == "unreadable":
        raise SiteError(f"cannot read {subject} at {session.site}")
    raise SiteError(f"{session.site} sent an answer that cannot be understood")
