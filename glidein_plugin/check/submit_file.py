"""Checks a ``job.condor``, as the factory wrote it or as someone typed it."""

import re
from pathlib import Path

from glidein_plugin.check.description import Description, mentions_node_logs
from glidein_plugin.check.report import Effect, EntryReport, Fault
from glidein_plugin.check.rules import find_faults, notes_on
from glidein_plugin.errors import InputError

_QUEUE = re.compile(r"^[ \t]*queue\b(?![ \t]*=).*$", re.IGNORECASE | re.MULTILINE)


def check_submit_file(path: Path, text: str) -> EntryReport:
    directory = path.absolute().parent
    in_entry = directory.name.startswith("entry_")
    try:
        job = Description(text, directory.parent if in_entry else directory)
    except ValueError as error:
        reason = "HTCondor cannot parse it" if "parse_up_to" in str(error) else error
        raise InputError(f"{path}: neither factory XML nor a usable submit file: {reason}") from error
    if job.is_empty:
        raise InputError(f"{path}: holds no submit command")
    name = directory.name.removeprefix("entry_") if in_entry else path.name
    queue = _QUEUE.search(text)
    too_late = bool(queue and mentions_node_logs([text[queue.end() :]]))
    if not job.uses_launcher and not too_late:
        return EntryReport(name, uses_launcher=False)
    faults = list(find_faults(job)) if job.uses_launcher else []
    if too_late:
        faults.append(Fault(Effect.LOST, "the lines after 'queue' have no effect; move them before it"))
    return EntryReport(name, True, tuple(faults), notes_on(job))
