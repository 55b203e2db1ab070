"""The rules for an entry whose glidein starts the launcher, through its multi-glidein parameters."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath

from glidein_plugin.check.description import Description
from glidein_plugin.check.report import Effect, Fault
from glidein_plugin.entry import COPIES_PARAMETER, PARAMETER_OF_WAY

_FANS_OUT = re.compile(r"\b(?:srun|mpiexec|mpirun|aprun|ibrun|pbsdsh|paramrun)\b")


def find_hook_faults(job: Description, attrs: Mapping[str, Mapping[str, str]]) -> Iterator[Fault]:
    """``attrs`` holds the XML attributes of each of the entry's ``<attr>`` elements, by name."""
    # The glidein uses the first of them that is set.
    hook = next((name for name in PARAMETER_OF_WAY.values() if attrs.get(name, {}).get("value")), None)
    command = attrs[hook]["value"] if hook else ""
    sent = job.launcher_input
    if (job.runs_launcher or not sent) and (again := _FANS_OUT.search(command)):
        yield Fault(Effect.FAILS, f"{hook} would call {again[0]} again on every node, and hang; remove it")
    if not sent:
        return
    if not job.path(sent).is_file():
        yield Fault(Effect.HELD, f"the input {sent} does not exist; run glidein-launcher render")
    if not hook or PurePath(sent).name not in command:
        if not job.runs_launcher:
            yield Fault(Effect.LOST, f"{PurePath(sent).name} is sent, and no multi-glidein parameter starts it")
        return
    copies = attrs.get(COPIES_PARAMETER, {}).get("value", "")
    if not copies.isdecimal() or int(copies) < 2:
        yield Fault(Effect.LOST, f"the glidein ignores {hook} unless {COPIES_PARAMETER} is above 1")
    for name in (hook, COPIES_PARAMETER):
        if name in attrs and (attrs[name].get("const", "True"), attrs[name].get("parameter", "True")) != (
            "False",
            "True",
        ):
            yield Fault(Effect.LOST, f'the glidein sees {name} only with const="False" and parameter="True"')
