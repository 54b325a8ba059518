"""From ingestion to a stored score, at 100 real messages a second, with the real model, and beside a backfill."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import sqlalchemy as sa

from benchmarks.cluster_rig import Rig, rig, scored_messages
from spillover.frames import Delivery
from spillover.settings import load_settings
from spillover.store import Store, tables

RATE, DELIVERIES = 100, 10
"""Each second."""


def unscored(texts: pl.Series, first: int) -> pl.DataFrame:
    unknown = {"toxicity": pl.lit(None, pl.Float64), "model": pl.lit(None, pl.String)}
    return scored_messages(first, len(texts)).with_columns(text=texts, **unknown)


def arrivals(ids: set[str], seconds: float) -> dict[str, float]:
    """When each was first seen in the store, by a reader that asks 20 times a second."""
    seen, last, row, deadline = {}, 0, tables.messages.c, time.monotonic() + seconds
    with Store(load_settings()) as store:
        while len(seen) < len(ids):
            assert time.monotonic() < deadline, f"only {len(seen):,} of {len(ids):,} were stored"
            with store.reading() as view:
                rows = view.execute(sa.select(row.number, row.id).where(row.number > last)).all()
            seen |= {id: time.monotonic() for _, id in rows if id in ids}
            last = max((number for number, _ in rows), default=last)
            time.sleep(0.05)
    return seen


def measure(system: Rig, messages: pl.DataFrame) -> np.ndarray:
    """Seconds from when each was due to be sent, so that a producer that falls behind counts too."""
    due, began = {}, time.monotonic() + 1
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(arrivals, set(messages["id"]), 600 + len(messages) / RATE)
        for number, batch in enumerate(messages.iter_slices(RATE // DELIVERIES)):
            due |= dict.fromkeys(batch["id"], began + number / DELIVERIES)
            time.sleep(max(began + number / DELIVERIES - time.monotonic(), 0))
            system.broker.deliver(Delivery(batch))
        return np.array([seen - due[id] for id, seen in watching.result().items()])


def report(name: str, system: Rig, messages: pl.DataFrame) -> None:
    before, backfilled = system.cpu_seconds(), system.stored(lane="backfill")
    p50, p99, most = np.percentile(measure(system, messages), [50, 99, 100])
    cores = {part: round((now - before[part]) * RATE / len(messages), 2) for part, now in system.cpu_seconds().items()}
    print(
        f"{name}: median {p50:.2f} s, p99 {p99:.2f} s, most {most:.2f} s; cores used {cores}; "
        f"{system.stored(lane='backfill') - backfilled:,} backfilled meanwhile; load {os.getloadavg()[0]:.1f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a CSV file with a `text` column")
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    count = RATE * options.seconds
    texts = pl.read_csv(options.file, columns=["text"]).to_series().drop_nulls().unique(maintain_order=True).shuffle(0)
    live, beside, history = (
        texts.sample(size, with_replacement=size > len(texts), seed=size) for size in (count, count + 1, 10 * count)
    )
    print(f"{len(texts):,} distinct texts, of {texts.str.len_chars().mean():.0f} characters on average")
    with rig() as system:
        measure(system, unscored(texts.head(10), 0))  # loads the model
        report("Live only", system, unscored(live, 10**6))
        system.broker.deliver(Delivery(unscored(history, 0).slice(10)), backfill=True)
        report("Beside a backfill", system, unscored(beside, 2 * 10**6))


if __name__ == "__main__":
    main()
