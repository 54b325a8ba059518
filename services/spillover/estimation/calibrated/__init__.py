"""The default method: Gaussian transfer entropy, tested so that data without edges shows none."""

import numpy as np

from spillover.estimation.calibrated.baseline import baseline, habits
from spillover.estimation.calibrated.candidates import traces
from spillover.estimation.calibrated.news import news
from spillover.estimation.calibrated.rows import DAY, to_rows
from spillover.estimation.calibrated.screen import screen
from spillover.estimation.calibrated.selection import Shortlist, select
from spillover.estimation.method import Findings, Spread, serially
from spillover.estimation.series import Series
from spillover.records import Edge
from spillover.settings import EstimationSettings

MIN_ROWS = 40
PLENTY = 150


def find_edges(
    series: Series,
    settings: EstimationSettings,
    spread: Spread = serially,
    standing: frozenset[tuple[str, str]] | None = None,
) -> Findings:
    """The established edges and the leads of a series."""
    if len(series.channels) < 2:
        return Findings((), dict.fromkeys(series.channels, "no other channel"))
    rows = to_rows(series)
    targets = np.flatnonzero((rows.counts >= MIN_ROWS) & (rows.scale > 0))
    not_tested = {name: "not enough data" for c, name in enumerate(series.channels) if c not in targets}
    if not len(targets):
        return Findings((), not_tested)
    drive, signs = news(rows)
    if len(targets) < 5:
        drive, signs = drive * 0, signs[:0]
    level = rows.level - drive
    controls = np.concatenate([habits(rows, level), signs])
    baselines = {int(target): baseline(rows, controls, target) for target in targets}
    tried = traces(series, rows, level - rows.recent(level, 7 * DAY), settings.max_lag_minutes // 5)
    z = screen(rows, tried, baselines, spread).max(axis=0)
    amount = np.minimum(rows.counts / PLENTY, 1) * (rows.scale > 0) * (rows.counts >= 10)
    weights = np.outer(amount[targets], amount)
    weights[np.arange(len(targets)), targets] = 0
    shortlists = []
    for target, scores, weight in zip(targets, z, weights, strict=True):
        merit = np.where(weight > 0, scores**2 / 2 + np.log(weight + 1e-9), -np.inf)
        count = min(max(4, -(-1000 // len(targets)), min(int((merit > 4.5).sum()), 40)), int((weight > 0).sum()))
        shortlists.append(
            Shortlist(target, rows.bin[rows.of(target)], baselines[target], np.argsort(-merit, kind="stable")[:count])
        )
    found = [
        (test.p / weight[source] * weights.sum(), source, shortlist.target, test)
        for shortlist, tests, weight in zip(shortlists, spread(select, tried, shortlists), weights, strict=True)
        for source, test in zip(shortlist.sources, tests, strict=True)
    ]
    found.sort(key=lambda pair: (pair[0], -pair[3].bits))
    q = np.minimum(
        np.minimum.accumulate((np.array([pair[0] for pair in found]) / (np.arange(len(found)) + 0.5))[::-1])[::-1], 1
    )
    delays = np.concatenate([trace.delays for trace in tried])
    units = np.concatenate([[trace.unit] * len(trace.lags) for trace in tried])
    leads = []
    for (_, source, target, test), q_value in zip(
        found[: int((q <= settings.false_discovery_rate).sum()) + settings.leads], q
    ):
        scale = float(units[test.candidate] * rows.scale[target])
        leads.append(
            Edge(
                source=series.channels[source],
                target=series.channels[target],
                strength=test.bits,
                bits=test.bits,
                sign=int(np.sign(test.slope)),
                lag_minutes=int(delays[test.candidate]) * 5,
                q_value=float(q_value),
                established=bool(q_value <= settings.false_discovery_rate),
                effect=test.slope * scale,
                effect_low=(test.slope - 1.96 * test.error) * scale,
                effect_high=(test.slope + 1.96 * test.error) * scale,
            )
        )
    return Findings(leads, not_tested)
