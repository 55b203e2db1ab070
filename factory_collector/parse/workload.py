"""What a glidein's stdout says of its software, its node, and how busy its cores were."""

import re

from msgspec import Struct

from factory_collector.parse.text import decode, seek

# The header is the first thing that a glidein prints, but a wrapper may have had its say before.
_HEADER_BYTES = 20000
_CHECKSUM = re.compile(rb"\nscript_checksum += '([0-9a-f]{32})")
_RELEASE = re.compile(rb"\nSystem: [^\n]*\nRelease: ([^\n]{1,100})")
_KERNEL = re.compile(rb"\nSystem: (\S{1,20}) \S+ (\S{1,80})")
_CORES = re.compile(rb" Setting GLIDEIN_CPUS=(\d{1,5})\b")
_FACTOR = re.compile(rb"\nNormalization \[parallelism\] factor (\d{1,5})\n")
_TOTAL = re.compile(rb"\n(\(Real\) )?Total jobs \d{1,9} utilization (\d{1,12})")


class Workload(Struct, frozen=True):
    """``job_seconds`` is the run time of all user jobs that ended, by the glidein's own statistics."""

    script_checksum: str | None = None
    release: str | None = None
    kernel: str | None = None
    cores: int | None = None
    job_seconds: int | None = None


def parse_workload(data: bytes, start: int, statistics: bytes) -> Workload:
    """Read a stdout in which the glidein begins at ``start``, and its block of ``statistics``."""
    end = start + _HEADER_BYTES
    checksum = seek(_CHECKSUM, data, b"\nscript_checksum ", start, end)
    release, kernel = seek(_RELEASE, data, b"\nSystem: ", start, end), seek(_KERNEL, data, b"\nSystem: ", start, end)
    counted = _FACTOR.search(statistics) or seek(_CORES, data, b" Setting GLIDEIN_CPUS=")
    cores = (int(counted[1]) or None) if counted else None
    total = _TOTAL.search(statistics)
    return Workload(
        script_checksum=decode(checksum[1]) if checksum else None,
        release=decode(release[1]) if release else None,
        kernel=decode(b" ".join(kernel.groups())) if kernel else None,
        cores=cores,
        # Older glideins print only the total that is divided by the cores.
        job_seconds=int(total[2]) * (1 if total[1] else cores or 1) if total else None,
    )
