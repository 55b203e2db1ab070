"""Checks a factory's XML, by building each entry's submit description the way reconfig does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from glidein_plugin.check.description import Description, mentions_node_logs
from glidein_plugin.check.hooks import find_hook_faults
from glidein_plugin.check.report import Effect, EntryReport, Fault
from glidein_plugin.check.rules import find_faults, notes_on
from glidein_plugin.errors import InputError
from glidein_plugin.files import read_text
from glidein_plugin.names import STARTUP_SCRIPT

_WORK_DIRECTORY = "/var/lib/gwms-factory/work-dir"
_SUBMIT_ATTRS = "config/submit/submit_attrs/submit_attr"
_TOKEN = "$ENV(IDTOKENS_FILE:)"
# The lines of the factory's own that the rules read, in the factory's spelling.
_FACTORY_LINES = {
    "Executable": STARTUP_SCRIPT,
    "Arguments": "$ENV(GLIDEIN_ARGUMENTS)",
    "transfer_Input_files": _TOKEN,
    "encrypt_Input_files": _TOKEN,
    "Transfer_Executable": "True",
    "transfer_Output_files": "",
    "Output": "/entry/job.$(Cluster).$(Process).out",
    "Universe": "grid",
    "copy_to_spool": "True",
    "stream_output": "False",
    "Notification": "Never",
    "+Owner": "undefined",
}
_OTHER_FACTORY_NAMES = re.compile(
    r"environment|Grid_Resource|Log|Error|periodic_remove|\+fename|\+SciTokensFile|\+Glidein(Factory|Name|EntryName"
    r"|EntrySubmitFile|Client|FrontendName|CredentialIdentifier|SecurityClass|WebBase|LogNr|WorkDir|SlotsLayout"
    r"|MaxWalltime|OverloadEnabled)"
)


@dataclass(frozen=True)
class _Entry:
    name: str
    grid_type: str
    element: ElementTree.Element


def check_factory_xml(path: Path, text: str) -> list[EntryReport]:
    """Check every entry of a file, and of the ``config.d`` beside it, whose entries replace those of one name."""
    roots = _with_config_d(path, text)
    entries = {entry.name: entry for root in roots for entry in _entries(root)}
    if not entries and roots[0].tag != "glidein":
        raise InputError(f"{path}: holds no <entry>; give the factory's XML, or a file from its config.d")
    submits = [submit for root in roots for submit in root.findall("submit")]
    directory = next((submit.attrib["base_dir"] for submit in reversed(submits) if "base_dir" in submit.attrib), None)
    global_attrs = [attr for root in roots if root.tag == "glidein" for attr in root.findall("attrs/attr")]
    reports = [_check_entry(entry, Path(directory or _WORK_DIRECTORY), global_attrs) for entry in entries.values()]
    if mentions_node_logs(attr.get("value", "") for submit in submits for attr in submit.iter("submit_attr")):
        fault = Fault(Effect.LOST, "global submit_attrs never reach a job; move the lines into each entry")
        reports.append(EntryReport("(global)", True, (fault,)))
    return reports


def submit_attrs_by_entry(path: Path, text: str) -> dict[str, tuple[str, list[tuple[str, str]]]]:
    """Return each entry's grid type and lines. An entry set goes by its alias, as its log directory does."""
    return {
        entry.name.partition("/")[0]: (entry.grid_type, _submit_attrs(entry))
        for root in _with_config_d(path, text)
        for entry in _entries(root)
    }


def _submit_attrs(entry: _Entry) -> list[tuple[str, str]]:
    return [(attr.get("name", ""), attr.get("value", "All")) for attr in entry.element.findall(_SUBMIT_ATTRS)]


def _with_config_d(path: Path, text: str) -> list[ElementTree.Element]:
    parts = sorted((path.parent / "config.d").glob("*.xml"))
    return [_parse(path, text), *(_parse(part, read_text(part)) for part in parts)]


def _parse(path: Path, text: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        hint = "; inside a value, write a double quote as &quot;" if "invalid token" in str(error) else ""
        raise InputError(f"{path}: not well-formed XML, which reconfig refuses too: {error}{hint}") from error


def _entries(root: ElementTree.Element) -> Iterator[_Entry]:
    in_sets = set()
    for entry_set in root.iter("entry_set"):
        for member in entry_set.iter("entry"):
            in_sets.add(member)
            grid_type = member.get("gridtype") or entry_set.get("gridtype", "condor")
            yield _Entry(f"{entry_set.get('alias')}/{member.get('name')}", grid_type, entry_set)
    for entry in root.iter("entry"):
        if entry not in in_sets:
            yield _Entry(entry.get("name", "(unnamed)"), entry.get("gridtype", "condor"), entry)


def _check_entry(entry: _Entry, directory: Path, global_attrs: list[ElementTree.Element]) -> EntryReport:
    attrs = entry.element.findall(_SUBMIT_ATTRS)
    misplaced = [attr for attr in entry.element.iter("submit_attr") if attr not in attrs]
    if mentions_node_logs(attr.get("value", "") for attr in misplaced):
        message = "its <submit_attr> lines are ignored; move them into <config><submit><submit_attrs>"
        return EntryReport(entry.name, True, (Fault(Effect.LOST, message),))

    own = _FACTORY_LINES | {"Grid_Resource": f"{entry.grid_type} host"}
    if entry.grid_type == "condor":
        own |= {"+TransferOutput": '""', "x509userproxy": "$ENV(X509_USER_PROXY:)"}
    added = _submit_attrs(entry)
    lines = [f"{name} = {value}" for name, value in (*own.items(), *added) if name and value != "##PRINT_KEY_ONLY##"]
    try:
        job = Description("\n".join(lines) + "\n", directory)
    except ValueError:
        uses = mentions_node_logs(value for _, value in added)
        fault = Fault(Effect.FAILS, "condor_submit cannot parse its submit_attr lines; a name must be one word")
        return EntryReport(entry.name, uses, (fault,) if uses else ())
    if not job.uses_launcher:
        return EntryReport(entry.name, uses_launcher=False)

    parameters = {attr.get("name", ""): attr.attrib for attr in (*global_attrs, *entry.element.findall("attrs/attr"))}
    faults = [*_refusals(own, added), *find_faults(job), *find_hook_faults(job, parameters)]
    takes_attrs = entry.grid_type.startswith("batch ") or entry.grid_type in ("condor", "gce", "ec2", "arc")
    if not takes_attrs and any(attr.get("all_grid_types") != "True" for attr in attrs):
        faults.append(Fault(Effect.LOST, f'gridtype {entry.grid_type} ignores a line without all_grid_types="True"'))
    return EntryReport(entry.name, True, tuple(faults), notes_on(job))


def _refusals(own: dict[str, str], added: list[tuple[str, str]]) -> Iterator[Fault]:
    """Reconfig refuses a name that is there already with another value. It compares names by letter case."""
    seen: dict[str, str] = {}
    for name, value in added:
        if not name:
            yield Fault(Effect.REFUSED, "a submit_attr has no name")
        elif own.get(name, value) != value or _OTHER_FACTORY_NAMES.fullmatch(name):
            other = f"MY.{name[1:]}" if name.startswith("+") else name.lower() if name != name.lower() else name.title()
            yield Fault(Effect.REFUSED, f"the factory writes {name} itself; to override it, spell it {other}")
        elif seen.setdefault(name, value) != value:
            yield Fault(Effect.REFUSED, f"{name} is given twice; merge the two into one submit_attr")
