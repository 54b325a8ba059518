"""From slices to a backbone, whichever engine finds each slice's transfers."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spillover.errors import SpilloverError
from spillover.estimation.calibrated.others import explained
from spillover.estimation.method import Findings, Spread
from spillover.estimation.paper.backbone import ALPHA, disparity
from spillover.estimation.paper.slices import SLICE, SLICE_BINS, Slices, cut
from spillover.estimation.series import BIN_MINUTES, Series
from spillover.records import Edge
from spillover.settings import EstimationSettings

Engine = Callable[[EstimationSettings, NDArray[np.float32]], NDArray[np.intp]]
"""From one slice, (channels, bins), to its selected variables: rows of source, target, lag in bins, and sign."""

_LONGEST_LAG_MINUTES = SLICE_BINS // 2 * BIN_MINUTES
_NOT_TESTED = f"it shares no whole {SLICE.seconds // 3600}-hour slice with another channel"


def follow_recipe(series: Series, settings: EstimationSettings, spread: Spread, engine: Engine) -> Findings:
    """The backbone, the pairs next in line for it, and the size of the backbone in day-shifted data."""
    if settings.max_lag_minutes > _LONGEST_LAG_MINUTES:
        raise SpilloverError(
            f"The paper's slices are too short for a lag of {settings.max_lag_minutes} minutes. Set "
            f"estimation.max_lag_minutes to {_LONGEST_LAG_MINUTES} or less, or use the calibrated method."
        )
    slices = cut(series)
    pairs = _pairs(slices, settings, spread, engine)
    shifted = slices.day_shifted(settings.seed)
    most_tested = slices.most_tested()
    tested = {channel for rows in slices.groups() for channel in slices.channel[rows].tolist()}
    leads = [
        Edge(
            source=series.channels[pair["source"]],
            target=series.channels[pair["target"]],
            strength=pair["count"] / most_tested,
            sign=pair["sign"],
            lag_minutes=pair["lag"] * BIN_MINUTES,
            q_value=None,
            established=pair["established"],
        )
        for pair in pairs.head(_edges(pairs) + settings.leads).iter_rows(named=True)
    ]
    return Findings(
        leads=explained(series, leads, spread),
        not_tested={name: _NOT_TESTED for channel, name in enumerate(series.channels) if channel not in tested},
        shifted_edges=None if shifted is None else _edges(_pairs(shifted, settings, spread, engine)),
    )


def _edges(pairs: pl.DataFrame) -> int:
    return int(pairs["established"].sum())


def _pairs(slices: Slices, settings: EstimationSettings, spread: Spread, engine: Engine) -> pl.DataFrame:
    """Every pair with a transfer, best first. Several lags in one slice are one transfer."""
    groups = slices.groups()
    found = spread(engine, settings, [slices.values[rows] for rows in groups])
    variables = [np.empty((0, 5), np.intp)] + [
        np.column_stack([slices.channel[rows[chosen[:, :2]]], chosen[:, 2:], slices.slice[rows[chosen[:, 0]]]])
        for rows, chosen in zip(groups, found, strict=True)
    ]
    return (
        pl.DataFrame(np.concatenate(variables), ["source", "target", "lag", "sign", "slice"], orient="row")
        .group_by("source", "target")
        .agg(pl.col("sign").sum().sign(), pl.col("lag").quantile(0.5, "lower").cast(int), count=pl.n_unique("slice"))
        .with_columns(disparity=disparity())
        .with_columns(established=pl.col("disparity") < ALPHA)
        .sort("disparity", "count", "source", "target", descending=[False, True, False, False])
    )
