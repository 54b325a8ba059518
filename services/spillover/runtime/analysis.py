"""From scored messages to windows and a network: the part that every driver shares."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise

import polars as pl
from msgspec.structs import replace

from spillover.estimation.method import Spread
from spillover.estimation.network import estimate
from spillover.frames import Analysis, construct_names, in_span
from spillover.records import MEMORY, SIMULATION, SUPPLIED, Channel, Coverage, Network
from spillover.settings import ChannelLabels, Settings
from spillover.windowing.outages import outages, without
from spillover.windowing.rule import windows


def toxicity_models(messages: pl.DataFrame) -> tuple[str, ...]:
    return tuple(messages["model"].drop_nulls().unique().cast(pl.String).sort())


def labelled(directory: Sequence[Channel], messages: pl.DataFrame, settings: Settings) -> dict[str, Channel]:
    """What the collectors know of each channel, under what the settings say of it."""
    known = {channel.channel: channel for channel in directory}
    named = messages.filter(pl.col("channel").is_in(list(settings.channels))).select("channel", "platform").unique()
    for name, platform in named.sort(pl.all()).rows():
        channel = known.get(name) or Channel(platform=platform, channel=name)
        known[name] = replace(channel, **settings.channels[name].model_dump(exclude_none=True))
    return known


def origins_by_id(messages: pl.DataFrame, directory: Mapping[str, Channel]) -> pl.DataFrame:
    """Older Telegram exports give a forward's origin by name alone. A name that two channels share stays a name."""
    uses = Counter(channel.label for channel in directory.values())
    ids = {
        one.label: name
        for name, one in directory.items()
        if one.label and uses[one.label] == 1 and one.label not in directory
    }
    return messages.with_columns(pl.col("origin").replace(ids)) if ids else messages


def analyse(
    messages: pl.DataFrame,
    start: datetime,
    end: datetime,
    settings: Settings,
    spread: Spread,
    *,
    construct_model: str | None = None,
    directory: Sequence[Channel] = (),
    coverage: Sequence[Coverage] = (),
    cuts: Sequence[datetime] = (),
    previous: Network | None = None,
    live: bool = False,
    estimated: Network | None = None,
) -> Analysis:
    """The bins from `start` up to `end`, and each period between the `cuts`.

    `messages` have their `origins_by_id`, are in order of time, and reach back `MEMORY` before `start` where there are
    any. A network that was `estimated` elsewhere is taken as it is.
    """
    signal = settings.estimation.signal
    models = toxicity_models(messages) if signal == "toxicity" else (construct_model or SUPPLIED,)
    known = labelled(directory, messages, settings)
    labels = {name: ChannelLabels(kind=channel.kind, topic=channel.topic) for name, channel in known.items()}
    unknown = outages(coverage, start, end)
    signals = ("toxicity", *construct_names(messages))
    series = {name: without(windows(messages, start, end, name), unknown) for name in signals}

    def network(first: datetime, last: datetime, runs: pl.DataFrame) -> Network:
        return estimate(
            messages,
            runs,
            first,
            last,
            settings.estimation,
            labels=labels,
            models=models,
            spread=spread,
            previous=previous,
            live=live,
        )

    def period(first: datetime, last: datetime) -> Network:
        near = messages.filter(pl.col("time").is_between(first - MEMORY, last))
        return network(first, last, without(windows(near, first, last, signal), unknown))

    # With a signal that does not exist, `estimate` names those that do.
    whole = estimated or network(start, end, series.get(signal, series["toxicity"]))
    return Analysis(
        messages=in_span(messages, start, end),
        windows=series,
        network=whole,
        simulated=bool((messages["platform"] == SIMULATION).any()),
        periods=tuple(period(*ends) for ends in pairwise([start, *cuts, end])) if cuts else (),
        directory=known,
        outages=unknown,
    )
