"""Timing whole processes."""

import contextlib
import os
import resource
import statistics
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

LOGS = Path(sys.executable).with_name("glidein-logs")


@dataclass(frozen=True)
class Measured:
    """``megabytes`` is the peak of the proportional set sizes of the process and its workers."""

    seconds: float
    megabytes: float
    output: bytes
    cpu_seconds: float
    disk_megabytes: float

    @property
    def costs(self) -> str:
        return f"{self.cpu_seconds:.1f} s of CPU, {self.megabytes:.0f} MB, {self.disk_megabytes:.0f} MB read from disk"


def _memory(pid: int) -> float:
    with contextlib.suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        children = (
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        )
        return own + sum(_memory(int(child)) for child in children)
    return 0


def measure(*command: object, env: dict[str, str] | None = None, codes: tuple[int, ...] = (0,)) -> Measured:
    peak, done = [0.0], threading.Event()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    started = time.perf_counter()
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=env)

    def watch() -> None:
        while not done.wait(0.4):
            peak.append(_memory(process.pid))

    threading.Thread(target=watch, daemon=True).start()
    output, errors = process.communicate()
    seconds = time.perf_counter() - started
    done.set()
    if process.returncode not in codes:
        sys.exit(f"{command} ended with code {process.returncode}: {errors.decode()}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Measured(seconds, max(peak), output, cpu_seconds, (after.ru_inblock - before.ru_inblock) * 512 / 1e6)


def median_seconds(
    commands: dict[str, list[object]], rounds: int, env: dict[str, str] | None = None
) -> dict[str, float]:
    """The commands take turns, so that they meet the same load."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            times[name].append(measure(*command, env=env, codes=(0, 1)).seconds)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def run_from_bytecode(work: Path) -> None:
    """As in an installation."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(work / "bytecode")
