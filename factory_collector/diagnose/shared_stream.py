"""Glideins that have no per-node logs: an ordinary one of one node, or several that wrote into one file."""

from collections import Counter
from dataclasses import replace

from factory_collector.diagnose.facts import NodeFacts, add_streams
from factory_collector.diagnose.model import Finding
from factory_collector.diagnose.sources import JobSources
from factory_collector.discover.tree import as_text
from factory_collector.parse.hostlist import short_name
from factory_collector.parse.stdout import GlideinStdout

UNNAMED_NODE = "unknown"


def read_shared_stream(job: JobSources) -> list[NodeFacts]:
    stdout, stderr = job.stream(job.files.stdout).outside, job.stream(job.files.stderr).outside
    whole = NodeFacts(
        UNNAMED_NODE,
        stdout_name=as_text(job.files.stdout or ""),
        stderr_name=as_text(job.files.stderr or job.files.stdout or ""),
    )
    # A batch system may have joined the two streams.
    add_streams(whole, stdout, stderr if job.files.stderr else stdout)
    if len(whole.stdout.hosts) > 1:
        return _split(whole)
    if not (whole.stdout.is_glidein or whole.result or whole.stderr.failure or whole.stdout.hosts):
        return []
    whole.node = whole.host.partition(".")[0] or UNNAMED_NODE if whole.host else UNNAMED_NODE
    whole.problems = list(job.problems)
    job.problems.clear()
    return [whole]


def _split(whole: NodeFacts) -> list[NodeFacts]:
    """Give each glidein only what names its host: its XML result, and the ending line just before that."""
    unclaimed = list(whole.stdout.results)
    runs: Counter[str] = Counter()
    nodes = []
    for host in whole.stdout.hosts:
        node = host.partition(".")[0] or UNNAMED_NODE
        runs[node] += 1
        own = next((placed for placed in unclaimed if short_name(placed.result.host or "") == short_name(host)), None)
        stdout = GlideinStdout(is_glidein=True, hosts=(host,), client=whole.stdout.client)
        if own:
            unclaimed.remove(own)
            stdout = replace(stdout, results=(own,), ending=own.ending, started=own.result.started)
        name = node if runs[node] == 1 else f"{node}.{runs[node]}"
        nodes.append(NodeFacts(name, stdout=stdout, stdout_name=whole.stdout_name, findings=[Finding.INTERLEAVED]))
    return nodes
