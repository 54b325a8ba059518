"""What an edge says about itself agrees with how the data was made."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.scenarios import START, series_of
from spillover.estimation.calibrated import find_edges
from spillover.estimation.calibrated.others import explained
from spillover.estimation.method import serially
from spillover.frames import TIME
from spillover.records import Edge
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


def chosen_elsewhere(messages, sign=1, curved=False, **own):
    """The figures of the pair, as if another method had called it an edge at 15 minutes."""
    edge = Edge(
        source="source", target="target", strength=0.3, sign=sign, lag_minutes=15, q_value=None, established=True, **own
    )
    return explained(series_of(messages), [edge], serially, curved)[0]


def test_another_methods_edge_gets_the_planted_effect_and_keeps_its_own_figures():
    edge = chosen_elsewhere(driven(0.05, np.random.default_rng(0)), bits=0.7)
    assert edge.effect_low < 0.05 < edge.effect_high < edge.effect_low + 0.01
    assert (edge.strength, edge.bits, edge.q_value, len(edge.evidence)) == (0.3, 0.7, None, 5)


def test_another_methods_false_edge_mostly_has_0_in_its_interval():
    edges = [chosen_elsewhere(driven(0, np.random.default_rng(seed), bins=400)) for seed in range(60)]
    assert sum(edge.effect_low < 0 < edge.effect_high for edge in edges) >= 53


@pytest.mark.parametrize(("effect", "sign"), [(0.05, 1), (-0.05, -1), (0, 0)])
def test_an_edge_without_a_sign_takes_that_of_a_clear_effect(effect, sign):
    assert chosen_elsewhere(driven(effect, np.random.default_rng(0), bins=800), sign=0).sign == sign


@pytest.mark.parametrize("quiet", ["source", "target"])
def test_another_methods_edge_has_no_figures_where_a_channel_hardly_posts(quiet):
    messages = driven(0.05, np.random.default_rng(0), bins=800)
    edge = chosen_elsewhere(
        messages.filter((pl.col("channel") != quiet) | (pl.int_range(pl.len()).over("channel") < 9))
    )
    assert (edge.effect, edge.bits, edge.copying, edge.evidence) == (None, None, None, ())


def test_a_u_has_no_slope_but_has_the_messages_and_the_copying_behind_it():
    rng = np.random.default_rng(3)
    z, copied = rng.normal(size=4000), np.arange(4000) % 2 == 0
    scores = 0.3 + 0.2 * np.abs(np.roll(z, 3)) * copied + 0.05 * rng.normal(size=4000) + 0.16 * ~copied
    source = channel("source", np.repeat(np.arange(4000), 5), np.repeat(0.5 + 0.1 * z, 5))
    target = channel("target", np.arange(4000), scores, origin=np.where(copied, "source", "elsewhere"))
    messages = pl.concat([source, target], how="diagonal")
    edge, by_id = chosen_elsewhere(messages, sign=0, curved=True), dict(messages.select("id", "toxicity").rows())
    assert (edge.sign, len(edge.evidence)) == (0, 5)
    assert abs(edge.effect) < 0.01
    assert edge.copying > 0.8
    assert all(by_id[pair.source_id] > 0.65 and by_id[pair.target_id] > 0.6 for pair in edge.evidence)
