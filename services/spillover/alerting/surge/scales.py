"""The lengths of time that a surge is looked for in."""

from datetime import timedelta
from typing import NamedTuple

SUDDEN, SLOW = "sudden", "slow"
SLOT = timedelta(minutes=10)
"""Slow scales, groups and platforms take a channel's first message in each slot, so that no one burst decides."""


class Scale(NamedTuple):
    span: timedelta
    fewest: int
    """Messages that a window needs to be tested."""
    pace: str
    handicap: float
    """Taken off a window's strength. It shares out the false alerts among the scales."""


# Crowded windows are rare in most channels, so a scale of their own lets them pass on weaker scores.
SCALES = (
    Scale(timedelta(minutes=10), 4, SUDDEN, 0.7),
    Scale(timedelta(minutes=8), 7, SUDDEN, 0),
    Scale(timedelta(hours=1), 6, SUDDEN, 0.7),
    Scale(timedelta(hours=6), 10, SLOW, 1),
    Scale(timedelta(hours=24), 20, SLOW, 1),
)
REACH = max(scale.span for scale in SCALES) + SLOT
CALM = {SUDDEN: timedelta(hours=1), SLOW: timedelta(hours=12)}


def microseconds(span: timedelta) -> int:
    return span // timedelta(microseconds=1)
