"""Already-scored messages through the two stream workers: messages a CPU-second, and memory as the replay goes on."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import polars as pl

from benchmarks.cluster_rig import GAP, START, Rig, rig, scored_messages
from spillover.frames import Delivery
from spillover.runtime.cluster.wire import as_json
from spillover.runtime.recent import Recent
from spillover.settings import load_settings
from spillover.store import Store, messages

CHUNK = 50_000
"""Two of these may be under way, since the mock broker keeps only 5 MB a partition."""


def wait_for(system: Rig, count: int) -> None:
    deadline = time.monotonic() + 900
    while system.stored() < count:
        assert time.monotonic() < deadline, f"only {system.stored():,} of {count:,} were stored"
        time.sleep(0.5)


def replay(system: Rig, name: str, count: int, send: Callable[[pl.DataFrame], None]) -> None:
    first, before = system.stored(), system.cpu_seconds()
    for done in range(0, count, CHUNK):
        wait_for(system, first + done - CHUNK)
        if done and done % 500_000 == 0:
            print(f"  after {done:,}: resident MB {system.megabytes()}", flush=True)
        send(scored_messages(first + done, min(CHUNK, count - done)))
    wait_for(system, first + count)
    rates = {part: round(count / (seconds - before[part])) for part, seconds in system.cpu_seconds().items()}
    print(f"{name}, {count:,} messages: a CPU-second {rates}; resident MB {system.megabytes()}", flush=True)


def singly(system: Rig, batch: pl.DataFrame) -> None:
    values = (f'{{"version":1,"messages":[{one}]}}'.encode() for one in as_json(batch))
    system.broker.send("messages", "backfill", zip(batch["channel"], values, strict=True))


def peer(system: Rig, count: int) -> None:
    system.kafka.create_topics(["peer-in", "peer-out"], 12)
    batch = scored_messages(0, count)
    records = zip(batch["channel"], as_json(batch), strict=True)
    system.broker.write(("peer-in", key.encode(), value.encode(), ()) for key, value in records)
    command = [sys.executable, Path(__file__).with_name("cluster_peer.py"), system.kafka.servers, str(count)]
    rate = float(subprocess.run(command, capture_output=True, check=True).stdout)
    print(f"Faust event by event, storing nothing, {count:,} messages: {rate:,.0f} a CPU-second", flush=True)


def ticks(system: Rig) -> None:
    """What the estimator reads: its whole span at first, and then what a tick has changed."""
    recent, total = Recent(), system.stored()
    with Store(load_settings()) as store:
        for name in ("first", "next"):
            end, began = START + total * GAP, time.process_time()
            with store.reading() as view:
                held = len(recent.read(view, end - timedelta(days=29), end))
                seconds = time.process_time() - began
                assert messages.count(view) == total
            print(f"The estimator's {name} read of {held:,} messages: {seconds:.2f} CPU-seconds", flush=True)
            late = scored_messages(total - CHUNK, 1).with_columns(id=pl.lit(f"late {name}"))
            system.broker.deliver(Delivery(pl.concat([scored_messages(total, 600), late])))
            wait_for(system, total := total + 601)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--singly", type=int, default=200_000, help="how many to send one a record")
    parser.add_argument("--peer", type=int, default=20_000)
    options = parser.parse_args()
    with rig() as system:
        if options.peer:
            peer(system, options.peer)
        if options.singly:
            replay(system, "One message a record", options.singly, lambda batch: singly(system, batch))
        replay(
            system,
            "As `ingest file` sends them",
            options.messages,
            lambda batch: system.broker.deliver(Delivery(batch), backfill=True),
        )
        ticks(system)


if __name__ == "__main__":
    main()
