"""The verdicts in an export, and how an export is opened again.

They are stored, because reading the logs again could not give the same: that also takes the event log, the operator's
rules and the entry's other glideins, and none of those leaves the factory.
"""

import json
import zipfile
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import msgspec

from factory_collector.discover.archive import DAMAGE
from factory_collector.discover.tree import JobFiles, existing_files
from factory_collector.discover.unpacking import unpack_bundle
from factory_collector.model.glidein import Glidein
from factory_collector.model.json_keys import (
    GLIDEIN,
    STORED_HISTORY,
    STORED_RUN,
    Keys,
    from_stored,
    glidein_document,
    to_stored,
)
from glidein_plugin.common.errors import InputError

VERDICTS_SUFFIX = ".verdicts.json"
DECODED_SUFFIX = ".decoded"
_FORMAT = 1
_MOST_BYTES = 200 << 20
_BAD_VALUES = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, msgspec.MsgspecError)


class Exported(NamedTuple):
    """A glidein as it was exported. ``had_logs`` says that it had some once, even if they were gone by then."""

    files: JobFiles
    glidein: Glidein
    had_logs: bool


def dump_verdicts(exported: Exported) -> bytes:
    """Return the content of an export's file of verdicts."""
    files, glidein, had_logs = exported
    stored = to_stored(glidein, GLIDEIN) | {
        "history": glidein.history and to_stored(glidein.history, STORED_HISTORY),
        "nodes": [to_stored(run, STORED_RUN) for run in glidein.nodes],
    }
    about = {"format": _FORMAT, "parts": files[2:], "had_logs": had_logs, "site_name": glidein.site_name}
    return json.dumps(about | {"glidein": stored}).encode()


def verdicts_in(path: Path) -> str | None:
    """Return the name of the file of verdicts, if this is an export."""
    if path.suffix.lower() == ".zip" and path.is_file():
        with suppress(OSError, *DAMAGE), zipfile.ZipFile(path) as archive:
            names = (PurePosixPath(name) for name in archive.namelist() if f"{DECODED_SUFFIX}/" not in name)
            found = [str(name) for name in names if name.match(f"job.*{VERDICTS_SUFFIX}")]
            return found[0] if len(found) == 1 else None
    return None


def open_export(path: Path) -> Exported | None:
    """Return the glidein of an export, with its logs unpacked. Any other file gives None."""
    if not (name := verdicts_in(path)):
        return None
    directory = unpack_bundle(path, leaving_out=f"{DECODED_SUFFIX}/")
    verdicts = directory.joinpath(*(part for part in PurePosixPath(name).parts if part.strip("./")))
    try:
        if verdicts.stat().st_size > _MOST_BYTES:
            raise ValueError(f"they take over {_MOST_BYTES >> 20} MB")
        stored = json.loads(verdicts.read_bytes())
        if stored["format"] > _FORMAT:
            raise InputError(f"{path} was exported by a later release; upgrade glidein-nodelogs")
        glidein = _load_glidein(stored["glidein"], stored["site_name"])
        # Only plain names, so that nothing outside the export is read.
        parts = (part if part and "/" not in part and part.strip(".") else "absent" for part in stored["parts"])
        return Exported(existing_files(verdicts.parent, glidein.job, *parts), glidein, bool(stored["had_logs"]))
    except (OSError, *_BAD_VALUES) as error:
        what = str(error).partition("\n")[0]
        raise InputError(f"{path}: its verdicts are damaged ({what}); unpack it, and name one of the logs") from error


def _load_glidein(stored: dict[str, Any], site_name: str) -> Glidein:
    """The file has been in other hands, so each value's type is checked."""

    def arguments(values: dict[str, Any], keys: Keys) -> dict[str, Any]:
        return from_stored({key: value for key, value in values.items() if key in keys}, keys)

    fields = arguments(stored, GLIDEIN) | {
        "history": stored["history"] and arguments(stored["history"], STORED_HISTORY),
        "nodes": [arguments(run, STORED_RUN) for run in stored["nodes"]],
        "indexed_site": site_name,
    }
    glidein = msgspec.json.decode(msgspec.json.encode(fields), type=Glidein)
    glidein_document(glidein, logs_removed=False)  # It fails on a time that no calendar has.
    return glidein
