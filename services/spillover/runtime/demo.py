"""The live system on a simulated election, in a store of its own that is thrown away."""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from spillover.ingest.simulation import VOICES, simulate
from spillover.progress import Progress
from spillover.runtime.clock import fast_clock, wall_clock
from spillover.runtime.live import Live
from spillover.runtime.pipeline import Pipeline, in_batches
from spillover.runtime.scoring import Scoring
from spillover.runtime.serving import listen_for_console, serving
from spillover.runtime.spread import open_spread
from spillover.settings import AlertSettings, ChannelLabels, ConstructSettings, Election, EstimationSettings, Settings
from spillover.store import Store
from spillover.windowing.rule import bin_start

HISTORY = timedelta(days=14)


def run_demo(settings: Settings, speed: float, progress: Progress, started: Callable[[str], None]) -> None:
    """Loads the history, calls `started` with the address once the page is full, and then runs until stopped."""
    with listen_for_console(settings) as listener, TemporaryDirectory(prefix="spillover-demo-") as folder:
        eve = bin_start(wall_clock())
        own = _demo_settings(settings, Path(folder), eve)
        with Store(own) as store, open_spread(own) as spread:
            # The user's own folder has the toxicity model already built.
            pipeline = Pipeline(store, own, Scoring(settings, progress))
            hours = simulate(eve, HISTORY)
            history, done = next(hours), 0
            for batch in in_batches(history):
                pipeline.put(batch)
                progress("Scoring the simulated history", done := done + len(batch), len(history))
            live = Live(store, own, spread, fast_clock(eve, speed), simulated=True)
            progress("Estimating the network", 0, 1)
            live.settle()
            progress("Estimating the network", 1, 1)
            with serving(live, listener) as address, live.working():
                started(address)
                live.feed(pipeline, hours, paced=True)


def _demo_settings(settings: Settings, folder: Path, eve: datetime) -> Settings:
    polling_day = (eve + timedelta(days=1)).date()
    return settings.model_copy(
        update={
            "data": folder,
            "database": None,
            "dask": None,
            "kafka": None,
            "retention_days": None,
            "alerts": AlertSettings(),
            "elections": (Election(name="Simulated election", start=polling_day, end=polling_day + timedelta(days=1)),),
            "constructs": ConstructSettings(min_messages=5_000),
            "estimation": EstimationSettings(),
            "channels": {
                name: ChannelLabels(kind=voice.kind, topic=voice.topic, group=voice.topic)
                for name, voice in VOICES.items()
            },
        }
    )
