"""How often a channel is polled.

For a fixed number of requests, the mean delay of a message is least when each channel's share goes as the square root
of its rate. When the budget cannot keep these intervals, polling the most overdue channel stretches them all alike.
"""

from math import sqrt

_SHORTEST_SECONDS, _LONGEST_SECONDS = 10, 120
_QUIET_HOURLY = 4
"""Slower channels are all polled about alike, which bounds how late a surge in one of them is seen."""


def interval_seconds(hourly: float) -> float:
    """For a channel with this many messages an hour, when requests are plentiful."""
    return max(_SHORTEST_SECONDS, _LONGEST_SECONDS / sqrt(1 + hourly / _QUIET_HOURLY))
