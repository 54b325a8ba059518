"""Messages whose true edges are known: real streams that are shifted or planted, and simulations."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import expit, logit

from spillover.estimation.series import Series, to_series
from spillover.frames import TIME, in_order
from spillover.windowing.rule import span, windows

DAY = 288
BIN_US = 300_000_000
DAY_US = DAY * BIN_US
START = datetime(2024, 6, 1, tzinfo=UTC)
Pair = tuple[str, str]


@dataclass(frozen=True)
class Scenario:
    messages: pl.DataFrame
    edges: frozenset[Pair] = frozenset()


def series_of(messages: pl.DataFrame) -> Series:
    """The series over all the time that the messages span."""
    return to_series(messages, windows(messages, *span(messages)), *span(messages))


def read_scored(path: Path) -> pl.DataFrame:
    """The scored messages of a Parquet file, without their text. `origin` is null where the file names none."""
    table = pl.read_parquet(path)
    origin = next((name for name in ("forward_from", "origin") if name in table.columns), pl.lit(None, pl.String))
    columns = "channel", pl.col("id").cast(pl.String), pl.col("time").cast(TIME), "toxicity"
    return table.select(*columns, origin=origin).drop_nulls("toxicity")


def busiest(messages: pl.DataFrame, count: int | None = None) -> list[str]:
    """Channels by their number of messages."""
    ranked = messages.group_by("channel").len().sort("len", "channel", descending=[True, False])
    return ranked["channel"].to_list()[:count]


def day_shifted(stream: pl.DataFrame, rng: np.random.Generator, days: int | None = None) -> pl.DataFrame:
    """Each channel turned round the span by its own number of whole days, so no edge is left; then its last `days`."""
    time = pl.col("time").to_physical()
    first, last = stream.select(first=time.min() // DAY_US, last=time.max() // DAY_US).row(0)
    length, channels = last - first + 1, busiest(stream)
    shifts = np.resize(rng.permutation(length), len(channels))
    moved = (time + (pl.col("channel").replace_strict(channels, shifts) - first) * DAY_US) % (length * DAY_US)
    kept = stream.filter(moved >= (length - (days or length)) * DAY_US)
    return kept.select("channel", "id", "toxicity", time=(moved + first * DAY_US).cast(TIME))


def random_pairs(channels: list[str], count: int, rng: np.random.Generator) -> list[Pair]:
    """Different ordered pairs."""
    picks = rng.choice(len(channels) * (len(channels) - 1), count, replace=False)
    sources, steps = np.divmod(picks, len(channels) - 1)
    return [(channels[s], channels[(s + step + 1) % len(channels)]) for s, step in zip(sources, steps, strict=True)]


def plant(
    messages: pl.DataFrame,
    pairs: Iterable[Pair],
    rng: np.random.Generator,
    size: float = 0.6,
    lags: tuple[int, int] = (1, 6),
) -> Scenario:
    """Moves the logit of each target's messages by `size` SD x tanh(z), where z is the source's standardised window.

    The window is read at one lag for each pair, drawn from `lags` (bins, both ends included).
    """
    lag_of = {pair: int(rng.integers(lags[0], lags[1] + 1)) for pair in pairs}
    messages = in_order(messages, "channel")
    bins = messages["time"].to_physical().to_numpy() // BIN_US
    bins = bins - bins.min()
    runs = messages["channel"].rle().struct.unnest()
    own = {name: slice(stop - n, stop) for n, name, stop in runs.with_columns(stop=pl.col("len").cum_sum()).rows()}
    base = logit(np.clip(messages["toxicity"].to_numpy(), 1e-6, 1 - 1e-6))
    moved = base.copy()
    pushes = {pair: np.zeros(len(base[own[pair[1]]])) for pair in lag_of}
    stale = set(lag_of)
    # A source may itself be moved, so pushes are redone until they settle. Those of a cycle only come close.
    for _ in range(8):
        for source, target in [pair for pair in lag_of if pair in stale]:
            z = _standard_window(bins[own[source]], expit(moved[own[source]]), bins.max() + 1)
            then = bins[own[target]] - lag_of[source, target]
            push = size * base[own[target]].std() * np.tanh(z[then]) * (then >= 0)
            moved[own[target]] += push - pushes[source, target]
            pushes[source, target] = push
            stale = stale - {(source, target)} | {pair for pair in lag_of if pair[0] == target}
    return Scenario(messages.with_columns(toxicity=expit(moved)), frozenset(lag_of))


def planted(stream: pl.DataFrame, days: int, rng: np.random.Generator, alone: bool = True) -> Scenario:
    """30 edges among the 60 busiest channels of some days of a day-shifted stream, `alone` or with all the others."""
    messages = day_shifted(stream, rng, days)
    channels = busiest(messages, 60)
    kept = messages.filter(pl.col("channel").is_in(channels)) if alone else messages
    return plant(kept, random_pairs(channels, 30, rng), rng)


def _standard_window(bins: np.ndarray, scores: np.ndarray, length: int) -> np.ndarray:
    """The paper's window in every bin as a z-score, and 0 where it has no value."""
    counts = np.bincount(bins, minlength=length)
    upto = np.cumsum(counts)
    remembered = upto - np.concatenate([np.zeros(DAY, int), upto])[:length]
    used = np.where(counts >= 5, counts, np.minimum(remembered, 5))
    totals = np.append(0, np.cumsum(scores))
    values = ((totals[upto] - totals[upto - used]) / np.maximum(used, 1))[used > 0]
    z = np.zeros(length)
    z[used > 0] = (values - values.mean()) / (values.std() or 1)
    return z


