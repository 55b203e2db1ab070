"""Measures the collector on 10,000 node logs and on ten times as many, which take 9 GB.

    .venv/bin/python ci/bench/scaling.py

The logs are dropped from the page cache before each run. Otherwise only the smaller tree might fit there.
"""

import os
import tempfile
from pathlib import Path

from harness import LOGS, measure, run_from_bytecode
from synthetic import NEEDLE, grow_tree


def drop_from_cache(tree: Path) -> None:
    os.sync()
    for parent, _, names in os.walk(tree):
        for name in names:
            descriptor = os.open(os.path.join(parent, name), os.O_RDONLY)
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
            os.close(descriptor)


def main() -> None:
    smaller: dict[str, float] = {}
    for size in (10_000, 100_000):
        with tempfile.TemporaryDirectory(prefix="glidein-bench.") as directory:
            work = Path(directory)
            run_from_bytecode(work)
            grow_tree(tree := work / "tree", size)
            for name, words in (("index", ["index", tree]), ("nothing new", ["index"]), ("grep", ["grep", NEEDLE])):
                drop_from_cache(tree)
                run = measure(LOGS, *words, "--db", work / "index")
                times = run.seconds / smaller.setdefault(name, run.seconds)
                print(f"{size:7,} {name:12} {run.seconds:7.2f} s  {times:4.1f} times  {run.costs}", flush=True)


if __name__ == "__main__":
    main()
