"""The steps of the default method, in order."""

from collections.abc import Mapping, Sequence

import numpy as np

from spillover.estimation.calibrated.background import MIN_ROWS, targets_among, without_news
from spillover.estimation.calibrated.baseline import Baseline
from spillover.estimation.calibrated.discovery import rank
from spillover.estimation.calibrated.explanation import Explainer
from spillover.estimation.calibrated.lessons import bent, clear_edges, rebudgeted
from spillover.estimation.calibrated.loops import Floats
from spillover.estimation.calibrated.priors import priors
from spillover.estimation.calibrated.rows import Rows, to_rows
from spillover.estimation.calibrated.screen import Screened, screen, telling, to_blocks
from spillover.estimation.calibrated.selection import Shortlist, select
from spillover.estimation.calibrated.traces import HALF_HOUR, HOURS, LATEST, surprise_traces, window_trace
from spillover.estimation.method import Findings, Spread, serially
from spillover.estimation.series import Series
from spillover.records import BIN
from spillover.settings import EstimationSettings

SHORTLISTED = 1000
"""Pairs that get the full test even if none is promising, unless more leads are asked for."""
SHORTEST, LONGEST, PROMISING = 4, 40, 4.5
"""A target's shortlist holds every source of this merit, within these bounds on its length."""


def find_edges(
    series: Series,
    settings: EstimationSettings,
    spread: Spread = serially,
    standing: frozenset[tuple[str, str]] | None = None,
) -> Findings:
    """The established edges and the leads of a series."""
    if len(series.channels) < 2:
        return Findings((), dict.fromkeys(series.channels, "no other channel to compare it with"))
    rows, scores = to_rows(series)
    targets = targets_among(rows, scores)
    if not len(targets):
        return Findings((), _not_tested(series, rows, scores.scale, set()))

    longest = settings.max_lag_minutes * 60 // BIN.seconds
    bases, rest = without_news(rows, targets, spread)
    traces = (window_trace(series, longest), *surprise_traces(rest, (LATEST, HALF_HOUR, HOURS), longest))
    blocks = to_blocks(bases, len(series.channels))
    shares = priors(rows, targets, scores.scale, blocks, spread)
    screened = screen(traces, blocks, spread)
    del blocks
    clear = clear_edges(bases, screened, shares)
    bases = bent(clear, traces, rows, rest, scores, bases)
    stood = _sources_by_target(series, standing or frozenset())
    shortlists = _shortlists(bases, screened, shares, stood, max(settings.leads, SHORTLISTED))
    selections = spread(select, rebudgeted(traces, clear), shortlists)

    explainer = Explainer(series, rows, scores, traces)
    leads = rank([pair for found in selections for pair in found.pairs], settings, live=standing is not None)
    return Findings(
        leads=explainer.edges(leads),
        not_tested=_not_tested(series, rows, scores.scale, {found.target for found in selections}),
        detectable_effects=explainer.detectable_effects(selections, settings.false_discovery_rate),
    )


def _sources_by_target(series: Series, edges: frozenset[tuple[str, str]]) -> dict[int, set[int]]:
    numbers = {name: number for number, name in enumerate(series.channels)}
    sources: dict[int, set[int]] = {}
    for source, target in edges:
        if source in numbers and target in numbers:
            sources.setdefault(numbers[target], set()).add(numbers[source])
    return sources


def _shortlists(
    bases: Sequence[Baseline], screened: Screened, shares: Floats, stood: Mapping[int, set[int]], wanted: int
) -> list[Shortlist]:
    """Each target's likeliest sources, if it has any that can be tested."""
    shortlists, tested = [], np.count_nonzero(shares)
    for place, (base, z) in enumerate(zip(bases, telling(screened.z).max(axis=0), strict=True)):
        if len(sources := np.flatnonzero(shares[place])):
            # About the logarithm of 1 over the weighted p-value.
            merit = np.maximum(z[sources], 0) ** 2 / 2 + np.log(shares[place, sources] * tested)
            # A source that shows only beside another may miss the list by chance, and its edge would flicker.
            standing = stood.get(base.target, set())
            merit[np.isin(sources, list(standing))] = np.inf
            length = max(SHORTEST, round(wanted / len(bases)), min(int((merit > PROMISING).sum()), LONGEST))
            best = sources[np.argsort(-merit, kind="stable")[:length]]
            lags = np.ascontiguousarray(screened.lag[:, place, best].T, np.int64)
            shortlists.append(Shortlist(base, best, lags, shares[place, best], standing))
    return shortlists


def _not_tested(series: Series, rows: Rows, scale: Floats, tested: set[int]) -> dict[str, str]:
    def reason(channel: int) -> str:
        if rows.counts[channel] < MIN_ROWS:
            return f"not enough data: it posted in {rows.counts[channel]} of the {MIN_ROWS} 5-minute bins needed"
        return "too few of its posts follow another channel's" if scale[channel] > 0 else "its score never varies"

    return {name: reason(channel) for channel, name in enumerate(series.channels) if channel not in tested}
