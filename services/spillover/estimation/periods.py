"""How the edges differ between two periods. An edge that is not established may still be there."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

import polars as pl
from scipy.stats import false_discovery_control

from spillover.errors import SpilloverError
from spillover.records import ChannelMeasures, Edge, Method, Network

_FIGURES = ("strength", "effect", "q_value")
CHANGES = pl.Schema(
    {
        **dict.fromkeys(("source", "target", "change"), pl.String),
        **{f"{figure}_{period}": pl.Float64 for figure in _FIGURES for period in ("before", "after")},
        "p_value": pl.Float64,
    }
)
_ORDER = ("new", "stronger", "reversed", "weaker", "gone", "kept", "unclear", "untested")
_FALSE_CHANGES = 0.05
_AS_MUCH = 0.8
"""A period with this share of another's scored messages has about as much to go on."""
_NORMAL = NormalDist()

Pair = tuple[str, str]


@dataclass(frozen=True)
class _Period:
    method: Method
    leads: Mapping[Pair, Edge]
    channels: Mapping[str, ChannelMeasures]


def compare(before: Network, after: Network) -> pl.DataFrame:
    """`CHANGES`: a row for each pair that is established in either period.

    `change` is `new` or `gone` only if the period without the edge would have shown it, `untested` if that period could
    not test the pair, and otherwise `unclear`. `stronger`, `weaker` and `reversed` mean that the effects differ, at a
    false-discovery rate of 5%. `kept` is established in both. `p_value` is of the difference between the effects.
    """
    if (before.method, before.signal) != (after.method, after.signal):
        raise SpilloverError("These networks have different methods or signals. Estimate both with the same settings.")
    first, second = (
        _Period(
            net.method,
            {(lead.source, lead.target): lead for lead in net.leads},
            {one.channel: one for one in net.channels},
        )
        for net in (before, after)
    )
    pairs = list(dict.fromkeys((edge.source, edge.target) for edge in (*after.edges, *before.edges)))
    p_values = {pair: p for pair in pairs if (p := _p_value(first.leads.get(pair), second.leads.get(pair))) is not None}
    q_values = dict(zip(p_values, false_discovery_control(list(p_values.values())), strict=True))
    rows = [
        (
            *pair,
            _change(pair, first, second, bool(q_values[pair] <= _FALSE_CHANGES) if pair in q_values else None),
            *(getattr(period.leads.get(pair), figure, None) for figure in _FIGURES for period in (first, second)),
            p_values.get(pair),
        )
        for pair in pairs
    ]
    return pl.DataFrame(sorted(rows, key=lambda row: _ORDER.index(row[2])), CHANGES, orient="row")


def _interval(edge: Edge | None) -> tuple[float, float] | None:
    if edge is None or edge.effect_low is None or edge.effect_high is None:
        return None
    return edge.effect_low, edge.effect_high


def _p_value(before: Edge | None, after: Edge | None) -> float | None:
    intervals = [interval for interval in map(_interval, (before, after)) if interval and interval[0] < interval[1]]
    if len(intervals) < 2:
        return None
    first, second = (NormalDist((low + high) / 2, (high - low) / 2 / _NORMAL.inv_cdf(0.975)) for low, high in intervals)
    return 2 * _NORMAL.cdf(-abs((second - first).zscore(0)))


def _change(pair: Pair, first: _Period, second: _Period, differs: bool | None) -> str:
    """`differs` is `None` where there are no two effects to compare."""
    before, after = first.leads.get(pair), second.leads.get(pair)
    was, remains = bool(before and before.established), bool(after and after.established)
    if before and after and differs:
        earlier, later = before.effect or 0, after.effect or 0
        grew = abs(later) > abs(earlier)
        low, high = _interval(before if grew else after) or (0, 0)
        if was and remains and earlier * later < 0:
            return "reversed"
        if was != remains and grew == remains and (low <= 0 <= high or earlier * later < 0):
            return "new" if remains else "gone"
        return "stronger" if grew else "weaker"
    if was and remains:
        return "kept"
    shown, silent = (second, first) if remains else (first, second)
    source, target = (silent.channels.get(name) for name in pair)
    if source is None or target is None or not source.scored or target.not_tested:
        return "untested"
    if differs is None and _would_have_shown(pair, shown, silent):
        return "new" if remains else "gone"
    return "unclear"


def _would_have_shown(pair: Pair, shown: _Period, silent: _Period) -> bool:
    """Whether the silent period's data was enough for an edge like the other's, by the low end of its interval."""
    source, target = (silent.channels[name].scored >= _AS_MUCH * shown.channels[name].scored for name in pair)
    interval, detectable = _interval(shown.leads[pair]), silent.channels[pair[1]].detectable_effect
    # Only the default says what it could have detected.
    if interval is None or silent.method != "calibrated":
        return source and target
    return source and detectable is not None and detectable <= max(interval[0], -interval[1])
