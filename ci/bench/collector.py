"""Measures the queries on an index of 1,000,000 node runs, which it makes in a temporary directory.

    .venv/bin/python ci/bench/collector.py

It needs 4 GB. With GLIDEINWMS naming a checkout of GlideinWMS, the queries are
measured against its real cat_StartdLog.py, and otherwise against a stand-in that starts faster.
"""

import os
import sys
import tempfile
from pathlib import Path

from harness import LOGS, measure, median_seconds, run_from_bytecode
from inflation import NODE_RUNS, SHAPES, YESTERDAY_0001, inflated_index
from synthetic import grow_tree

NODE_LOGS = 10000
BASELINES = [sys.executable, Path(__file__).with_name("baselines.py")]


def index(work: Path) -> None:
    command = [LOGS, "index", work / "tree", "--db", work / "index"]
    first = measure(*command)
    assert f"({NODE_LOGS:,} nodes)".encode() in first.output, first.output
    print(f"a second index, with nothing new: {median_seconds({'': command}, 5)['']:.2f} s")


def queries(work: Path, shape: str) -> None:
    db = inflated_index(work / "index", shape)
    stderr = max((work / "tree").rglob("job.2.0.nodes/_condor_stderr.*"), key=lambda path: path.stat().st_size)
    node = stderr.suffix[1:]
    env = os.environ | {"GLIDEIN_LOGS_DB": str(db)}
    commands: dict[str, list[object]] = {"stand-in for cat_StartdLog.py": [*BASELINES, "cat", stderr]}
    if checkout := os.environ.get("GLIDEINWMS"):
        (work / "glideinwms").unlink(missing_ok=True)
        (work / "glideinwms").symlink_to(Path(checkout).resolve())
        env["PYTHONPATH"] = str(work)
        commands = {"cat_StartdLog.py": [sys.executable, work / "glideinwms/factory/tools/cat_StartdLog.py", stderr]}
    for words in (
        "show 2.0",
        f"cat 2.0 {node} startd",
        "ls",
        "ls --outcome failed",
        "ls --finding slow",
        f"ls --host {node}",
        "ls --by entry",
        "ls --by cause",
        f"ls --by entry --since {YESTERDAY_0001}",
        f"ls --by cause --since {YESTERDAY_0001}",
        "ls --by cause --outcome failed",
        "hosts",
        f"hosts show {node} --site HPC2",
        "hosts exclude --site HPC2",
        "hosts --json",
    ):
        commands[words] = [LOGS, *words.split()]
    for command in list(commands.values())[:4]:
        assert measure(*command, env=env).output
    times = median_seconds(commands, 15, env)
    print(f"with {NODE_RUNS:,} node runs ({shape}) in an index of {db.stat().st_size / 1e6:.0f} MB:")
    print(f"  {measure(LOGS, 'hosts', env=env).output.decode().splitlines()[0]}")
    for name, seconds in times.items():
        print(f"  {name:40} {seconds:.3f} s  {seconds / next(iter(times.values())):.2f} times the baseline")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="glidein-bench.") as directory:
        work = Path(directory)
        run_from_bytecode(work)
        grow_tree(work / "tree", NODE_LOGS)
        os.sync()
        index(work)
        for shape in SHAPES:
            queries(work, shape)


if __name__ == "__main__":
    main()
