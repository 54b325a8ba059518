"""How well alerts find planted bursts, and how often they fire on shuffled and on real scores.

python -m benchmarks.alerts SCORED_FILE... [--seed N]
"""

import argparse
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from spillover.frames import SCORED, TIME, conform, in_order
from spillover.ingest.files import read_files
from spillover.records import TOXIC_ABOVE, Alert
from spillover.runtime.backtest import backtest
from spillover.settings import Settings

BUSY, BURSTS_EACH, BURST = 20, 10, 8
WITHIN = timedelta(minutes=15)
_MINUTE_US = 60_000_000
_DAY_US = 1440 * _MINUTE_US


def busiest(messages: pl.DataFrame) -> list[str]:
    return messages["channel"].value_counts().sort("count", "channel", descending=True)["channel"][:BUSY].to_list()


def planted(messages: pl.DataFrame, hostile: np.ndarray, rng: np.random.Generator) -> pl.DataFrame:
    """Bursts a minute apart, from the stream's second week on and two days apart in a channel.

    Half begin beside one of the channel's messages, and half at any time between its first and its last.
    """
    bursts, earliest = [], messages["time"].to_physical()[0] + 7 * _DAY_US
    for channel in busiest(messages):
        times = messages.filter(channel=channel)["time"].to_physical().to_numpy()
        times, starts = times[times > earliest], list[int]()
        for _ in range(100 * BURSTS_EACH if len(times) > 1 else 0):
            start = int(rng.choice(times) + 1 if len(starts) % 2 else rng.integers(times[0], times[-1]))
            if len(starts) < BURSTS_EACH and all(abs(start - other) > 2 * _DAY_US for other in starts):
                starts.append(start)
        bursts += [(channel, start, start + step * _MINUTE_US) for start in starts for step in range(BURST)]
    frame = pl.DataFrame(bursts, ["channel", "began", "time"], orient="row").cast({"began": TIME, "time": TIME})
    return frame.with_columns(
        platform=pl.lit(messages["platform"][0]),
        id=pl.format("planted-{}", pl.int_range(pl.len())),
        toxicity=rng.choice(hostile, len(frame)),
    )


def delays(bursts: pl.DataFrame, alerts: list[Alert]) -> list[float]:
    """Minutes from a burst's first message to its channel's own alert, for those found in time."""
    surges = [alert for alert in alerts if (alert.kind, alert.scope) == ("surge", "channel")]
    found = (
        min((a.start - began for a in surges if a.channel == channel and began <= a.start), default=WITHIN * 2)
        for channel, began in bursts.select("channel", "began").unique().rows()
    )
    return [delay / timedelta(minutes=1) for delay in found if delay <= WITHIN]


def report_planted(messages: pl.DataFrame, settings: Settings, rng: np.random.Generator) -> None:
    scores = messages["toxicity"].drop_nulls().to_numpy()
    toxic = scores[scores > TOXIC_ABOVE]
    kinds = {
        "above 0.5": toxic,
        "above 0.5, but 1 in 5 an ordinary one": np.append(toxic, rng.choice(scores, len(toxic) // 4)),
        "in the top twentieth": scores[scores >= np.quantile(scores, 0.95)],
    }
    # Without the texts there are no relays to look for.
    bare = messages.with_columns(text=pl.lit(None, pl.String))
    for name, hostile in kinds.items():
        bursts = planted(messages, hostile, rng)
        result = backtest(in_order(pl.concat([bare, conform(bursts, SCORED)])), 0, settings)
        total, found = len(bursts) // BURST, {level: delays(bursts, alerts) for level, alerts in result.alerts.items()}
        shares = ", ".join(f"{level} {len(each) / total:.1%}" for level, each in found.items())
        print(f"  {total} bursts of scores {name}: {shares}; median {np.median(found['normal']):.0f} min")


def report_shuffled(messages: pl.DataFrame, settings: Settings, seed: int) -> None:
    order = pl.Series(np.random.default_rng(seed).random(len(messages)))
    shuffled = messages.with_columns(order=order).with_columns(pl.col("toxicity").sort_by("order").over("channel"))
    result, busy = backtest(shuffled.drop("order"), 7, settings), busiest(messages)
    weeks = messages.select("channel", pl.col("time").dt.truncate("1w")).unique()
    busy_weeks = len(weeks.filter(pl.col("channel").is_in(busy)))
    print(f"  Shuffled: {len(weeks):,} channel-weeks with a message, {busy_weeks:,} of them in the {BUSY} busiest")
    for level, alerts in result.alerts.items():
        among = sum(alert.channel in busy for alert in alerts)
        print(
            f"    {level}: {len(alerts)} alerts, {100 * len(alerts) / len(weeks):.2f} in 100 channel-weeks; "
            f"{100 * among / busy_weeks:.2f} in the busiest"
        )


def report_real(messages: pl.DataFrame, settings: Settings) -> None:
    began = time.process_time()
    result = backtest(messages, 7, settings)
    print(f"  Real: {result.days:.0f} days, {result.channels} channels, {time.process_time() - began:.1f} CPU-seconds")
    for row in result.rates().iter_rows(named=True):
        rate = 100 * row["alerts"] / result.days / result.channels
        kinds = ", ".join(f"{row[kind]} {kind}" for kind in ("surge", "relay", "edge", "influence", "critical"))
        print(f"    {row['sensitivity']}: {rate:.3f} a day for 100 channels ({kinds}; {row['incidents']} incidents)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="tables with channel, time and toxicity")
    parser.add_argument("--seed", type=int, default=100, help="the thresholds were chosen on seeds below 100")
    arguments, settings = parser.parse_args(), Settings(threads=1)
    for path in arguments.files:
        messages = conform(read_files([path]).messages(), SCORED)
        print(f"{path.name}: {len(messages):,} messages, {(messages['toxicity'] > TOXIC_ABOVE).mean():.1%} above 0.5")
        report_planted(messages, settings, np.random.default_rng(arguments.seed))
        report_shuffled(messages, settings, arguments.seed)
        report_real(messages, settings)


if __name__ == "__main__":
    main()
