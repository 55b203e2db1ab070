"""Glideins that have no per-node logs: an ordinary one of one node, or several that wrote into one file."""

import contextlib
import itertools
import re
from collections import Counter, defaultdict

from msgspec.structs import replace

from factory_collector.discover.file_names import as_text
from factory_collector.discover.opening import UnreadableError
from factory_collector.logs.node_logs import encoded_logs
from factory_collector.logs.sources import JobSources
from factory_collector.model.glidein import Evidence, Finding, NodeFinding
from factory_collector.parse.identity import parse_identity
from factory_collector.parse.scheduler_table import Event
from factory_collector.parse.stderr import failure_lines, find_collectors
from factory_collector.parse.stdout import GlideinStdout
from factory_collector.parse.text import Quote, Text
from factory_collector.parse.xml_result import XML_BYTES, XmlResult, parse_xml_result
from factory_collector.read.catalogue import Catalogue
from factory_collector.read.clues import make_clue
from factory_collector.read.daemons import add_daemon_log
from factory_collector.read.evidence import cite, clean
from factory_collector.read.facts import UNNAMED_NODE, Clue, DaemonFacts, NodeFacts, Place
from factory_collector.read.node import add_clues, add_daemon_logs, add_ids, add_streams
from factory_collector.read.reports import Reports
from glidein_plugin.common.hostlist import MOST_HOSTS, short_name

_HEADER = re.compile(rb"\nRunning on ([\w.-]{1,255})")
_NAMES_A_NODE = (Event.TASK_EXIT, Event.TASK_SIGNAL, Event.OUT_OF_MEMORY, Event.NODE_FAILURE)


def read_shared_stream(job: JobSources, reports: Reports, catalogue: Catalogue) -> tuple[list[NodeFacts], list[Clue]]:
    """Read the job's own two streams as the logs of its nodes. Where they name none, return their clues."""
    stdout, stderr = job.stream(job.stdout).outside, job.stream(job.stderr or job.stdout).outside
    whole = NodeFacts(
        UNNAMED_NODE,
        stdout_name=as_text(job.files.stdout or ""),
        stderr_name=as_text(job.files.stderr or job.files.stdout or ""),
    )
    add_streams(whole, stdout, stderr)
    if len(whole.stdout.hosts) > 1 or (not whole.stdout.hosts and whole.stderr.glideins > 1):
        return _split(job, whole, stdout, stderr, reports, catalogue), []
    if not (whole.stdout.is_glidein or whole.result or whole.stderr.glideins or whole.stderr.failure or whole.host):
        add_clues(whole, stdout, stderr, catalogue)
        return [replace(whole, node=host) for host in _hosts_without_a_glidein(whole, reports)], whole.clues
    whole.node = _node_name(whole.host)
    whole.problems = list(job.problems)
    job.problems.clear()
    add_daemon_logs(whole, job.whole_streams(whole.node), stderr, catalogue)
    add_ids(whole, stdout, stderr)
    add_clues(whole, stdout, stderr, catalogue)
    return [whole], []


def _hosts_without_a_glidein(whole: NodeFacts, reports: Reports) -> list[str]:
    """Only the scheduler names them. A job that printed something ran on the node that reports its stop."""
    if hosts := reports.hosts(*_NAMES_A_NODE, Event.LAUNCH_FAILURE):
        return hosts
    stop = reports.of_job(Event.TIME_LIMIT, Event.CANCELLED)
    has_output = any(clue.place == Place.LAST_WORDS for clue in whole.clues)
    return [short_name(stop.message.reporter)] if stop and stop.message.reporter and has_output else []


def nodes_only_the_scheduler_names(nodes: list[NodeFacts], reports: Reports) -> list[NodeFacts]:
    """Return the nodes that left no log, and that a message of the scheduler's names.

    Only names of the same pattern as the others count. Any other may be the scheduler's own for a node that is there.
    """
    known = {name for node in nodes for name in node.names}
    stems = {name.rstrip("0123456789") for name in known}
    hosts = reports.hosts(*_NAMES_A_NODE, Event.LAUNCH_FAILURE)
    return [NodeFacts(host) for host in hosts if host not in known and host.rstrip("0123456789") in stems]


def _node_name(host: str | None) -> str:
    return clean(host or "").partition(".")[0] or UNNAMED_NODE


