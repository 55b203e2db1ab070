"""Gives each run the key by which equal faults are recognised, within a glidein and across glideins."""

from collections import defaultdict

from msgspec.structs import replace

from factory_collector.model.glidein import NodeRun
from factory_collector.parse.masking import are_each_their_own, identifiers, mask


def with_cause_keys(runs: list[NodeRun]) -> list[NodeRun]:
    """Two versions or two servers are two causes, unless each node has its own, as with its address."""
    alike: dict[str, dict[int, str]] = defaultdict(dict)
    for index, run in enumerate(runs):
        hosts = [name for name in (run.node, run.host, run.scheduler_name) if name]
        if run.reason and run.reason.name:
            # A known cause is the same one whichever file it struck.
            alike[run.reason.name][index] = " ".join([run.reason.name, *identifiers(run.reason.text)])
        elif text := run.reason.text if run.reason else run.cause:
            alike[mask(text, hosts)][index] = mask(text, hosts, keep_identifiers=True)
    keys: dict[int, str] = {}
    for shape, exact in alike.items():
        keys |= dict.fromkeys(exact, shape) if are_each_their_own(list(exact.values())) else exact
    return [replace(run, cause_key=keys[index]) if index in keys else run for index, run in enumerate(runs)]
