"""Non-linear transfer entropy, by cross-screening (Zhao, Small and Rosenbaum 2018).

The even days choose a few pairs and the odd days test them, and the other way round. A test never sees the data
that chose it, so false discoveries need controlling only among those few, which surrogates can resolve.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import false_discovery_control

from spillover.estimation.calibrated.others import explained
from spillover.estimation.ksg.panel import DAY, Floats, Indices, Panel, to_panel
from spillover.estimation.ksg.screen import screen
from spillover.estimation.ksg.surrogates import Trial, Verdict, judge
from spillover.estimation.method import Findings, Spread, serially
from spillover.estimation.series import BIN_MINUTES, Series
from spillover.records import Edge
from spillover.settings import EstimationSettings

FEWEST_DAYS = 7
"""In each half. Fewer have too few orders to shuffle into."""
FEWEST_ROWS = 50
"""In each half."""
_SURROGATES, _MOST_SURROGATES = 999, 50_000
_MOST_RIVALS = 4
_SHARE = 0.25
"""Of the false-discovery rate, for each half. The rest is kept for shared news that the controls miss."""
_NEWCOMER = 0.25
"""Live, the share of the false-discovery rate that a new edge must get under, since it is tried at every tick."""
_TOO_LITTLE = (
    f"not enough data: it needs varying scores in {FEWEST_ROWS} bins and on {FEWEST_DAYS} days, "
    "among both the even and the odd days"
)


def find_edges(
    series: Series,
    settings: EstimationSettings,
    spread: Spread = serially,
    standing: frozenset[tuple[str, str]] | None = None,
) -> Findings:
    """The established edges, and the other pairs that passed the screen."""
    if len(series.channels) < 2:
        return Findings((), dict.fromkeys(series.channels, "there is no other channel"))
    panel = to_panel(series, settings.max_lag_minutes // BIN_MINUTES, settings.seed)
    targets = [channel for channel in panel.posts if _testable(panel, channel)]
    not_tested = {name: _TOO_LITTLE for channel, name in enumerate(series.channels) if channel not in targets}
    if not targets:
        return Findings((), not_tested)
    bar = settings.false_discovery_rate * (1 if standing is None else _NEWCOMER)
    tested = [
        result
        for half, shortlist in enumerate(screen(panel, targets, spread))
        for result in _test(panel, _trials(shortlist, 1 - half, settings.seed), bar, spread)
    ]
    leads: dict[tuple[str, str], Edge] = {}
    for q_value, trial, verdict in sorted(tested, key=lambda result: (result[0], -result[2].bits)):
        pair = series.channels[trial.source], series.channels[trial.target]
        established = q_value <= (settings.false_discovery_rate if pair in (standing or ()) else bar)
        leads.setdefault(pair, _edge(pair, trial, verdict, q_value, established and verdict.bits > 0))
    edges = [lead for lead in leads.values() if lead.established]
    others = [lead for lead in leads.values() if not lead.established][: settings.leads]
    return Findings(explained(series, edges + others, spread, curved=True), not_tested)


def _testable(panel: Panel, channel: int) -> bool:
    bins = panel.posts[channel].bin
    halves = (bins[panel.half(bins) == half] for half in range(2))
    return all(len(own) >= FEWEST_ROWS and len(np.unique(own // DAY)) >= FEWEST_DAYS for own in halves)


def _trials(shortlist: Indices, half: int, seed: int) -> list[Trial]:
    """Each source is tested given the best of the others on the target's list, which takes out chains and forks."""
    pairs = shortlist.tolist()
    trials = []
    for source, target, lag in pairs:
        rivals = tuple((other, its_lag) for other, into, its_lag in pairs if into == target and other != source)
        trials.append(Trial(source, target, lag, half, rivals[:_MOST_RIVALS], _SURROGATES, seed))
    return trials


def _test(panel: Panel, trials: list[Trial], bar: float, spread: Spread) -> list[tuple[float, Trial, Verdict]]:
    """Each trial with its q-value. Those that ran out of surrogates get more, if more could take them under the bar."""
    if not trials:
        return []
    verdicts = spread(judge, panel, trials)
    unbeaten = [place for place, verdict in enumerate(verdicts) if verdict.p <= 1 / (_SURROGATES + 1)]
    if unbeaten and _q_values(verdicts)[unbeaten[0]] > bar / 2:
        surrogates = min(int(3 * len(trials) / len(unbeaten) / bar / _SHARE), _MOST_SURROGATES)
        again = spread(judge, panel, [replace(trials[place], surrogates=surrogates) for place in unbeaten])
        for place, verdict in zip(unbeaten, again, strict=True):
            verdicts[place] = verdict
    return list(zip(_q_values(verdicts).tolist(), trials, verdicts, strict=True))


def _q_values(verdicts: list[Verdict]) -> Floats:
    return np.asarray(np.minimum(false_discovery_control([verdict.p for verdict in verdicts]) / _SHARE, 1))


def _edge(pair: tuple[str, str], trial: Trial, verdict: Verdict, q_value: float, established: bool) -> Edge:
    return Edge(
        source=pair[0],
        target=pair[1],
        strength=verdict.bits,
        bits=verdict.bits,
        sign=verdict.sign,
        lag_minutes=trial.lag * BIN_MINUTES,
        q_value=q_value,
        established=established,
    )
