"""Clear edges teach the test where to look for faint ones, and nothing is learnt without them."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from benchmarks.scenarios import World, plant, series_of, simulate
from spillover.estimation.calibrated import find_edges, steps
from spillover.estimation.calibrated.lessons import Clear
from spillover.settings import EstimationSettings

CALM = World(channels=24, days=21, daily=50, inequality=0.1, news=0, mood=0, rhythm=0)
PAIRS = [(f"c{number}", f"c{number + 1}") for number in range(0, 24, 2)]


def taught_and_untaught(messages, monkeypatch):
    series = series_of(messages)
    taught = find_edges(series, EstimationSettings())
    monkeypatch.setattr(steps, "clear_edges", lambda *_: [])
    return taught, find_edges(series, EstimationSettings())


def planted(findings):
    return [lead for lead in findings.leads if (lead.source, lead.target) in PAIRS]


@pytest.mark.parametrize("side", [1, -1], ids=["low scores move most", "high scores move most"])
def test_edges_show_better_once_the_scores_that_they_move_count_for_more(side, monkeypatch):
    rng = np.random.default_rng(0)
    messages = simulate(CALM, rng)
    # A shift shows best where the scores crowd against an end.
    skewed = messages.with_columns(toxicity=expit(side * rng.gamma(2, 0.5, len(messages)) - side))
    taught, untaught = taught_and_untaught(plant(skewed, PAIRS, rng, size=0.4).messages, monkeypatch)
    assert sum(lead.bits for lead in planted(taught)) > 1.1 * sum(lead.bits for lead in planted(untaught))


def test_the_effect_on_skewed_scores_is_not_overstated():
    rng = np.random.default_rng(1)
    messages = simulate(replace(CALM, days=60), rng)
    skewed = messages.with_columns(toxicity=expit(rng.gamma(2, 0.5, len(messages)) - 1))
    moved = plant(skewed, PAIRS, rng, size=0.4).messages.with_columns(logit(pl.col("toxicity")))
    effects = [lead.effect for lead in planted(find_edges(series_of(moved), EstimationSettings()))]
    # The gamma's SD is the root of a half.
    assert np.mean(effects) == pytest.approx(0.4 * np.sqrt(0.5) * np.tanh(1), rel=0.06)


def test_slow_edges_pay_less_for_their_trace_once_several_are_clear():
    rng = np.random.default_rng(2)
    traces = steps.surprise_traces(steps.to_rows(series_of(simulate(CALM, rng)))[0], (steps.LATEST, steps.HOURS), 6)
    traces = [replace(trace, form=replace(trace.form, budget=0.5)) for trace in traces]
    quick, slow = (trace.form.budget for trace in steps.rebudgeted(traces, [Clear(None, 0, 1, 1)] * 1000))
    assert quick + slow == pytest.approx(1)
    assert 0.1 < quick < 0.2


def test_data_without_edges_teaches_nothing(monkeypatch):
    taught, untaught = taught_and_untaught(simulate(replace(CALM, news=0.8), np.random.default_rng(3)), monkeypatch)
    assert taught == untaught
