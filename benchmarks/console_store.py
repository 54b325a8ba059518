"""A large store for `benchmarks.console`: random messages, a made-up network, alerts and history."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from msgspec.structs import replace

from spillover.frames import SCORED, TIME, conform
from spillover.records import (
    SUPPLIED,
    Alert,
    Channel,
    ChannelMeasures,
    ConstructModel,
    Coverage,
    Edge,
    MessagePair,
    Network,
    NetworkMeasures,
    Relay,
)
from spillover.store import Store, changes, constructs, documents, tables
from spillover.store import messages as stored
from spillover.store.database import execute_frame

END = datetime(2026, 11, 4, 12, tzinfo=UTC)
WINDOW = timedelta(days=28)
START = END - timedelta(days=30)
CONSTRUCTS = ("political", "hate", "political_hate")
EDGES, LEADS, RELAYS, ALERTS_A_DAY = 400, 1000, 5000, 40


def name(number: int) -> str:
    """Channel 0 is the busiest."""
    return str(1_000_000_000 + number)


def _messages(channels: int, count: int, rng: np.random.Generator) -> pl.DataFrame:
    shares = 1 / (np.arange(channels) + 10)
    times = np.sort(rng.integers(changes.to_stored(START), changes.to_stored(END), count))
    frame = pl.DataFrame(
        {
            "channel": pl.Series(map(name, range(channels))).gather(
                rng.choice(channels, count, p=shares / shares.sum())
            ),
            "time": pl.Series(times).cast(TIME),
            "toxicity": rng.beta(1, 6, count),
        }
    )
    id = pl.int_range(pl.len()).over("channel").cast(pl.String)
    text = pl.format("Message {} of {} is about as long as those that people send to a chat.", id, "channel")
    fixed = {"platform": pl.lit("telegram"), "model": pl.lit(SUPPLIED), "language": pl.lit("en")}
    return conform(frame.with_columns(id=id, text=text, **fixed), SCORED)


def _network(messages: pl.DataFrame, rng: np.random.Generator) -> Network:
    score = pl.col("toxicity")
    volumes = (
        messages.filter(pl.col("time") >= END - WINDOW)
        .group_by("channel")
        .agg(messages=pl.len(), scored=pl.len(), toxicity=score.mean(), toxic_share=(score > 0.5).mean())
        .sort("channel")
    )
    drawn = rng.integers(0, len(volumes), (2 * RELAYS, 2)).tolist()
    pairs = list(dict.fromkeys([(name(0), name(1)), *((name(a // 4), name(b)) for a, b in drawn if a // 4 != b)]))
    evidence = tuple(MessagePair(source_id=str(id), target_id=str(id), weight=0.1) for id in range(90, 95))
    same = {"sign": 1, "lag_minutes": 10, "q_value": 0.01, "effect": 0.05, "evidence": evidence}
    leads = [
        Edge(source=source, target=target, strength=rng.uniform(0.01, 0.05), established=place < EDGES, **same)
        for place, (source, target) in enumerate(pairs[: EDGES + LEADS])
    ]

    def measures(row: dict) -> ChannelMeasures:
        gives, takes = (sum(pair[end] == row["channel"] for pair in pairs[:EDGES]) for end in (0, 1))
        placed = {"influence": (gives + 0.2) / EDGES, "community": int(row["channel"]) % 40} if gives + takes else {}
        ties = {"out_degree": gives, "in_degree": takes, "out_strength": gives * 0.03, "in_strength": takes * 0.03}
        return ChannelMeasures(**row, **placed, **ties, detectable_effect=rng.uniform(0.02, 0.1), role="both")

    relayed = {"forwards": 3, "copies": 1, "delay_minutes": 9.0, "toxicity": 0.2, "toxic": 1}
    return Network(
        method="calibrated",
        signal="toxicity",
        seed=0,
        settings={},
        models=(SUPPLIED,),
        start=END - WINDOW,
        end=END,
        leads=tuple(leads),
        channels=tuple(map(measures, volumes.to_dicts())),
        measures=NetworkMeasures(toxic_share=0.02),
        relays=tuple(Relay(source=source, target=target, **relayed) for source, target in pairs[:RELAYS]),
    )


def alert_id(time: datetime, number: int = 0) -> str:
    return f"{time:%Y%m%dT%H%M}-{number:08x}"


RECENT, OLD = END - timedelta(hours=1), START + timedelta(days=1)
"""When the two incidents of a whole platform and 50 of its channels were raised."""


def _alerts(channels: int) -> list[Alert]:
    def alert(time: datetime, number: int, incident: str) -> Alert:
        channel = name(number % channels)
        return Alert(
            kind="surge",
            scope="channel",
            signal="toxicity",
            severity="warning",
            id=alert_id(time, number),
            incident=incident,
            channel=channel,
            reason=f"In {channel}, 8 of 9 messages in 10 minutes scored above 0.50.",
            onset=time - timedelta(minutes=10),
            start=time,
            end=None if time >= RECENT else time + timedelta(hours=1),
            evidence=tuple((channel, str(id)) for id in range(10)),
        )

    times = [START + timedelta(days=step / ALERTS_A_DAY) for step in range(30 * ALERTS_A_DAY)]
    found = [alert(time, 100 + number, alert_id(time, 100 + number)) for number, time in enumerate(times)]
    for time in (RECENT, OLD):
        found += [alert(time, number, alert_id(time)) for number in range(50)]
        found.append(replace(alert(time, 50, alert_id(time)), scope="platform", channel="telegram"))
    return found


def fill(store: Store, channels: int, count: int) -> None:
    rng = np.random.default_rng(0)
    messages = _messages(channels, count, rng)
    network = _network(messages, rng)
    with store.writing() as connection:
        stored.claim_series(connection, messages)
        for first in range(0, count, 100_000):
            batch = messages.slice(first, 100_000)
            # They are all new, so the checks of `stored.write` would only take time.
            execute_frame(connection, tables.messages.insert(), batch)
            scores = pl.DataFrame(rng.uniform(0.1, 0.6, (len(batch), 3)).round(4), list(CONSTRUCTS), orient="row")
            constructs.write(connection, "1", pl.int_range(len(batch), eager=True) + first + 1, scores)
        model = ConstructModel(version="1", vectors="1", names=CONSTRUCTS, definitions=CONSTRUCTS, trained_to=END)
        constructs.show(connection, model)
        for number in range(channels):
            key = {"platform": "telegram", "channel": name(number)}
            down = END - timedelta(hours=5 if number % 2 else 300)
            documents.put(connection, Channel(**key, label=f"Channel {number}", link="https://t.me/c/1/"), name(number))
            periods = (START, down), (down + timedelta(hours=1), END)
            documents.put(connection, Coverage(**key, periods=periods), name(number))
        for alert in _alerts(channels):
            documents.put(connection, alert, alert.id)
        for days in range(1, 29):
            end = END - timedelta(days=days)
            documents.put(connection, replace(network, start=end - WINDOW, end=end), f"{end:%Y-%m-%d}")
        documents.put(connection, network)
