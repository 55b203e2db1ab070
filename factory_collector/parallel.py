"""Spreads work over processes, with results in order and only a few of them in memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import TypeVar

from glidein_plugin.common.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# A factory's CPUs are there for the factory.
_MOST_BY_DEFAULT = 4


def default_workers() -> int:
    return min(_MOST_BY_DEFAULT, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1)


def in_bundles(items: Iterable[Item], weigh: Callable[[Item], int], weight: int) -> Iterator[list[Item]]:
    """Group small items, so that handing them to a worker costs little beside the work."""
    bundle, total = [], 0
    for item in items:
        bundle.append(item)
        total += weigh(item)
        if total >= weight:
            yield bundle
            bundle, total = [], 0
    if bundle:
        yield bundle


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Generator[Result, None, None]:
    """Like ``map``, in that many forked processes."""
    # Once glibc has freed one large block, it stops returning every log's buffer to the kernel and asking for it again.
    # That saves 5% of the time of "index".
    bytes(16 << 20)
    if workers < 2:
        yield from map(function, items)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), initializer=follow_parent)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise InputError("a worker process was killed, perhaps for lack of memory; try --workers 1") from error
    finally:
        pool.shutdown(cancel_futures=True)


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed outright."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
