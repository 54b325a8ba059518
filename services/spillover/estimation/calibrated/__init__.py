"""The default method: Gaussian transfer entropy, tested so that data without edges shows none.

For each target, `rows` keeps the bins in which it posted, and `baseline` predicts them from its own habits and from
`news`, which is everyone's or that of one of the `circles`. `screen` looks for sources whose `traces` predict the
rest, `selection` tests the likeliest given each other, `priors` weighs the pairs, and `discovery` draws the line.
"""

from collections.abc import Sequence
from math import ceil

import numpy as np

from spillover.estimation.calibrated.baseline import Baseline, baselines
from spillover.estimation.calibrated.circles import circles
from spillover.estimation.calibrated.discovery import established, q_values
from spillover.estimation.calibrated.explanation import Explainer
from spillover.estimation.calibrated.loops import Floats, Ints
from spillover.estimation.calibrated.news import news
from spillover.estimation.calibrated.priors import priors
from spillover.estimation.calibrated.rows import Rows, to_rows
from spillover.estimation.calibrated.screen import Screened, screen, telling, to_blocks
from spillover.estimation.calibrated.selection import Pair, Shortlist, select
from spillover.estimation.calibrated.traces import HALF_HOUR, HOURS, LATEST, surprise_traces, window_trace
from spillover.estimation.method import Findings, Spread, serially
from spillover.estimation.series import Series
from spillover.records import BIN
from spillover.settings import EstimationSettings

MIN_ROWS = 40
"""Bins in which a target must have posted."""
SHORTLISTED = 1000
"""Pairs that get the full test even if none is promising, unless more leads are asked for."""
SHORTEST, LONGEST, PROMISING = 4, 40, 4.5
"""A target's shortlist holds every source of this merit, within these bounds on its length."""
PS = []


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
    targets = np.flatnonzero((rows.counts >= MIN_ROWS) & (scores.scale > 0))
    if not len(targets):
        return Findings((), _not_tested(series, rows, scores.scale, set()))

    longest = settings.max_lag_minutes * 60 // BIN.seconds
    bases, rest = _without_news(rows, targets, spread)
    traces = (window_trace(series, longest), *surprise_traces(rest, (LATEST, HALF_HOUR, HOURS), longest))
    blocks = to_blocks(bases, len(series.channels))
    shares = priors(rows, targets, scores.scale, blocks, spread)
    shortlists = _shortlists(bases, screen(traces, blocks, spread), shares, max(settings.leads, SHORTLISTED))
    selections = dict(
        zip((each.baseline.target for each in shortlists), spread(select, traces, shortlists), strict=True)
    )

    share = dict(zip(targets.tolist(), shares, strict=True))
    pairs, q, edges = _ranked(
        [pair for found in selections.values() for pair in found.pairs], share, series, settings, standing
    )
    explainer = Explainer(series, rows, scores, traces)
    return Findings(
        leads=explainer.edges(pairs, q, edges),
        not_tested=_not_tested(series, rows, scores.scale, set(selections)),
        detectable_effects={
            series.channels[target]: explainer.detectable_effect(
                target,
                found.error,
                np.median([share[target][pair.source] for pair in found.pairs]),
                settings.false_discovery_rate,
            )
            for target, found in selections.items()
        },
    )


def _without_news(rows: Rows, targets: Ints, spread: Spread) -> tuple[list[Baseline], Rows]:
    """The targets' baselines, and the rows less everyone's news and their circle's."""
    everyone = news(rows)
    rest = rows.less(everyone.drive)
    bases = baselines(rows, rest, everyone.signs, {target: target for target in targets.tolist()})
    traces = surprise_traces(rest, [HALF_HOUR], 1)
    links = screen(traces, to_blocks(list(bases.values()), len(rows.counts)), spread).z[0][:, targets]
    drive = everyone.drive.copy()
    for circle in circles(links):
        members, places = rows.among(targets[circle])
        own = news(members.less(drive[places]))
        drive[places] += own.drive
        signs = np.concatenate([everyone.signs[:, places], own.signs])
        numbers = {target: number for number, target in enumerate(targets[circle].tolist())}
        bases |= baselines(members, members.less(drive[places]), signs, numbers)
    return list(bases.values()), rows.less(drive)


def _shortlists(bases: Sequence[Baseline], screened: Screened, shares: Floats, wanted: int) -> list[Shortlist]:
    """Each target's likeliest sources, if it has any that can be tested."""
    shortlists, average = [], 1 / max(np.count_nonzero(shares), 1)
    for place, (base, z) in enumerate(zip(bases, telling(screened.z).max(axis=0), strict=True)):
        if len(sources := np.flatnonzero(shares[place])):
            # About the logarithm of 1 over the weighted p-value.
            merit = np.maximum(z[sources], 0) ** 2 / 2 + np.log(shares[place, sources] / average)
            length = max(SHORTEST, ceil(wanted / len(bases)), min(int((merit > PROMISING).sum()), LONGEST))
            best = sources[np.argsort(-merit, kind="stable")[:length]]
            shortlists.append(Shortlist(base, best, np.ascontiguousarray(screened.lag[:, place, best].T, np.int64)))
    return shortlists


def _ranked(
    pairs: list[Pair],
    shares: dict[int, Floats],
    series: Series,
    settings: EstimationSettings,
    standing: frozenset[tuple[str, str]] | None,
) -> tuple[list[Pair], Floats, list[bool]]:
    """The edges and then the leads, each with its q-value and whether it is an edge."""
    weighted = np.array([pair.p / shares[pair.target][pair.source] for pair in pairs])
    order = np.lexsort(([-pair.bits for pair in pairs], weighted))
    PS[:] = [(w, 0) for w in weighted[order[:50]]]
    q = q_values(weighted[order])
    names = [(series.channels[pairs[place].source], series.channels[pairs[place].target]) for place in order]
    stood = None if standing is None else np.array([pair in standing for pair in names], bool)
    edges = established(q, settings.false_discovery_rate, stood)
    kept = np.argsort(~edges, kind="stable")[: edges.sum() + settings.leads]
    return [pairs[place] for place in order[kept]], q[kept], edges[kept].tolist()


def _not_tested(series: Series, rows: Rows, scale: Floats, tested: set[int]) -> dict[str, str]:
    def reason(channel: int) -> str:
        if rows.counts[channel] < MIN_ROWS:
            return f"not enough data: it posted in {rows.counts[channel]} of the {MIN_ROWS} 5-minute bins needed"
        return (
            "no other channel with varying scores was active before it"
            if scale[channel] > 0
            else "its score never varies"
        )

    return {name: reason(channel) for channel, name in enumerate(series.channels) if channel not in tested}
