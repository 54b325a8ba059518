"""How long the console's pages take over a large store: python -m benchmarks.console FOLDER

The store is made in FOLDER on the first run (2 GB). Each page is asked for as the first request of a new console, as
the first after a new tick, and again. Times are the server's, without the network and the browser.
"""

import argparse
import dataclasses
import time
from pathlib import Path
from statistics import median

from fastapi.testclient import TestClient
from msgspec.structs import replace

from benchmarks.console_store import END, OLD, RECENT, alert_id, fill, name
from spillover.frames import Analysis
from spillover.records import Network, Status
from spillover.runtime.desk import console
from spillover.runtime.view import View
from spillover.settings import Settings
from spillover.store import Store, documents

TICKS = 3
PAGES = {
    "Now": "/",
    "Incidents": "/incidents",
    "Incident of 51 alerts": f"/incidents/{alert_id(RECENT)}",
    "The same, older than the network": f"/incidents/{alert_id(OLD)}",
    "Alert": f"/alerts/{alert_id(RECENT, 1)}",
    "Network": "/network",
    "An earlier day's network": "/network?day=2026-10-20",
    "Channels": "/channels",
    "The busiest channel": f"/channel?id={name(0)}",
    "Its most toxic messages": f"/channel?id={name(0)}&order=toxic",
    "Edge": f"/edge?source={name(0)}&target={name(1)}",
    "Constructs": "/constructs",
    "/api/network": "/api/network",
    "/metrics": "/metrics",
}


class Ticking:
    """A view whose `tick` gives a new analysis, in which one more edge has gone."""

    def __init__(self, view: View, analysis: Analysis) -> None:
        self._view, self._analysis = view, analysis

    def tick(self) -> None:
        network = self._analysis.network
        leads = (network.leads[0], *network.leads[2:], replace(network.leads[1], established=False))
        self._analysis = dataclasses.replace(self._analysis, network=replace(network, leads=leads))

    def analysis(self) -> Analysis:
        return self._analysis

    def status(self) -> Status:
        return self._view.status()


def timed(client: TestClient, path: str) -> tuple[float, float]:
    """CPU and wall milliseconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    client.get(path).raise_for_status()
    return 1000 * (time.process_time() - cpu), 1000 * (time.perf_counter() - wall)


def measure(view: View, analysis: Analysis) -> None:
    print("| Page | First ever | First after a tick | Again |\n|---|--:|--:|--:|")
    for title, path in PAGES.items():
        ticking = Ticking(view, analysis)
        with TestClient(console(ticking, view.store, view.settings), base_url="http://localhost") as client:
            first, fresh, again = [timed(client, path)], [], []
            for _ in range(TICKS):
                ticking.tick()
                fresh.append(timed(client, path))
                again.append(timed(client, path))
        cells = ([median(column) for column in zip(*runs, strict=True)] for runs in (first, fresh, again))
        print(f"| {title} | {' | '.join(f'{cpu:.0f} ({wall:.0f})' for cpu, wall in cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--channels", type=int, default=2000)
    parser.add_argument("--messages", type=int, default=5_000_000)
    options = parser.parse_args()
    settings = Settings(data=options.folder, database=None)
    with Store(settings) as store:
        with store.reading() as connection:
            made = documents.get(connection, Network)
        if not made:
            fill(store, options.channels, options.messages)
        view = View(store, settings, lambda: END)
        for job, _ in view.schedule().values():
            job()
        analysis = view.analysis()
        print(f"{view.status().messages:,} stored, {len(analysis.messages):,} in the network's span. CPU ms (wall ms).")
        measure(view, analysis)


if __name__ == "__main__":
    main()
