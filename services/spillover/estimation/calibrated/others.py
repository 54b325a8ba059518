"""The default's effects, copying and message pairs, for the pairs that another method chose."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs
from numpy.polynomial.legendre import legvander

from spillover.estimation.calibrated.background import targets_among, without_news
from spillover.estimation.calibrated.baseline import Baseline
from spillover.estimation.calibrated.explanation import Explainer
from spillover.estimation.calibrated.priors import FEWEST
from spillover.estimation.calibrated.rows import to_rows
from spillover.estimation.calibrated.selection import Pair, Shortlist, select
from spillover.estimation.calibrated.traces import Trace, window_trace
from spillover.estimation.method import Spread
from spillover.estimation.series import BIN_MINUTES, Series
from spillover.records import Edge

RAISED = 5
"""Rows of the target that must follow a rise in the source for there to be an effect to measure."""
CUBIC = 3


def explained(series: Series, leads: Sequence[Edge], spread: Spread, curved: bool = False) -> list[Edge]:
    """The leads, each measured on its source's window at its own lag. One with too little data is left as it is.

    The method's own figures stay. If it is `curved`, a sign of 0 means that the dependence is no line. Otherwise it
    means that the method could not tell, and gives way to that of an effect whose interval excludes 0.
    """
    if not leads:
        return []
    rows, scores = to_rows(series)
    if not len(targets := targets_among(rows, scores)):
        return list(leads)
    bases = {base.target: base for base in without_news(rows, targets, spread)[0]}
    window = window_trace(series, max(lead.lag_minutes for lead in leads) // BIN_MINUTES)
    numbers = {name: number for number, name in enumerate(series.channels)}
    by_ends = {(numbers[lead.source], numbers[lead.target]): lead for lead in leads}
    known = {ends: lead for ends, lead in by_ends.items() if ends[1] in bases and rows.counts[ends[0]] >= FEWEST}
    # The edges are measured again on their own, so that the number of leads does not move their figures.
    shortlists = _shortlists(known, bases) + _shortlists({e: x for e, x in known.items() if x.established}, bases)
    pairs = {(pair.source, pair.target): pair for found in spread(select, [window], shortlists) for pair in found.pairs}
    for ends, pair in pairs.items():
        if curved and not known[ends].sign:
            pairs[ends] = _of_any_shape(pair, bases[pair.target], window)
    seen = {ends: pairs[ends] for ends in known if pairs[ends].raised.sum() >= RAISED}
    figures = Explainer(series, rows, scores, [window]).figures([(pair, known[ends]) for ends, pair in seen.items()])
    by_ends |= {ends: lead if curved else _signed(lead) for ends, lead in zip(seen, figures, strict=True)}
    return list(by_ends.values())


def _shortlists(leads: dict[tuple[int, int], Edge], bases: dict[int, Baseline]) -> list[Shortlist]:
    listed: dict[int, list[tuple[int, int]]] = {}
    for (source, target), lead in leads.items():
        listed.setdefault(target, []).append((source, lead.lag_minutes // BIN_MINUTES))
    tables = {target: np.array(sources) for target, sources in listed.items()}
    return [
        Shortlist(bases[target], table[:, 0], table[:, 1:].copy(), np.ones(len(table)), set())
        for target, table in tables.items()
    ]


def _of_any_shape(pair: Pair, base: Baseline, window: Trace) -> Pair:
    """The pair with each row's part in what a cubic of the source explains of the target's error and of its size."""
    x = window.lagged(pair.source, pair.lag, base.bins)
    shapes, features = legvander(x, CUBIC), np.column_stack([base.error, np.abs(base.error)])
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)
    return replace(pair, terms=np.vecdot(shapes @ np.linalg.lstsq(shapes, features)[0], features))


def _signed(lead: Edge) -> Edge:
    low, high = lead.effect_low or 0, lead.effect_high or 0
    return structs.replace(lead, sign=lead.sign or (low > 0) - (high < 0))
