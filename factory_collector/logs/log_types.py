"""The names by which users know a node's logs."""

import functools
import re

from factory_collector.parse.blocks import XML_BLOCK
from glidein_plugin.common.errors import InputError

STREAMS = ("stdout", "stderr")
# Stands for all the files that a node's scripts wrote, and goes before the name of one that could be mistaken.
EXTRA = "extra"
BLOCK_OF_TYPE = {
    "master": "MasterLog",
    "startd": "StartdLog",
    "starter": "StarterLog",
    "startdhistory": "StartdHistoryLog",
    "xml": XML_BLOCK,
}
COMMON_TYPES = (*STREAMS, *BLOCK_OF_TYPE, EXTRA)

_CHOICES = ", ".join((*COMMON_TYPES, "starter.SLOT", "id_NAME"))
_TYPE_OF_BLOCK = {block: log_type for log_type, block in BLOCK_OF_TYPE.items()}
_FILE_NAME = re.compile(r"[\w+-]*\.[\w.+-]+", re.ASCII)


@functools.lru_cache(maxsize=256)
def type_of_block(block: str) -> str:
    """Return the type of a block that the glidein encoded."""
    if block.startswith("StarterLog."):
        return "starter" + block.removeprefix("StarterLog")
    return _TYPE_OF_BLOCK.get(block) or f"id_{block}"


def type_of_extra_log(name: str) -> str:
    """Return a file's own name, unless that could be taken for another log's, or for a slip in typing one."""
    is_clear = _FILE_NAME.fullmatch(name) and not _standard_type(name) and not name.startswith(f"{EXTRA}.")
    return name if is_clear else f"{EXTRA}.{name}"


def parse_log_type(typed: str) -> str:
    """Return the type that a user means, who may also write ``StartdLog`` or ``starter.1_2``."""
    if standard := _standard_type(typed):
        return standard
    if _FILE_NAME.fullmatch(typed):
        return type_of_extra_log(typed.removeprefix(f"{EXTRA}."))
    extra = f"an extra log's file name, written {EXTRA}.NAME if it has no dot"
    raise InputError(f"unknown log {typed!r}; valid choices: {_CHOICES}, or {extra}")


def _standard_type(typed: str) -> str | None:
    lower = typed.lower()
    if lower in COMMON_TYPES:
        return lower
    if lower.startswith("starter."):
        slot = typed.partition(".")[2]
        return f"starter.{'slot' if slot[:1].isdigit() else ''}{slot}"
    if typed.startswith("id_") or re.match(r"[A-Z]\w*Log\b", typed):
        return type_of_block(typed.removeprefix("id_"))
    return None


def is_extra(log: str) -> bool:
    """Tell whether a type is that of a file that a node's scripts wrote."""
    return "." in log and not log.startswith(("starter.", "id_"))


def without_slot(log: str) -> str:
    """Return ``starter`` for ``starter.slot1``, and any other type as it is."""
    return "starter" if log.startswith("starter.slot") else log


@functools.lru_cache(maxsize=256)
def is_among(found: str, types: tuple[str, ...]) -> bool:
    """Tell whether a log is of one of the types. No types stand for every log, and ``starter`` for all slots."""
    return not types or found in types or (EXTRA if is_extra(found) else without_slot(found)) in types
