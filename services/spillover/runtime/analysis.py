"""From scored messages to windows and a network: the part that every driver shares."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import polars as pl

from spillover.estimation.method import Spread
from spillover.estimation.network import estimate
from spillover.frames import Analysis, construct_names
from spillover.records import MEMORY, SIMULATION, SUPPLIED, Network
from spillover.scoring.language import settle_languages
from spillover.settings import Settings
from spillover.windowing.rule import windows


def toxicity_models(messages: pl.DataFrame) -> tuple[str, ...]:
    return tuple(messages["model"].drop_nulls().unique().sort())


def analyse(
    messages: pl.DataFrame,
    start: datetime,
    end: datetime,
    settings: Settings,
    spread: Spread,
    *,
    construct_model: str | None = None,
    cuts: Sequence[datetime] = (),
    previous: Network | None = None,
    live: bool = False,
) -> Analysis:
    """The bins from `start` up to `end`, and each period between the `cuts`.

    `messages` are in order of time, and reach back `MEMORY` before `start` where there are any.
    """
    signal = settings.estimation.signal
    models = toxicity_models(messages) if signal == "toxicity" else (construct_model or SUPPLIED,)
    series = {name: windows(messages, start, end, name) for name in ("toxicity", *construct_names(messages))}

    def network(first: datetime, last: datetime, runs: pl.DataFrame) -> Network:
        return estimate(
            messages,
            runs,
            first,
            last,
            settings.estimation,
            labels=settings.channels,
            models=models,
            spread=spread,
            previous=previous,
            live=live,
        )

    def period(first: datetime, last: datetime) -> Network:
        near = messages.filter(pl.col("time").is_between(first - MEMORY, last))
        return network(first, last, windows(near, first, last, signal))

    # With a signal that does not exist, `estimate` names those that do.
    whole = network(start, end, series.get(signal, series["toxicity"]))
    return Analysis(
        messages=settle_languages(messages.filter(pl.col("time").is_between(start, end, "left"))),
        windows=series,
        network=whole,
        simulated=bool((messages["platform"] == SIMULATION).any()),
        periods=tuple(period(*ends) for ends in pairwise([start, *cuts, end])) if cuts else (),
    )
