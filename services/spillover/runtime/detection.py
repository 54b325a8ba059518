"""From scored messages to hits: the part of alerting that the live drivers and `backtest` share."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime

import polars as pl

from spillover.alerting import relay
from spillover.alerting.calendar import Day
from spillover.alerting.hits import Hit
from spillover.alerting.surge import surges
from spillover.alerting.surge.baseline import Baseline, learn
from spillover.alerting.surge.scales import REACH
from spillover.estimation.stories import stories
from spillover.frames import construct_names
from spillover.records import Channel
from spillover.runtime.analysis import origins_by_id

Baselines = dict[str, Baseline]
"""By signal, for those with enough messages."""


def between(messages: pl.DataFrame, start: datetime, end: datetime) -> pl.DataFrame:
    """Of messages in order of time."""
    first, last = (messages["time"].search_sorted(time, "left") for time in (start, end))
    return messages.slice(first, last - first)


def learn_all(messages: pl.DataFrame) -> Baselines:
    signals = ("toxicity", *construct_names(messages))
    return {signal: baseline for signal in signals if (baseline := learn(messages, signal))}


def detect(
    messages: pl.DataFrame,
    day: Day,
    baselines_of: Callable[[datetime, datetime], Baselines],
    directory: Mapping[str, Channel],
) -> Iterator[Hit]:
    """The day's surges and relays. `messages` are in order of time, and reach back `REACH` before it."""
    near = between(messages, day.start - REACH, day.end)
    if near.is_empty() or near["time"][-1] < day.start:
        return
    for signal in ("toxicity", *construct_names(near)):
        learnt = (baselines_of(*span).get(signal) for span in day.baselines)
        if baseline := next(filter(None, learnt), None):
            yield from surges(near, day.start, signal, baseline, directory)
    toxic = relay.candidates(near)
    if toxic["text"].count() + toxic["origin"].count() >= relay.BARS["high"]:
        # `stories` sets aside a channel's habitual phrases, which later messages would have a say in.
        alone = toxic.with_columns(channel=pl.int_range(pl.len()))
        yield from relay.relays(origins_by_id(toxic, directory), stories([alone]), day.start, directory)
