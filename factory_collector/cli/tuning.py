"""A setting of the interpreter for the commands that go through every glidein."""

import gc


def collect_garbage_rarely() -> None:
    """Such work makes many small objects and hardly any cycles, so looking for those every 700 objects is a waste."""
    gc.set_threshold(100_000)
    # What has been imported stays to the end, and need not be looked through again.
    gc.freeze()
