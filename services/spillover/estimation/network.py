"""The estimation stage: from a span's messages and windows to its network."""

from collections.abc import Mapping
from datetime import datetime
from importlib import import_module

import polars as pl

from spillover.errors import SpilloverError
from spillover.estimation.measures import measure
from spillover.estimation.method import FindEdges, Spread, serially
from spillover.estimation.relays import find_relays, trace
from spillover.estimation.series import to_series
from spillover.frames import construct_names, in_span
from spillover.records import Method, Network
from spillover.settings import ChannelLabels, EstimationSettings


def method_named(name: Method) -> FindEdges:
    """Imported when asked for, so that one method does not wait for another's libraries."""
    find_edges: FindEdges = import_module(f"spillover.estimation.{name}").find_edges
    return find_edges


def estimate(
    messages: pl.DataFrame,
    windows: pl.DataFrame,
    start: datetime,
    end: datetime,
    settings: EstimationSettings,
    *,
    labels: Mapping[str, ChannelLabels] = {},
    models: tuple[str, ...] = (),
    spread: Spread = serially,
    previous: Network | None = None,
    live: bool = False,
) -> Network:
    """The network of the bins from `start` up to `end`.

    `messages` are scored and may reach outside the span. `windows` are those of `settings.signal`. When `live`,
    `previous` is the last tick's network, if there was one.
    """
    signals = ["toxicity", *construct_names(messages)]
    if settings.signal not in signals:
        raise SpilloverError(f"The messages have no score named {settings.signal!r}. Choose from {', '.join(signals)}.")
    traced = trace(in_span(messages, start, end))
    series = to_series(traced, windows, start, end, settings.signal)
    findings = method_named(settings.method)(series, settings, spread, _standing(previous, settings) if live else None)
    channels, measures = measure(traced, series, findings, labels, settings.seed)
    return Network(
        method=settings.method,
        signal=settings.signal,
        start=start,
        end=end,
        seed=settings.seed,
        settings=settings.model_dump(mode="json"),
        models=models,
        leads=tuple(findings.leads),
        channels=channels,
        measures=measures,
        relays=find_relays(traced),
        shifted_edges=findings.shifted_edges,
    )


def _standing(previous: Network | None, settings: EstimationSettings) -> frozenset[tuple[str, str]]:
    """Edges that another method or signal found earn nothing here."""
    if previous is None or (previous.method, previous.signal) != (settings.method, settings.signal):
        return frozenset()
    return frozenset((edge.source, edge.target) for edge in previous.edges)
