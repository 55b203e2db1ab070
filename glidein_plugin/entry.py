"""The lines that make a factory entry send the launcher and bring the nodes' files back."""

import re
from pathlib import Path
from xml.sax.saxutils import escape

import yaml

from glidein_plugin import names
from glidein_plugin.errors import InputError
from glidein_plugin.files import replace_file

FORMATS = ("xml", "yaml", "submit")
REMAP = f"{names.NODES_FOLDER}=$Fpn(Output){names.NODES_SUFFIX}"

_STARTER_TEXT = f"""\
This folder travels with the job, so that it can come back even if the job ends before the launcher starts.
The launcher adds each node's {names.JOB_STDOUT}.NODE and {names.JOB_STDERR}.NODE. Read them with glidein-logs.
"""


def submit_commands(launcher: Path) -> dict[str, str]:
    """Return the submit commands for a launcher at an absolute path.

    The spelling matters. The factory refuses a name that it writes itself, compares names by letter case, and
    writes these after its own, so that they win.
    """
    _check_path(launcher)
    inputs = ["$(transfer_input_files)", names.STARTUP_SCRIPT, str(launcher.parent / names.NODES_FOLDER)]
    return {
        "executable": str(launcher),
        "transfer_input_files": ",".join(inputs),
        "transfer_output_files": names.NODES_FOLDER,
        "MY.TransferOutput": f'"{names.NODES_FOLDER}"',
        "transfer_output_remaps": f'"{REMAP}"',
    }


def _check_path(launcher: Path) -> None:
    if launcher.name in (names.STARTUP_SCRIPT, names.NODES_FOLDER):
        raise InputError(f"{launcher}: the launcher needs another name, because {launcher.name} travels beside it")
    if odd := re.search(r"[,$\\\x00-\x1f\x7f\ud800-\udfff]", str(launcher.parent)):
        raise InputError(f"{launcher}: a submit file cannot name a path that contains {odd.group()!r}")
    if odd := re.search(r"[^\w.+-]", launcher.name):
        raise InputError(
            f"{launcher}: blahp does not quote the executable's name, so it cannot contain {odd.group()!r}"
        )


def format_commands(commands: dict[str, str], form: str) -> str:
    """Return the commands as ``<submit_attr>`` XML, OSG_autoconf YAML, or lines of a submit file."""
    if form == "submit":
        return "".join(f"{name} = {value}\n" for name, value in commands.items())
    # OSG_autoconf copies its values into XML as they are, so they are escaped for YAML too.
    escaped = {name: escape(value, {'"': "&quot;"}) for name, value in commands.items()}
    if form == "yaml":
        return yaml.safe_dump({"submit_attrs": escaped}, sort_keys=False, width=10000, allow_unicode=True)
    return "".join(f'<submit_attr name="{name}" value="{value}"/>\n' for name, value in escaped.items())


def make_starter_folder(launcher: Path) -> Path:
    """Make the folder that is sent with each job. HTCondor holds a job whose output folder does not exist."""
    folder = launcher.parent / names.NODES_FOLDER
    starter = folder / names.STARTER_FILE
    if not starter.is_file():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(0o755)
        except OSError as error:
            raise InputError(f"cannot make the starter folder {folder}: {error.strerror}") from error
        replace_file(starter, _STARTER_TEXT, 0o644)
    return folder
