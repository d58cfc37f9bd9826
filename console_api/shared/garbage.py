"""Sets when Python's garbage collector runs."""

import gc
from datetime import timedelta

COLLECT_EVERY = timedelta(seconds=15)


def collect_rarely() -> None:
    """With many calls in flight, the collector would keep walking them and everything imported."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


async def collect_garbage() -> None:
    """Under a light load the threshold takes minutes to reach, and failed calls' frames may hold whole archives."""
    if gc.isenabled():
        gc.collect()
