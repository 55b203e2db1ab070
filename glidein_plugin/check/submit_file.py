"""Checks a ``job.condor``, as the factory wrote it or as someone typed it."""

import re
from pathlib import Path

from glidein_plugin.check.description import Description, mentions_node_logs
from glidein_plugin.check.report import Effect, EntryReport, Fault
from glidein_plugin.check.rules import find_faults, notes_on
from glidein_plugin.errors import InputError

QUEUE = re.compile(r"^[ \t]*queue\b(?![ \t]*=).*$", re.IGNORECASE | re.MULTILINE)


def describe_file(path: Path, text: str) -> Description:
    """Parse a submit file. The factory submits an entry's from the directory above it."""
    directory = path.absolute().parent
    try:
        job = Description(text, directory.parent if directory.name.startswith("entry_") else directory)
    except ValueError as error:
        reason = "HTCondor cannot parse it" if "parse_up_to" in str(error) else error
        raise InputError(f"{path}: neither factory XML nor a usable submit file: {reason}") from error
    if job.is_empty:
        raise InputError(f"{path}: holds no submit command")
    return job


def check_submit_file(path: Path, text: str) -> EntryReport:
    job = describe_file(path, text)
    directory = path.absolute().parent
    name = directory.name.removeprefix("entry_") if directory.name.startswith("entry_") else path.name
    queue = QUEUE.search(text)
    too_late = bool(queue and mentions_node_logs([text[queue.end() :]]))
    if not job.uses_launcher and not too_late:
        return EntryReport(name, uses_launcher=False)
    faults = list(find_faults(job)) if job.uses_launcher else []
    if too_late:
        faults.append(Fault(Effect.LOST, "the lines after 'queue' have no effect; move them before it"))
    notes = notes_on(job)
    if job.launcher_input and not job.runs_launcher and "MULTIGLIDEIN_LAUNCH" not in (job.raw("arguments") or ""):
        notes += ("this file does not show whether the glidein starts the launcher; check the factory's XML",)
    return EntryReport(name, True, tuple(faults), notes)
