"""What an edge says about itself agrees with how the data was made."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.scenarios import START, series_of
from spillover.estimation.calibrated import find_edges
from spillover.frames import TIME
from spillover.settings import EstimationSettings

BINS = 10_000


def channel(name, bins, scores, **columns):
    time = pl.Series((np.asarray(bins) * 300 + int(START.timestamp())) * 1_000_000).cast(TIME)
    return pl.DataFrame({"channel": name, "time": time, "toxicity": scores, **columns}).with_columns(
        id=pl.format("{}-{}", "channel", pl.int_range(pl.len()))
    )


def driven(effect, rng, noise=0.1, bins=BINS):
    """The target's mean is `effect` higher 15 minutes after a bin in which the source's window is 1 SD above usual."""
    z = rng.normal(size=bins)
    scores = 0.5 + effect * np.tanh(np.roll(z, 3)) / np.tanh(1) + noise * rng.normal(size=bins)
    source = channel("source", np.repeat(np.arange(bins), 5), np.repeat(0.5 + 0.1 * z, 5))
    return pl.concat([source, channel("target", np.arange(bins), scores)])


def find(messages):
    return find_edges(series_of(messages), EstimationSettings())


def test_an_edge_has_the_planted_lag_effect_and_bits():
    edge = find(driven(0.05, np.random.default_rng(0))).leads[0]
    assert (edge.source, edge.target, edge.established, edge.sign, edge.lag_minutes) == (
        "source",
        "target",
        True,
        1,
        15,
    )
    assert edge.effect == pytest.approx(0.05, rel=0.1)
    # The variance of tanh(z) is 0.394, and a Gaussian channel carries half the logarithm of 1 + signal / noise.
    assert edge.bits == edge.strength == pytest.approx(np.log2(1 + 0.394 * (0.05 / np.tanh(1) / 0.1) ** 2) / 2, rel=0.2)
    assert edge.copying is None


def test_the_interval_covers_the_effect_about_19_times_in_20():
    edges = [find(driven(0.05, np.random.default_rng(seed), bins=800)).leads[0] for seed in range(100)]
    assert 86 <= sum(edge.effect_low < 0.05 < edge.effect_high for edge in edges) <= 99


def test_the_detectable_effect_is_found_about_4_times_in_5():
    effect = find(driven(0, np.random.default_rng(0), bins=800)).detectable_effects["target"]
    found = sum(find(driven(effect, np.random.default_rng(seed), bins=800)).leads[0].established for seed in range(100))
    assert 65 <= found <= 92


def test_evidence_pairs_a_toxic_message_with_its_answer():
    messages = driven(0.05, np.random.default_rng(1))
    by_id = {row["id"]: row for row in messages.iter_rows(named=True)}
    evidence = find(messages).leads[0].evidence
    assert len(evidence) == 5
    assert [pair.weight for pair in evidence] == sorted((pair.weight for pair in evidence), reverse=True)
    for pair in evidence:
        cause, answer = by_id[pair.source_id], by_id[pair.target_id]
        assert (cause["channel"], answer["channel"]) == ("source", "target")
        assert answer["time"] - cause["time"] == timedelta(minutes=15)
        assert min(cause["toxicity"], answer["toxicity"]) > 0.6


@pytest.mark.parametrize("mark", ["origin", "story"])
@pytest.mark.parametrize("every", [1, 2])
def test_copying_is_the_share_of_the_evidence_in_relayed_messages(mark, every):
    rng = np.random.default_rng(2)
    bins, scores, place = np.sort(rng.choice(20_000, 1000, replace=False)), rng.random(1000), pl.int_range(pl.len())
    source, target = channel("source", bins, scores), channel("target", bins + 2, scores)
    marked = pl.when(place % every == 0).then(pl.lit("source") if mark == "origin" else place).alias(mark)
    messages = pl.concat([source.with_columns(story=place), target.with_columns(marked)], how="diagonal")
    edge, reverse = find(messages).leads
    assert (edge.source, edge.established, reverse.established) == ("source", True, False)
    assert edge.copying == pytest.approx(1 / every, abs=0.08)
    assert reverse.copying == 0
