"""Reads all that came back for one glidein."""

import re
import time
from collections.abc import Sequence

from msgspec.structs import replace

from factory_collector.discover.file_names import as_text
from factory_collector.discover.folder import MOST_NODES
from factory_collector.logs.looks import is_from_a_look
from factory_collector.logs.sources import JobSources
from factory_collector.model.glidein import History, Rule
from factory_collector.model.ids import Alias, IdKind
from factory_collector.parse.identity import find_startd_names, find_uuids
from factory_collector.parse.records import Record
from factory_collector.parse.text import Quote
from factory_collector.read.catalogue import Catalogue, catalogue_with
from factory_collector.read.clues import make_clue
from factory_collector.read.evidence import cite
from factory_collector.read.facts import Attempt, Clue, GlideinFacts, NodeFacts, Place
from factory_collector.read.messages import FileMessages, RawMessage, fold_messages, messages_by_launch
from factory_collector.read.node import read_node
from factory_collector.read.reports import Reports
from factory_collector.read.rules import apply_rules
from factory_collector.read.shared_stream import nodes_only_the_scheduler_names, read_shared_stream
from glidein_plugin.common import names
from glidein_plugin.common.hostlist import MOST_HOSTS

_BATCH_FILE = re.compile(r"slurm-([0-9_]+)\.(?:out|err)|.+\.[oe]([0-9]+)")


def read_glidein(job: JobSources, history: History | None, rules: Sequence[Rule], pulled: bool) -> GlideinFacts:
    """Read a glidein's files into values. What cannot be read is listed in the result, not raised."""
    files = job.files
    is_a_look = is_from_a_look(files)
    # A job without a launch record has one attempt, whose id is empty.
    launches = sorted(job.launches, key=lambda launch: (job.launches[launch].number("started") or 0, launch)) or [""]
    messages = messages_by_launch(job, launches)
    catalogue = catalogue_with(tuple(rules))
    nodes, clues = _read_nodes(job, _reports(messages[launches[-1]]), rules, catalogue)
    folded, raw_messages = fold_messages(job)
    expected = max(
        len(job.stream(job.stdout).expected), 1, *(each.number("runs") or 0 for each in job.launches.values())
    )
    all_is_well = len(nodes) >= expected and not any(node.clues or not node.stdout.ending for node in nodes)
    scheduler_clues = [] if all_is_well else _scheduler_clues(raw_messages, nodes, expected, catalogue)
    remarks = [cite(as_text(path.name), remark) for path, stream in job.streams.items() for remark in stream.remarks]
    batch_file = _BATCH_FILE.fullmatch(files.stdout or files.stderr or "")
    last_lines = (stream.outside.last_line() for stream in reversed(job.streams.values()))
    streams_name_nodes = job.stream(job.stdout).summary or job.stream(job.stderr).records
    return GlideinFacts(
        job=files.job,
        entry=files.entry,
        directory=as_text(files.directory),
        attempts=_sort_into_attempts(job, messages, nodes, scheduler_clues),
        history=history,
        messages=folded,
        notes=job.notes,
        launcher_remarks=remarks,
        problems=job.problems,
        batch_job_in_name=batch_file and (batch_file[1] or batch_file[2]),
        has_streams=bool(job.streams),
        last_output=None if nodes else next(filter(None, last_lines), None),
        nodes_may_be_hidden=(bool(job.folder_problem) and not streams_name_nodes) or len(job.nodes) >= MOST_NODES,
        clues=[] if nodes else [*clues, *_event_log_clues(history, catalogue)],
        aliases=_aliases(job) if job.nodes or len(nodes) != 1 else [],
        arrived=files.arrival(),
        pulled=pulled or is_a_look,
        is_a_look=is_a_look,
        sandbox_read_at=int(time.time()) if files.folder == names.NODES_FOLDER else None,
    )


def _read_nodes(
    job: JobSources, reports: Reports, rules: Sequence[Rule], catalogue: Catalogue
) -> tuple[list[NodeFacts], list[Clue]]:
    rules = [rule for rule in rules if rule.finding]
    if not job.nodes:
        nodes, clues = read_shared_stream(job, reports, catalogue)
        # In a shared file a match could be any node's.
        if len(nodes) == 1:
            nodes[0].findings += apply_rules(job.whole_streams(nodes[0].node), rules)
        return nodes, clues
    nodes = [read_node(sources, catalogue) for sources in job.nodes.values()]
    for node in nodes:
        node.findings += apply_rules(job.nodes[node.node], rules)
    if not job.launches and not any(stream.from_launcher for stream in job.streams.values()):
        nodes += nodes_only_the_scheduler_names(nodes, reports)
    return nodes, []


def _aliases(job: JobSources) -> list[Alias]:
    """These are of a multi-glidein's parent, or of nodes that wrote into one file."""
    stdout, stderr = job.stream(job.stdout).outside.data, job.stream(job.stderr or job.stdout).outside.data
    uuids = find_uuids(stdout) or find_uuids(stderr)
    return [
        *(Alias(IdKind.UUID, each) for each in uuids),
        *(Alias(IdKind.SLOT, each) for each in find_startd_names(stderr)),
    ]


def _scheduler_clues(
    messages: list[RawMessage], nodes: list[NodeFacts], expected: int, catalogue: Catalogue
) -> list[Clue]:
    healthy = sum(node.needs_no_explaining for node in nodes)
    clues = []
    for file, quote, hosts, times in sorted(messages, key=lambda message: message.quote.line):
        # A message that names no host, and came once for every node, came from the healthy ones too.
        is_usual = healthy and not hosts and times >= max(expected, len(nodes), 2)
        clue = make_clue(catalogue, quote, file, None, Place.SCHEDULER, [*hosts][:20])
        if clue and (clue.weight or clue.known) and not is_usual:
            clues.append(replace(clue, hosts=hosts))
    return clues


def _event_log_clues(history: History | None, catalogue: Catalogue) -> list[Clue]:
    if not history or not (incident := history.standing_incident) or incident.what != "held":
        return []
    clue = make_clue(catalogue, Quote(incident.line, incident.text), history.file, None, Place.DETAIL)
    return [clue] if clue else []


def _sort_into_attempts(
    job: JobSources, messages: dict[str, list[FileMessages]], nodes: list[NodeFacts], clues: list[Clue]
) -> list[Attempt]:
    members: dict[str, list[NodeFacts]] = {launch: [] for launch in messages}
    last = next(reversed(members.values()))
    for node in nodes:
        members.get(node.record.text("launch") or "", last).append(node)
    attempts = []
    for launch, its_nodes in members.items():
        record = job.launches.get(launch, Record())
        if listed := record.text("expected"):
            expected = tuple(listed.split()[:MOST_HOSTS])
            evidence = cite(names.LAUNCH_PREFIX + launch, record.quote("expected"))
        else:
            expected = job.stream(job.stdout).expected
            evidence = cite(as_text(job.files.stdout or ""), Quote(1, f"{len(expected)} node(s) expected"))
        reports = _reports(messages[launch], its_nodes, expected)
        files = {file for file, _ in messages[launch]}
        its_clues = [clue for clue in clues if clue.file in files]
        attempts.append(Attempt(record, its_nodes, reports, expected, evidence, its_clues))
    return attempts


def _reports(messages: list[FileMessages], nodes: Sequence[NodeFacts] = (), expected: Sequence[str] = ()) -> Reports:
    reports = Reports(expected)
    for file, its_messages in messages:
        reports.add(file, its_messages, nodes[0].node if len(nodes) == 1 else None)
    for node in nodes:
        reports.add(node.stderr_name, node.messages, node.node)
    return reports
