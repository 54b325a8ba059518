"""What holds for every method."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cache, partial
from typing import get_args

import msgspec
import numpy as np
import polars as pl
import pytest

from benchmarks.scenarios import START, World, plant, simulate
from spillover.errors import SpilloverError
from spillover.estimation import idtxl, network
from spillover.estimation.method import Findings
from spillover.estimation.paper.selection import transfers
from spillover.frames import SCORED, conform
from spillover.records import BIN, Method, Network
from spillover.settings import EstimationSettings
from spillover.windowing.rule import windows

END = START + timedelta(days=16)


@pytest.fixture(params=get_args(Method))
def method(request, monkeypatch):
    """IDTxl is not installed, so our engine stands in for its one slice."""
    monkeypatch.setattr(idtxl, "transfers", transfers)
    return request.param


@cache
def stream():
    """Ten channels, of which c0 drives c1 from 15 minutes earlier."""
    random = np.random.default_rng(0)
    messages = simulate(World(channels=10, days=16, daily=400, inequality=0.2, news=0.1), random)
    return conform(plant(messages, [("c0", "c1")], random, size=2, lags=(3, 3)).messages, SCORED)


def estimate(messages, method, *, start=START, end=END, signal="toxicity", leads=1000, **options):
    settings = EstimationSettings(method=method, signal=signal, leads=leads)
    found = network.estimate(messages, windows(messages, start, end, signal), start, end, settings, **options)
    # JSON has no NaN, and decoding checks every field's type.
    assert msgspec.json.decode(msgspec.json.encode(found), type=Network) == found
    return found


@cache
def reference(method):
    return estimate(stream(), method)


def test_planted_edge_comes_first_with_its_sign_and_lag(method):
    found = reference(method)
    best = found.leads[0]
    assert (best.source, best.target, best.sign, best.lag_minutes, best.established) == ("c0", "c1", 1, 15, True)
    assert found.leads[: len(found.edges)] == found.edges
    assert len({(lead.source, lead.target) for lead in found.leads if lead.source != lead.target}) == len(found.leads)
    assert {channel.channel: channel.role for channel in found.channels}["c0"] == "influencer"


def test_planted_edge_explains_itself(method):
    best = reference(method).leads[0]
    assert best.bits > 0
    assert 0 < best.effect_low < best.effect < best.effect_high
    channel_of = dict(stream().select("id", "channel").rows())
    assert [(channel_of[pair.source_id], channel_of[pair.target_id]) for pair in best.evidence] == [("c0", "c1")] * 5


def test_edges_are_kept_when_no_leads_are_asked_for(method):
    assert estimate(stream(), method, leads=0).leads == reference(method).edges


def test_names_row_order_and_threads_change_nothing(method):
    def threaded(work, shared, items):
        with ThreadPoolExecutor(3) as pool:
            return list(pool.map(partial(work, shared), items))

    names = {f"c{number}": f"renamed{9 - number}" for number in range(10)}
    changed = stream().with_columns(pl.col("channel").replace(names)).sample(fraction=1, shuffle=True, seed=0)
    text = msgspec.json.encode(estimate(changed, method, spread=threaded)).decode()
    for name, new in names.items():
        text = text.replace(new, name)
    assert msgspec.json.decode(text, type=Network) == reference(method)


def test_network_can_be_built_on_a_construct(method):
    messages = stream().with_columns(hate="toxicity", toxicity=pl.lit(0.25))
    found = estimate(messages, method, signal="hate")
    assert found.leads == reference(method).leads
    assert {channel.toxicity for channel in found.channels} == {0.25}


def test_messages_outside_the_span_are_not_counted(method):
    start, end = START + timedelta(days=2) + BIN, START + timedelta(days=3)
    found = estimate(stream(), method, start=start, end=end)
    assert sum(channel.messages for channel in found.channels) == sum(start <= time < end for time in stream()["time"])


@pytest.mark.parametrize(
    "reduce",
    [
        lambda messages: messages.clear(),
        lambda messages: messages.head(1),
        lambda messages: messages.filter(pl.col("channel") == "c0"),
        lambda messages: messages.with_columns(toxicity=pl.lit(None, pl.Float64)),
        lambda messages: messages.with_columns(toxicity=pl.lit(0.3)),
        lambda messages: messages.with_columns(time=END - BIN),
    ],
    ids=["no message", "one message", "one channel", "no score", "one score", "one bin"],
)
def test_data_with_nothing_to_find_gives_an_empty_network(method, reduce):
    messages = reduce(stream())
    found = estimate(messages, method)
    assert not found.edges
    assert found.measures.density is None
    assert {channel.channel for channel in found.channels} == set(messages["channel"])
    assert all(channel.not_tested or channel.scored > 1000 for channel in found.channels)


def test_channel_with_too_little_data_says_so(method):
    late = stream().head(1).with_columns(channel=pl.lit("late"), time=END - BIN)
    channel = estimate(pl.concat([stream(), late]), method).channels[-1]
    assert (channel.channel, channel.role) == ("late", None)
    assert channel.not_tested


def test_unknown_signal_is_refused_with_the_choices():
    with pytest.raises(SpilloverError, match="Choose from toxicity, hate"):
        network.estimate(stream().with_columns(hate=0.0), pl.DataFrame(), START, END, EstimationSettings(signal="joy"))


def test_only_a_live_tick_of_the_same_method_hands_on_its_edges(monkeypatch):
    previous, seen = reference("calibrated"), []

    def method(series, settings, spread, standing):
        seen.append(standing)
        return Findings((), {})

    monkeypatch.setattr(network, "method_named", lambda name: method)
    estimate(stream(), "calibrated", previous=previous)
    estimate(stream(), "calibrated", live=True)
    estimate(stream(), "paper", previous=previous, live=True)
    estimate(stream(), "calibrated", previous=previous, live=True)
    assert seen == [None, set(), set(), {("c0", "c1")}]
