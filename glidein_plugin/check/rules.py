"""The rules for a job that uses the launcher. docs/factory.md gives the behaviour behind each."""

import os
from collections.abc import Iterator
from pathlib import PurePath

from glidein_plugin.check.description import Description, split_list, unquoted
from glidein_plugin.check.report import Effect, Fault
from glidein_plugin.entry import REMAP, stray_logs_warning
from glidein_plugin.names import NODES_FOLDER, NODES_SUFFIX, STARTUP_SCRIPT
from glidein_plugin.profile import Profile

_DEFAULT_TOTAL_MB = Profile.model_fields["max_total_mb"].default
_OFF = ("false", "0", "no")
_NO_FILE_TRANSFER = ("ec2", "gce", "azure")


def find_faults(job: Description) -> Iterator[Fault]:
    if (grid_type := grid_type_of(job)) in _NO_FILE_TRANSFER:
        yield Fault(Effect.LOST, f"grid type {grid_type} transfers no files, so the launcher cannot be used")
        return
    for rule in (_executable, _tokens, _outputs, _starter_folder, _remap, _transfer_settings):
        yield from rule(job)


def notes_on(job: Description) -> tuple[str, ...]:
    return ("the launcher has not been tried over ARC",) if grid_type_of(job) in ("arc", "nordugrid") else ()


def grid_type_of(job: Description) -> str:
    return job.value("grid_resource").partition(" ")[0].lower()


def _executable(job: Description) -> Iterator[Fault]:
    executable = job.value("executable")
    sends_glidein = any(PurePath(name).name == STARTUP_SCRIPT for name in job.files("transfer_input_files"))
    if PurePath(executable).name == STARTUP_SCRIPT:
        # The glidein or the site may start the launcher; but then the glidein is not an input as well.
        if sends_glidein:
            yield Fault(Effect.LOST, f"the executable is still {STARTUP_SCRIPT}; set 'executable' to the launcher")
        return
    if job.value("transfer_executable").lower() in _OFF:
        if job.path(executable).is_file() and job.runs_launcher:
            yield Fault(Effect.FAILS, "transfer_executable is off, so the launcher stays at the factory; remove that")
    else:
        if not job.path(executable).is_file():
            yield Fault(Effect.FAILS, f"the executable {executable} does not exist; run glidein-launcher render")
        elif not os.access(job.path(executable), os.R_OK):
            yield Fault(Effect.FAILS, f"the executable {executable} cannot be read")
        elif not job.runs_launcher:
            yield Fault(Effect.LOST, f"the executable {executable} was not made by glidein-launcher render")
    # The factory's arguments come from its environment. Without a command of their own, they run the glidein.
    arguments = (job.raw("arguments") or "").lstrip("\"' ")
    runs_glidein = not arguments or arguments.startswith("$") or (arguments[0] == "-" and arguments[:2] != "--")
    if runs_glidein and not sends_glidein:
        yield Fault(Effect.FAILS, f"the launcher has no glidein to run; add {STARTUP_SCRIPT} to transfer_input_files")


def _tokens(job: Description) -> Iterator[Fault]:
    sent = split_list(job.raw("transfer_input_files") or "")
    if dropped := [name for name in split_list(job.raw("encrypt_input_files") or "") if name not in sent]:
        yield Fault(
            Effect.FAILS,
            f"transfer_input_files drops the factory's tokens ({dropped[0]}); start it with $(transfer_input_files)",
        )


def _outputs(job: Description) -> Iterator[Fault]:
    listed = job.files("transfer_output_files")
    yield from _output_list(job, "transfer_output_files", listed)
    attribute = job.value("MY.TransferOutput")
    if not attribute:
        return
    # The attribute overrides the command. The factory sets it to "" for Condor-C.
    if (inside := unquoted(attribute)) is None:
        yield Fault(Effect.LOST, f'MY.TransferOutput is {attribute}, which is not a string; write "{NODES_FOLDER}"')
    elif not inside:
        yield Fault(
            Effect.LOST,
            f'+TransferOutput is empty, so nothing returns, silently; add MY.TransferOutput = "{NODES_FOLDER}"',
        )
    elif split_list(inside) != listed:
        yield from _output_list(job, "MY.TransferOutput", split_list(inside))


