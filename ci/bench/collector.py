"""Measures the collector beside its baselines, on a tree that it grows in a temporary directory.

    .venv/bin/python ci/bench/collector.py

It needs 4 GB. With GLIDEINWMS naming a checkout of GlideinWMS, the queries are
measured against its real cat_StartdLog.py, and otherwise against a stand-in that starts faster.
"""

import os
import sys
import tempfile
from pathlib import Path

from baselines import decoded_blocks, pairs
from harness import LOGS, measure, median_seconds, run_from_bytecode
from inflation import NODE_RUNS, SHAPES, YESTERDAY_0001, inflated_index
from synthetic import NEEDLE, grow_tree

NODE_LOGS = 10000
BASELINES = [sys.executable, Path(__file__).with_name("baselines.py")]


def describe(tree: Path) -> None:
    sample = [b"".join(path.read_bytes() for path in pair) for pair in pairs(tree)[::50]]
    stored = sum(map(len, sample))
    decoded = sum(len(log) for data in sample for log in decoded_blocks(data))
    print(
        f"a node log has {stored / len(sample) / 1000:.0f} kB, {(stored + decoded) / len(sample) / 1000:.0f} kB decoded"
    )


def index(work: Path) -> None:
    tar = measure(*BASELINES, "tar", work / "tree", tempfile.mkdtemp(dir=work))
    first = measure(LOGS, "index", work / "tree", "--db", work / "index")
    assert f"({NODE_LOGS:,} nodes)".encode() in first.output, first.output
    again = median_seconds({"": [LOGS, "index", work / "tree", "--db", work / "index"]}, 5)[""]
    tar_rate = NODE_LOGS / tar.seconds
    print(f"tar.gz per pair    {tar.seconds:7.2f} s  {tar_rate:.0f} node logs/s")
    print(
        f"first index        {first.seconds:7.2f} s  {NODE_LOGS / first.seconds:.0f} node logs/s, "
        f"{NODE_LOGS / first.seconds / tar_rate:.1f} times the baseline, {first.megabytes:.0f} MB"
    )
    print(f"nothing new        {again:7.2f} s  {100 * again / first.seconds:.1f}% of the first")


def grep(work: Path) -> None:
    commands = {
        "loop": [*BASELINES, "grep", work / "tree", NEEDLE],
        "ours": [LOGS, "grep", NEEDLE, "--db", work / "index"],
    }
    runs = [measure(*command) for command in commands.values()]
    assert [run.output.count(b"\n") for run in runs] == [1, 1]
    loop, ours = median_seconds(commands, 3).values()
    print(f"plain grep loop    {loop:7.2f} s")
    print(f"grep               {ours:7.2f} s  {loop / ours:.1f} times faster, {runs[1].megabytes:.0f} MB")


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
        grow_tree(work / "warm-up", 120)
        measure(LOGS, "index", work / "warm-up", "--db", work / "warm-up.sqlite")
        grow_tree(work / "tree", NODE_LOGS)
        os.sync()
        describe(work / "tree")
        index(work)
        grep(work)
        for shape in SHAPES:
            queries(work, shape)


if __name__ == "__main__":
    main()
