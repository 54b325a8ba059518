"""Which baseline and which sensitivity hold when."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from spillover.settings import Election, Sensitivity

DAY = timedelta(days=1)
BASELINE = timedelta(days=28)


class Day(NamedTuple):
    """A UTC day, or the part of it on one side of an election's first or last midnight."""

    start: datetime
    end: datetime
    baselines: tuple[tuple[datetime, datetime], ...]
    """Spans to learn the usual from. The first with enough messages is used."""


def midnight(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


def days(first: datetime, last: datetime, elections: Sequence[Election]) -> Iterator[Day]:
    """Those that hold a time from `first` to `last`. They are cut alike whatever is asked for."""
    midnights = [midnight(first) + DAY * number for number in range((midnight(last) - midnight(first)).days + 2)]
    bounds = {bound for election in elections for bound in election.period if midnights[0] < bound < midnights[-1]}
    for start, end in pairwise(sorted({*midnights, *bounds})):
        if start <= last and first < end:
            frozen = sorted(election.period[0] for election in _running(elections, start))
            yield Day(start, end, tuple((until - BASELINE, until) for until in (*frozen, midnight(start))))


def sensitivity_at(time: datetime, usual: Sensitivity, elections: Sequence[Election]) -> Sensitivity:
    return next((election.sensitivity for election in _running(elections, time) if election.sensitivity), usual)


def _running(elections: Sequence[Election], time: datetime) -> list[Election]:
    return [election for election in elections if election.period[0] <= time < election.period[1]]
