"""Analyses built by hand, so that these tests depend on no estimator."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from spillover.frames import SCORED, Analysis, conform
from spillover.records import (
    ChannelMeasures,
    Edge,
    Input,
    Manifest,
    MessagePair,
    Network,
    NetworkMeasures,
    Relay,
    Status,
)
from spillover.windowing import rule

START = datetime(2024, 6, 1, tzinfo=UTC)
MARKUP = '<img src=x onerror="window.ran=1"></script><a href="#x">link</a> %{x} &amp;'


def at(minutes):
    return START + timedelta(minutes=minutes)


def messages_of(rows, **constructs):
    """From (channel, minute, toxicity). A message's id is its place among the rows."""
    frame = pl.DataFrame(
        [
            ("test", channel, str(id), at(minute), f"text {id} of {channel}", score)
            for id, (channel, minute, score) in enumerate(rows)
        ],
        {name: SCORED[name] for name in ("platform", "channel", "id", "time", "text", "toxicity")},
        orient="row",
    )
    columns = [pl.Series(name, values, pl.Float64) for name, values in constructs.items()]
    return conform(frame, SCORED).with_columns(columns).sort("time", maintain_order=True)


def chatter(names, each=40, minutes=3 * 1440):
    """Channel number `n` wrote the messages with ids from `n * each`."""
    random = np.random.default_rng(0)
    levels = random.uniform(1, 4, len(names))
    rows = [
        (name, float(minute), float(random.beta(level, 8)))
        for name, level in zip(names, levels, strict=True)
        for minute in np.sort(random.uniform(0, minutes, each))
    ]
    return messages_of(rows, hate=random.uniform(0.2, 0.4, len(rows)))


def edge(source, target, pair=None, **fields):
    figures = {"strength": 0.031, "bits": 0.031, "sign": 1, "lag_minutes": 15, "q_value": 0.004, "established": True}
    figures |= {"effect": 0.052, "effect_low": 0.027, "effect_high": 0.077, "copying": 0.25}
    evidence = (MessagePair(source_id=str(pair[0]), target_id=str(pair[1]), weight=0.2),) if pair else ()
    return Edge(source=source, target=target, evidence=evidence, **figures | fields)


def lead(source, target, pair=None):
    return edge(source, target, pair, established=False, q_value=0.4)


def relay(source, target):
    return Relay(source=source, target=target, forwards=7, copies=2, delay_minutes=12.0, toxicity=0.3, toxic=1)


def _channels(messages, edges):
    score = pl.col("toxicity")
    volumes = messages.group_by("channel", maintain_order=True).agg(
        messages=pl.len(), scored=score.count(), toxicity=score.mean(), toxic_share=(score > 0.5).mean()
    )
    for place, row in enumerate(volumes.to_dicts()):
        gives, takes = (sum(getattr(edge, end) == row["channel"] for edge in edges) for end in ("source", "target"))
        if row["scored"] < 30:
            yield ChannelMeasures(**row, not_tested=f"too few bins: it has {row['scored']}")
        elif gives or takes:
            influence, role = (gives + 0.3) / (2 * len(edges)), "influencer" if gives > takes else "follower"
            figures = {"influence": influence, "out_degree": gives, "in_degree": takes, "community": 1, "role": role}
            yield ChannelMeasures(**row, **figures, kind=("chat", "channel")[place % 2], detectable_effect=0.04)
        else:
            yield ChannelMeasures(**row, role="unconnected", detectable_effect=0.05 + place / 1000)


def analysis_of(messages, leads=(), simulated=False, periods=(), **fields):
    start, end = rule.span(messages) if len(messages) else (at(0), at(5))
    network = {
        "method": "calibrated",
        "signal": "toxicity",
        "start": start,
        "end": end,
        "seed": 0,
        "settings": {"false_discovery_rate": 0.05},
        "models": ("model-1",),
        "leads": tuple(leads),
        "channels": tuple(_channels(messages, [lead for lead in leads if lead.established])),
        "measures": NetworkMeasures(toxic_share=(messages["toxicity"] > 0.5).mean()),
    } | fields
    signals = ["toxicity", *(name for name in messages.columns if name not in SCORED)]
    windows = {signal: rule.windows(messages, network["start"], network["end"], signal) for signal in signals}
    return Analysis(messages, windows, Network(**network), simulated, tuple(periods))


def usual(**fields):
    """Two edges, a lead and a relay among four channels, one of which is named in markup."""
    leads = [edge("alpha", "beta", (3, 45)), edge(MARKUP, "beta", (120, 50)), lead("gamma", "alpha")]
    fields = {"leads": leads, "relays": (relay("alpha", "gamma"),)} | fields
    return analysis_of(chatter(["alpha", "beta", "gamma", MARKUP]), **fields)


def two_periods():
    """An analysis whose edges are all in its second day, and the changes."""
    periods = [usual(start=at(0), end=at(1440), leads=[]).network, usual(start=at(1440), end=at(2880)).network]
    change = {"start": at(1440), "source": "alpha", "target": "beta", "change": "new"}
    return usual(periods=periods), pl.DataFrame([change | {"effect_before": None, "effect_after": 0.052}])


def manifest_of(analysis, **fields):
    rows = len(analysis.messages)
    described = {
        "version": "1.2.3",
        "simulated": analysis.simulated,
        "inputs": (Input(name="messages.csv", sha256="ab" * 32, rows=rows, skipped={}),),
        "messages": rows,
        "skipped": {},
        "unscored": {},
        "models": {"toxicity": ("model-1",)},
        "settings": {},
        "seed": 0,
        "start": analysis.network.start,
        "end": analysis.network.end,
    }
    return Manifest(**described | fields)


class View:
    """A running system whose clock stands at the end of its network, unless `fields` say otherwise."""

    def __init__(self, latest=None, **fields):
        self.latest, self.fields = latest, fields

    def analysis(self):
        return self.latest

    def status(self):
        status = {"now": START, "simulated": False, "messages": 0, "unscored": {}, "latest_message": None}
        if self.latest:
            times = self.latest.messages["time"]
            status |= {"now": self.latest.network.end, "messages": len(times), "latest_message": times.max()}
        return Status(**status | self.fields)
