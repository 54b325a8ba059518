"""Clocks, which only schedule work: no result depends on one."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], datetime]


def wall_clock() -> datetime:
    return datetime.now(UTC)


def fast_clock(start: datetime, speed: float) -> Clock:
    """A clock that shows `start` now, and gains `speed` seconds each second."""
    began = time.monotonic()
    return lambda: start + timedelta(seconds=(time.monotonic() - began) * speed)
