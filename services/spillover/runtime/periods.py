"""The periods of a batch: where to cut its span, and what changed from each to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

import polars as pl

from spillover.errors import SpilloverError
from spillover.records import Network
from spillover.windowing.rule import bin_start

MAX_PERIODS = 200


@dataclass(frozen=True)
class Periods:
    """Where to cut the span, for the network over time."""

    every_days: int | None = None
    splits: Sequence[datetime] = ()

    def cuts(self, start: datetime, end: datetime) -> list[datetime]:
        cuts = {bin_start(split) for split in self.splits}
        if outside := [cut for cut in cuts if not start < cut < end]:
            raise SpilloverError(
                f"--split {outside[0]:%Y-%m-%d %H:%M} is outside the messages, which run from "
                f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC."
            )
        if self.every_days:
            midnight, step = start.replace(hour=0, minute=0), timedelta(days=self.every_days)
            cuts |= {midnight + step * number for number in range(1, -((midnight - end) // step))}
        if len(cuts) >= MAX_PERIODS:
            raise SpilloverError(f"That makes {len(cuts) + 1:,} periods; the most is {MAX_PERIODS}. Raise --every.")
        return sorted(cuts)


def changes(periods: Sequence[Network]) -> pl.DataFrame:
    from spillover.estimation.periods import compare

    return pl.concat(
        compare(before, after).select(pl.lit(after.start).alias("start"), pl.all())
        for before, after in pairwise(periods)
    )