def _split(
    job: JobSources, whole: NodeFacts, stdout: Text, stderr: Text, reports: Reports, catalogue: Catalogue
) -> list[NodeFacts]:
    """Give each glidein only what names its host: its XML result, the ending line before that, and its daemon logs."""
    plain = defaultdict(list)
    for placed in whole.stdout.results:
        if placed.result.status:
            plain[short_name(placed.result.host or "")].append(placed)
    encoded, daemons = _read_blocks(job, whole, catalogue)
    hosts = whole.stdout.hosts or [result.host or "" for results in encoded.values() for result, _ in results]
    for key, results in encoded.items():
        # Other nodes' lines can get into a plain result, but the checksum of an encoded one shows that it is whole.
        agree = [placed.result.status for placed in plain[key]] == [result.status for result, _ in results]
        if agree or len(results) < len(plain[key]):
            results.clear()
        else:
            plain[key].clear()
    times_run = Counter(map(short_name, hosts))
    headers = _headers(stdout)
    runs: Counter[str] = Counter()
    collectors = find_collectors(stderr)
    of_all = replace(parse_identity(stdout.data, stderr.data, is_shared=False), uuids=(), startd_names=())
    nodes = []
    for host in hosts:
        key, name = short_name(host), _node_name(host)
        runs[name] += 1
        header = cite(whole.stdout_name, headers[key].pop(0), "stdout") if headers[key] else None
        mark = NodeFinding(Finding.INTERLEAVED, header)
        node = NodeFacts(name if runs[name] == 1 else f"{name}.{runs[name]}", findings=[mark])
        node.stdout_name, node.stderr_name = whole.stdout_name, whole.stderr_name
        node.stdout = GlideinStdout(is_glidein=True, hosts=(host,), client=whole.stdout.client, site=whole.stdout.site)
        node.stderr = replace(
            whole.stderr, failure=None, killed=None, launcher_warning=None, result=None, result_quote=None
        )
        # Several glideins of one host cannot be told apart, so each takes the host's next result.
        if plain[key]:
            own = plain[key].pop(0)
            node.stdout = replace(node.stdout, results=(own,), ending=own.ending, started=own.result.started)
        elif encoded[key]:
            result, node.encoded_result_evidence = encoded[key].pop(0)
            node.stderr = replace(node.stderr, result=result)
        node.collectors, node.identity = collectors, of_all
        if node.result and node.result.failed and (evidence := node.result_evidence):
            log = evidence.log or "stdout"
            details = (_place(detail, evidence, stdout) for detail in node.result.detail)
            clues = (make_clue(catalogue, quote, evidence.file, log, Place.DETAIL, [name]) for quote in details)
            node.clues = list(filter(None, clues))
        if times_run[key] == 1:
            node.daemons = daemons.get(key, node.daemons)
        nodes.append(node)
    failures = failure_lines(stderr)
    if (unplaced := len(failures) - sum(bool(node.result and node.result.failed) for node in nodes)) > 0:
        where = f"{whole.stderr_name}:{failures[-1].line}"
        whole.notes.append(
            f"{unplaced} more node(s) failed, and the file does not say which; see {where}: {failures[-1].text}"
        )
    job.notes += whole.notes
    return nodes + nodes_only_the_scheduler_names(nodes, reports)


def _place(detail: str, status: Evidence, stdout: Text) -> Quote:
    """A result's detail follows its status. Where it is encoded or escaped, the status stands for its line."""
    start = stdout.offset_of(status.line)
    offset = -1 if status.log else stdout.data.find(detail.encode(), start, start + XML_BYTES)
    return Quote(stdout.line_number(offset) if offset >= 0 else status.line, detail)


def _headers(stdout: Text) -> dict[str, list[Quote]]:
    """Return the lines with which each host's glideins introduce themselves."""
    headers = defaultdict(list)
    for match in itertools.islice(_HEADER.finditer(stdout.data), MOST_HOSTS):
        headers[short_name(match[1].decode())].append(stdout.quote(match.start()))
    return headers


def _read_blocks(
    job: JobSources, whole: NodeFacts, catalogue: Catalogue
) -> tuple[dict[str, list[tuple[XmlResult, Evidence]]], dict[str, DaemonFacts]]:
    results: dict[str, list[tuple[XmlResult, Evidence]]] = defaultdict(list)
    daemons: dict[str, DaemonFacts] = defaultdict(DaemonFacts)
    # That the file cannot be read has been reported already.
    with contextlib.suppress(UnreadableError):
        for log in encoded_logs(job.whole_streams("one of the nodes", mixed=True), whole.note):
            if log.type == "xml":
                text = Text.from_chunks(log.chunks)
                result = parse_xml_result(text.data[:XML_BYTES])
                if result.status and result.host:
                    evidence = cite(log.source.name, text.quote(max(0, text.data.rfind(b"<status>"))), "xml")
                    results[short_name(result.host)].append((result, evidence))
            elif log.host:
                add_daemon_log(daemons[short_name(log.host)], log, catalogue, [log.host])
    # A StarterLog can vanish in another node's output without a trace, so the StartdLog must confirm the count.
    for its in daemons.values():
        its.user_jobs.fold()
        its.jobs = its.jobs if its.startd and its.startd.activations == its.jobs else None
    return results, daemons