def _output_list(job: Description, key: str, listed: list[str]) -> Iterator[Fault]:
    inputs = {PurePath(name).name for name in job.files("transfer_input_files")}
    for name in listed:
        if name == f"{NODES_FOLDER}/":
            yield Fault(Effect.LOST, f"{key} has {name}, whose slash sends the contents past the remap; drop the slash")
        elif any(wildcard in name for wildcard in "*?["):
            yield Fault(Effect.HELD, f"{key} has {name}, and there are no wildcards; name the folder {NODES_FOLDER}")
        elif name != NODES_FOLDER and name not in inputs:
            yield Fault(
                Effect.HELD, f"{key} has {name}, which holds the job whenever it is absent; name {NODES_FOLDER}"
            )
    if not any(name.rstrip("/") == NODES_FOLDER for name in listed):
        yield Fault(Effect.LOST, f"{key} does not name {NODES_FOLDER}, so the nodes' files stay at the site")


def _starter_folder(job: Description) -> Iterator[Fault]:
    mend = "glidein-launcher entry makes it"
    sent = [name for name in job.files("transfer_input_files") if PurePath(name).name == NODES_FOLDER]
    if not sent:
        yield Fault(
            Effect.HELD, f"transfer_input_files sends no starter {NODES_FOLDER} folder for an early exit; {mend}"
        )
        return
    name = sent[0]
    if name.endswith("/"):
        yield Fault(
            Effect.HELD, f"transfer_input_files has {name}, whose slash sends the contents only; drop the slash"
        )
    try:
        if not os.listdir(job.path(name)):
            yield Fault(Effect.HELD, f"the starter folder {name} is empty, and may not arrive; {mend}")
        elif warning := stray_logs_warning(job.path(name)):
            yield Fault(Effect.LOST, warning)
    except OSError as error:
        yield Fault(Effect.HELD, f"the starter folder {name} cannot be sent ({error.strerror}); {mend}")


def _transfer_settings(job: Description) -> Iterator[Fault]:
    if job.value("should_transfer_files").lower() in _OFF:
        yield Fault(Effect.LOST, "should_transfer_files is off, so the nodes' files stay at the site; remove that")
    limit = job.value("max_transfer_output_mb")
    launcher = job.value("executable") if job.runs_launcher else job.launcher_input
    cap = job.launcher_setting(launcher, "max_total_mb") if launcher else None
    if limit.isdecimal() and int(limit) < (cap or _DEFAULT_TOTAL_MB):
        yield Fault(
            Effect.HELD,
            f"max_transfer_output_mb is {limit}, and the nodes may return {cap or _DEFAULT_TOTAL_MB} MB; "
            "raise it, or lower the profile's max_total_mb",
        )


def _remap(job: Description) -> Iterator[Fault]:
    mend = f'write transfer_output_remaps = "{REMAP}"'
    value = job.value("transfer_output_remaps")
    inside = unquoted(value)
    if value and inside is None:
        yield Fault(Effect.FAILS, f"condor_submit refuses a transfer_output_remaps without double quotes; {mend}")
        return
    pairs = (pair.partition("=") for pair in (inside or "").split(";"))
    target = {source.strip(): destination.strip() for source, _, destination in pairs}.get(NODES_FOLDER)
    output = job.value("output")
    if not target:
        yield Fault(Effect.LOST, f"{NODES_FOLDER} is not remapped, so each job overwrites the last one's; {mend}")
    elif output in ("", os.devnull):
        yield Fault(Effect.LOST, "there is no 'output' file for the nodes' folder to stand beside")
    elif job.path(target) != (wanted := job.path(os.path.splitext(output)[0] + NODES_SUFFIX)):
        yield Fault(
            Effect.LOST, f"{NODES_FOLDER} is remapped to {target}, not to {wanted.name} beside the output; {mend}"
        )
