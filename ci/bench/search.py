"""Measures grep with the search index and without it, on trees of several sizes.

    GLIDEIN_SAMPLES=FOLDER .venv/bin/python ci/bench/search.py [--keep DIRECTORY] [NODE_LOGS]...

100,000 node logs need 8 GB. With --keep, the trees and their indexes stay, and a later run goes on from what is there.
See synthetic.py for the samples.
"""

import argparse
import functools
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from harness import LOGS, Measured, measure, run_from_bytecode
from synthetic import NEEDLE, grow_tree

from factory_collector.parallel import default_workers, map_in_order

# A tree is made of such branches, so that several processes can grow it.
BRANCH_NODES = 5000
SHARE_IN_LARGE_GLIDEINS = 0.1
ROUNDS = 5
QUERIES = {
    "a word": [NEEDLE],
    "a word, -i": ["-i", NEEDLE.upper()],
    "an expression": [r"a (quux|corge)inator [a-z]+$"],
    "a host": ["-l", "nid01100"],
    "ten hosts": ["-l", "nid0110"],
    "a hundred hosts": ["-l", "nid011"],
    "a word, in one entry": [NEEDLE, "--entry", "HPC1"],
    "a job id": ["-F", "10176593.0"],
    "an error text": ["Transport endpoint is not connected"],
}


def grow_branch(tree: Path, number: int) -> None:
    if not (grown := tree / f"{number}.grown").exists():
        shutil.rmtree(branch := tree / f"branch{number}", ignore_errors=True)
        grow_tree(branch, BRANCH_NODES, SHARE_IN_LARGE_GLIDEINS, first_cluster=1 + number * BRANCH_NODES)
        grown.touch()


def median_run(*command: object) -> Measured:
    runs = [measure(*command, codes=(0, 1)) for _ in range(ROUNDS)]
    return next(run for run in runs if run.seconds == statistics.median_low(each.seconds for each in runs))


def build(tree: Path, db: Path) -> None:
    diagnoses = measure(LOGS, "index", tree, "--db", db, "--no-search-index")
    print(f"  index --no-search-index  {diagnoses.seconds:6.1f} s, {diagnoses.costs}", flush=True)
    rest = measure(LOGS, "index", tree, "--db", db)
    print(f"  then the search index    {rest.seconds:6.1f} s, {rest.costs}")
    size = Path(f"{db}.search").stat().st_size
    logs = sum(path.stat().st_size for path in tree.rglob("*") if path.is_file() and path.suffix != ".log")
    print(f"  it takes {size / 1e6:.0f} MB, {100 * size / logs:.1f}% of the logs' {logs / 1e6:,.0f} MB", flush=True)


def search(tree: Path, db: Path) -> None:
    indexed = {name: median_run(LOGS, "grep", *words, "--db", db) for name, words in QUERIES.items()}
    # The same index under another name has no search index.
    (bare := db.with_name("bare.sqlite")).unlink(missing_ok=True)
    os.link(db, bare)
    scan = measure(LOGS, "grep", *QUERIES["a word"], "--db", bare)
    bare.unlink()
    assert scan.output == indexed["a word"].output
    print(f"  the scan for a word      {scan.seconds:6.2f} s, {scan.cpu_seconds:.2f} s of CPU")
    print(f"  find, for changed files  {median_run('find', tree, '-cnewer', db).seconds:6.2f} s")
    for name, run in indexed.items():
        lines = run.output.count(b"\n")
        print(
            f"  {name:24} {run.seconds:6.2f} s, {run.cpu_seconds:.2f} s of CPU, {lines:,} lines: "
            f"{scan.seconds / run.seconds:.0f} times as fast, {scan.cpu_seconds / run.cpu_seconds:.0f} times by CPU"
        )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--keep", type=Path)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="glidein-bench.") as directory:
        run_from_bytecode(Path(directory))
        for size in given.sizes:
            work = (given.keep or Path(directory)) / str(size)
            (tree := work / "tree").mkdir(parents=True, exist_ok=True)
            branches = range(max(1, size // BRANCH_NODES))
            list(map_in_order(functools.partial(grow_branch, tree), branches, default_workers()))
            print(f"{len(branches) * BRANCH_NODES:,} node logs:", flush=True)
            build(tree, work / "index.sqlite")
            search(tree, work / "index.sqlite")


if __name__ == "__main__":
    main()
