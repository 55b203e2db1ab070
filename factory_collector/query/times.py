"""Times as operators type them."""

import re
from datetime import UTC, datetime

from glidein_plugin.errors import InputError

_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_UNITS |= {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}
_SPAN = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+?)s?(?![a-z]) ?")


def parse_time(typed: str, now: int, *, end_of_day: bool = False, ahead: bool = False) -> int:
    """Read ``6h``, ``1d12h``, ``today`` or an ISO date. Dates are UTC, as all output is, unless they give a zone.

    A span is an age, or with ``ahead`` a time to come.
    """
    text = typed.strip().lower().removesuffix(" ago")
    spans = _SPAN.findall(text)
    if spans and not _SPAN.sub("", text) and all(unit in _UNITS for _, unit in spans):
        return now + (1 if ahead else -1) * round(sum(float(number) * _UNITS[unit] for number, unit in spans))
    if text in ("today", "yesterday"):
        return now - now % 86400 + 86400 * (end_of_day - (text == "yesterday"))
    iso = re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", text.upper().removesuffix("UTC").strip())
    try:
        moment = datetime.fromisoformat(iso)
    except ValueError:
        raise InputError(
            f"{typed!r} is not a time; write an age such as 30m, 6h or 2d, or a date such as 2026-12-25 or "
            "'2026-12-25 14:30'"
        ) from None
    whole_day = end_of_day and len(iso) <= len("2026-12-25")
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) + 86400 * whole_day
