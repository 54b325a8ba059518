from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

from spillover.errors import SpilloverError
from spillover.estimation.method import serially
from spillover.estimation.paper import find_edges
from spillover.estimation.paper.backbone import disparity
from spillover.estimation.paper.recipe import follow_recipe
from spillover.estimation.paper.selection import transfers
from spillover.estimation.paper.slices import cut
from spillover.estimation.series import to_series
from spillover.records import BIN
from spillover.settings import EstimationSettings
from spillover.windowing.rule import windows

START = datetime(2024, 6, 1, tzinfo=UTC)
SETTINGS = EstimationSettings(method="paper")


def by_the_book(values, target, lags=6):
    """The published procedure, with one regression for every quantity."""
    values = values.astype(float)
    present = values[target, lags:]

    def statistic(variables, given):
        def left(chosen):
            columns = np.column_stack([np.ones(len(present)), *(values[c, lags - lag : -lag] for c, lag in chosen)])
            return np.sum((present - columns @ np.linalg.lstsq(columns, present)[0]) ** 2)

        return len(present) * np.log(left(given) / left(given + variables))

    def greedy(candidates, given):
        chosen = []
        while candidates:
            best = max(candidates, key=lambda variable: statistic([variable], given + chosen))
            if stats.chi2.cdf(statistic([best], given + chosen), 1) ** len(candidates) <= 0.99:
                break
            chosen.append(best)
            candidates.remove(best)
        return chosen

    def ranked(chosen):
        return sorted(((statistic([v], own + [w for w in chosen if w != v]), v) for v in chosen), reverse=True)

    own = greedy([(target, lag) for lag in range(1, lags + 1)], []) or [(target, 1)]
    chosen = greedy([(c, lag) for c in range(len(values)) if c != target for lag in range(1, lags + 1)], own)
    while chosen and stats.chi2.sf(ranked(chosen)[-1][0], 1) ** len(chosen) >= 0.01:
        chosen.remove(ranked(chosen)[-1][1])
    if not chosen or stats.chi2.sf(statistic(chosen, own), len(chosen)) >= 0.05:
        return
    for rank, (value, (source, lag)) in enumerate(ranked(chosen), 1):
        if stats.beta.cdf(stats.chi2.sf(value, 1), rank, len(chosen) - rank + 1) >= 0.05:
            return
        yield source, target, lag


@pytest.mark.parametrize("seed", range(5))
def test_engine_selects_what_plain_regressions_do(seed):
    random = np.random.default_rng(seed)
    values = np.cumsum(random.normal(size=(12, 96)) * (random.random((12, 96)) < 0.04), axis=1)
    values += 0.01 * random.normal(size=(12, 96))
    values[:3] = random.normal(size=(3, 96))
    # Channel 3 looks like the best source of 4 until 0 and 1 are both in, and must then be pruned.
    values[3] = values[0] + values[1] + 0.8 * random.normal(size=96)
    values[4] = np.roll(values[0] + values[1], 2) + 0.1 * random.normal(size=96)
    values = values.astype(np.float32)
    expected = {found for target in range(12) for found in by_the_book(values, target)}
    assert {(0, 4, 2), (1, 4, 2)} <= expected
    assert {tuple(row) for row in transfers(SETTINGS, values)[:, :3].tolist()} == expected


def test_independent_noise_gets_a_source_as_often_as_alpha_says():
    slices = np.random.default_rng(0).normal(size=(10, 300, 96)).astype(np.float32)
    with_source = sum(len(set(transfers(SETTINGS, values)[:, 1])) for values in slices)
    # 1% of 3,000, and a little more because chi-squared is only the limit of long slices.
    assert 20 <= with_source <= 70


def test_constant_and_identical_channels_do_not_upset_a_slice():
    values = np.zeros((4, 96), np.float32)
    values[1:3, 40:], values[3, 43:] = 0.3, -0.7
    assert transfers(SETTINGS, values).tolist() == [[1, 3, 3, -1]]


def test_disparity_is_the_smaller_of_the_two_ends():
    pairs = pl.DataFrame({"source": [0, 0, 0, 4, 5], "target": [1, 2, 3, 3, 6], "count": [8, 1, 1, 3, 9]})
    assert pairs.select(disparity()).to_series().to_list() == pytest.approx([0.2**2, 0.9**2, 0.75, 0.25, 1])


def hourly(hours, start=START, end=START + timedelta(days=4)):
    """Each channel posts every hour of its range."""
    rows = [
        (name, str(hour), START + timedelta(hours=hour), np.random.default_rng([ord(name), hour]).random())
        for name, active in hours.items()
        for hour in active
    ]
    messages = pl.DataFrame(rows, ["channel", "id", "time", "toxicity"], orient="row")
    return to_series(messages, windows(messages, start, end), start, end)


def test_weight_is_slices_with_a_transfer_over_the_most_that_any_pair_was_tested():
    def everything_at_two_lags(settings, values):
        pairs = [(source, target) for source in range(len(values)) for target in range(len(values)) if source != target]
        return np.array([(*pair, lag, -1) for pair in pairs for lag in (2, 3)])

    series = hourly({"a": range(96), "b": range(8, 96), "c": range(71, 96), "d": [95]})
    found = follow_recipe(series, SETTINGS, serially, everything_at_two_lags)
    weights = {lead.source + lead.target: lead.strength for lead in found.leads}
    assert weights == {"ab": 1, "ba": 1, **dict.fromkeys(["ac", "ca", "bc", "cb"], 3 / 11)}
    assert {(lead.sign, lead.lag_minutes, lead.q_value) for lead in found.leads} == {(-1, 10, None)}
    assert list(found.not_tested) == ["d"]


def test_slices_follow_the_utc_clock_wherever_the_span_starts():
    def slices(start):
        cuts = cut(hourly(dict.fromkeys("abcde", range(96)), start))
        return [cuts.values[rows].tolist() for rows in cuts.groups()]

    assert len(slices(START)) == 12
    assert slices(START + 7 * BIN) == slices(START)[1:]


def test_day_shift_moves_each_channel_by_its_own_whole_days():
    slices = cut(hourly(dict.fromkeys("abcd", range(96))))
    moves = set(zip(slices.channel, (slices.day_shifted(0).slice - slices.slice) % 12, strict=True))
    assert sorted(move for _, move in moves) == [0, 3, 6, 9]


def test_one_day_cannot_be_shifted():
    assert find_edges(hourly(dict.fromkeys("ab", range(24)), end=START + 300 * BIN), SETTINGS).shifted_edges is None


def test_lag_too_long_for_a_slice_is_refused():
    with pytest.raises(SpilloverError, match="240 or less"):
        find_edges(hourly({"a": [0]}), EstimationSettings(max_lag_minutes=245))
