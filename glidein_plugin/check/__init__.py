"""Finds what in a factory entry would hold the job, be refused by reconfig, or lose the nodes' files."""

from pathlib import Path

from glidein_plugin.check.factory_xml import check_factory_xml
from glidein_plugin.check.report import EntryReport
from glidein_plugin.check.submit_file import check_submit_file
from glidein_plugin.errors import InputError
from glidein_plugin.files import read_text


def check_file(path: Path) -> list[EntryReport]:
    """Check a factory XML file or a ``job.condor``. Raises InputError if it is neither."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    return check_factory_xml(path, text) if text.lstrip().startswith("<") else [check_submit_file(path, text)]
