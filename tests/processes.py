"""Signalling whole trees of the processes that a test started."""

import os
import signal


def signal_all(pids, number):
    for pid in pids:
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            continue


def freeze(root):
    """Stop a process and its descendants, and return them. Parents go first, so that none can react or fork."""
    signal_all([root], signal.SIGSTOP)
    try:
        with open(f"/proc/{root}/task/{root}/children") as children:
            return [root, *(pid for child in children.read().split() for pid in freeze(int(child)))]
    except OSError:
        return []


def kill_tree(root):
    """Children go first: the kernel would wake a stopped process group that loses its parent."""
    signal_all(reversed(freeze(root)), signal.SIGKILL)


def kill_everything(process):
    kill_tree(process.pid)
    process.wait()