@dataclass(frozen=True)
class World:
    """Channels with no edge between them. Sizes are in SDs of one message's own noise."""

    channels: int = 162
    days: int = 28
    daily: float = 60
    """Messages a channel on average, as in the paper."""
    inequality: float = 1.1
    """The SD of the logarithm of the channels' volumes."""
    rhythm: float = 0.2
    """How far toxicity swings with the time of day."""
    mood: float = 0.3
    """Each channel's own drift, which fades over anything from half an hour to two days."""
    news: float = 0.4
    """The SD of what news adds, for a channel of average loading. News also makes channels post more."""
    delay: int = 0
    """Each channel reacts to news with its own delay, of up to this many bins."""
    circles: tuple[int, ...] = ()
    """The sizes of groups that each have further news of their own."""
    tails: float = 30
    """Degrees of freedom of the noise."""
    drift: float = 0
    """The size of each channel's trend, and of a level shift that a third of them take on the same day."""


def simulate(world: World, rng: np.random.Generator) -> pl.DataFrame:
    """Scored messages in bursts, under a daily rhythm and shared news."""
    length = world.days * DAY
    volumes = rng.lognormal(0, world.inequality, world.channels)
    volumes *= world.daily / DAY / volumes.mean()
    everyone = _news(length, rng)
    circles = [news for size in world.circles for news in [_news(length, rng)] * size]
    clock, shift = 2 * np.pi * np.arange(length) / DAY, rng.uniform(0.2, 0.8) * length
    frames = []
    for channel, volume in enumerate(volumes):
        heard = everyone * rng.uniform(0, 2) + (
            circles[channel] * rng.uniform(0.5, 1.5) if channel < len(circles) else 0
        )
        news = world.news * np.roll(heard, rng.integers(world.delay + 1))
        rate = np.exp(np.sin(clock + rng.normal(0, 0.7)) + 0.8 * _wander(length, 4, rng) + 0.5 * np.minimum(news, 3))
        bins = np.repeat(np.arange(length), rng.poisson(rate * volume / rate.mean()))
        level = news + world.mood * _wander(length, 6 * 96 ** rng.random(), rng)
        level += world.rhythm * np.sin(clock + rng.normal(0, 1))
        level += world.drift * (
            rng.normal() * np.linspace(-1, 1, length) + (channel % 3 == 0) * (np.arange(length) > shift)
        )
        toxicity = expit(rng.normal(-2.5, 0.7) + level[bins] + rng.standard_t(world.tails, len(bins)))
        time = np.sort(bins * BIN_US + rng.integers(BIN_US, size=len(bins))) + int(START.timestamp()) * 1_000_000
        frames.append(pl.DataFrame({"channel": f"c{channel}", "time": time, "toxicity": toxicity}))
    return pl.concat(frames).with_columns(pl.col("time").cast(TIME), id=pl.int_range(pl.len()).cast(pl.String))


def surges(world: World, rng: np.random.Generator) -> Scenario:
    """No edge, but every third channel has one outburst: 60 messages in two hours, all among its most toxic."""
    messages = simulate(world, rng)
    bursts = [
        pl.DataFrame(
            {
                "channel": channel,
                "id": [f"surge{number}" for number in range(60)],
                "time": int(START.timestamp()) * 10**6
                + rng.integers((world.days - 1) * DAY_US)
                + rng.integers(24 * BIN_US, size=60),
                "toxicity": np.quantile(messages.filter(channel=channel)["toxicity"], rng.uniform(0.8, 1, 60)),
            }
        ).cast({"time": TIME})
        for channel in busiest(messages)[::3]
    ]
    return Scenario(pl.concat([messages, *bursts], how="diagonal_relaxed"))


def motifs(world: World, rng: np.random.Generator) -> Scenario:
    """In every 8 channels: a chain of three, a source of two, and a two-way pair."""
    messages = simulate(world, rng)
    groups = rng.permutation(busiest(messages)).reshape(-1, 8).tolist()
    links = (0, 1), (1, 2), (3, 4), (3, 5), (6, 7), (7, 6)
    return plant(messages, [(group[source], group[target]) for group in groups for source, target in links], rng)


def _wander(length: int, half_life: float, rng: np.random.Generator) -> np.ndarray:
    kept = 2 ** (-1 / half_life)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=length))


def _news(length: int, rng: np.random.Generator) -> np.ndarray:
    """About three events a day, of very different sizes, each fading over 15 minutes to 3 hours."""
    lives = 3 * 12 ** rng.random(3)
    shocks = rng.exponential(size=(3, length)) * (rng.random((3, length)) < 1 / DAY)
    news = sum(lfilter([1], [1, -(2 ** (-1 / life))], events) for life, events in zip(lives, shocks, strict=True))
    return (news - news.mean()) / (news.std() or 1)
