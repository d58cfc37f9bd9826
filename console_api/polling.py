"""Waiting for something that sends no event."""

import asyncio
import time
from collections.abc import Awaitable, Callable


async def until(condition: Callable[[], Awaitable[bool]], seconds: float) -> bool:
    """Ask ever less often. False if the time ran out first."""
    started = time.monotonic()
    while not await condition():
        waited = time.monotonic() - started
        if waited > seconds:
            return False
        await asyncio.sleep(min(0.001 + waited / 4, 1.0))
    return True
