"""Measures the web pages with 1,000,000 node runs in the index.

    .venv/bin/python ci/bench/web.py

Each page is asked for 40 times, about another glidein, node or host each time. The server caches no page.
"""

import json
import random
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from harness import LOGS, measure, run_from_bytecode
from inflation import SHAPES, YESTERDAY_0001, inflated_index
from synthetic import START, Node, grow_tree, write_job

ROUNDS, CLIENTS = 40, 20
LARGE = "/glideins/Large/9000.0"
Get = Callable[[str], bytes]


@contextmanager
def serving(db: Path) -> Iterator[Get]:
    with subprocess.Popen([LOGS, "serve", "--port", "0", "--db", db], stdout=subprocess.PIPE, text=True) as server:
        address = re.search(r"//(\S+)/", server.stdout.readline())[1]

        def get(path: str) -> bytes:
            with closing(HTTPConnection(address, timeout=200)) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                if response.status != 200:
                    raise OSError(f"{path}: status {response.status}")
                return response.read()

        try:
            yield get
        finally:
            server.terminate()


def add_large_glidein(tree: Path) -> None:
    """1,000 nodes, the first with 50 MB of output."""
    entry = tree / "user_fe" / "glidein_bench" / "entry_Large"
    entry.mkdir()
    kinds = [*(Node(seed) for seed in range(49)), Node(99, fails=True)]
    write_job(entry, 9000, {f"nid{number:05}": kinds[number % 50] for number in range(1000)}, START)
    with open(entry / "job.9000.0.nodes" / "_condor_stdout.nid00000", "a") as log:
        log.writelines(
            f"line {number:08} of a payload that says far too much {'.' * 48}\n" for number in range(500_000)
        )


def pages(get: Get) -> dict[str, Callable[[], str]]:
    rng = random.Random(1)
    runs = [
        (f"/glideins/{glidein['entry']}/{job}.0", glidein["entry"], node)
        for job in range(1, 41)
        for glidein in [json.loads(get(f"/api/glideins/HPC{job % 10}/{job}.0"))]
        for node in glidein["nodes"]
    ]
    failed = [run for run in runs if run[2]["outcome"] == "failed"]
    healthy = [run for run in runs if run[2]["outcome"] == "ok"]

    def about(choices: list, form: str) -> Callable[[], str]:
        return lambda: form.format(*rng.choice(choices))

    fixed = ("/", "/?since=24h", "/?since=all", "/glideins?outcome=failed", "/hosts", "/hosts?state=good", "/metrics")
    fixed += (f"/?since={YESTERDAY_0001}",)
    return {path: (lambda path=path: path) for path in fixed} | {
        "/glideins, any of 100 pages": lambda: f"/glideins?page={rng.randint(1, 100)}",
        "/glideins of an entry": about(runs, "/glideins?entry={1}&trouble=1"),
        "/glideins of a host": about(runs, "/glideins?host={2[node]}"),
        "a host": about(runs, "/host?site={1}&name={2[node]}"),
        "a glidein of 100 nodes": about(runs, "{0}"),
        "a failed node": about(failed, "{0}/log?node={2[node]}"),
        "a StartdLog, with find": about(healthy, "{0}/log?node={2[node]}&log=startd&find=claim"),
        "a comparison": about(failed, "{0}/compare?node={2[node]}"),
        "a glidein of 1,000 nodes": lambda: LARGE,
        "a node of that glidein": lambda: f"{LARGE}/log?node=nid{rng.randrange(1, 1000):05}",
        "50 MB of log, its start": lambda: f"{LARGE}/log?node=nid00000",
        "50 MB of log, any line": lambda: f"{LARGE}/log?node=nid00000&line={rng.randrange(1, 500_000)}",
    }


def milliseconds(get: Get, path: str) -> float:
    started = time.perf_counter()
    get(path)
    return 1000 * (time.perf_counter() - started)


def one_client(get: Get) -> None:
    for name, path in (pages(get) | {"baseline: the style sheet": lambda: "/static/style.css"}).items():
        times = [milliseconds(get, path()) for _ in range(ROUNDS)]
        p95 = sorted(times)[ROUNDS * 95 // 100 - 1]
        print(f"  {name:32} median {statistics.median(times):4.0f} ms, p95 {p95:4.0f} ms")


def many_clients(get: Get, db: Path, new_tree: Path) -> None:
    paths, times, errors = list(pages(get).values()), [], []
    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        indexing = pool.submit(measure, LOGS, "index", new_tree, "--db", db)

        def browse(seed: int) -> None:
            rng = random.Random(seed)
            while not indexing.done():
                try:
                    times.append(milliseconds(get, rng.choice(paths)()))
                except OSError as error:
                    errors.append(error)

        list(pool.map(browse, range(CLIENTS)))
    print(
        f"  {CLIENTS} clients during an index run of {indexing.result().seconds:.0f} s: {len(times)} pages, "
        f"median {statistics.median(times):.0f} ms, {len(errors)} errors {errors[:1] or ''}"
    )


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="glidein-bench.") as directory:
        work = Path(directory)
        run_from_bytecode(work)
        grow_tree(work / "tree", 10000)
        grow_tree(work / "new", 5000)
        for entry in list((work / "new").glob("*/*/entry_*")):
            shutil.move(entry, f"{entry}_new")
        measure(LOGS, "index", work / "tree", "--db", work / "index")
        indexes = {shape: inflated_index(work / "index", shape) for shape in SHAPES}
        add_large_glidein(work / "tree")
        for shape, db in indexes.items():
            print(shape, flush=True)
            measure(LOGS, "index", "--db", db)
            with serving(db) as get:
                one_client(get)
                many_clients(get, db, work / "new")


if __name__ == "__main__":
    main()
