"""The one-process driver: feeding, estimating, training and serving, each in a thread, joined by the store."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.estimation.method import Item, Result, Shared, Spread
from spillover.presentation.health import Health
from spillover.progress import Progress
from spillover.records import Input, Network
from spillover.runtime.alerts import Alerter
from spillover.runtime.clock import Clock, fast_clock, wall_clock
from spillover.runtime.constructs import check_signal
from spillover.runtime.forgetting import retain
from spillover.runtime.jobs import Schedule, StoppedError
from spillover.runtime.pipeline import Pipeline, in_batches
from spillover.runtime.retraining import Retrainer
from spillover.runtime.scoring import Scoring
from spillover.runtime.serving import listen_for_console, serving
from spillover.runtime.sinks import Sink, feed
from spillover.runtime.spread import open_spread
from spillover.runtime.ticks import Ticker
from spillover.runtime.view import REPORT_SECONDS, EstimatorReport, View
from spillover.settings import Settings
from spillover.store import Store, documents

ESTIMATING = "estimating"
"""The job that only one process on a store may have."""


class Live(View):
    """A view that estimates and trains for itself: the heart of `run`, and of the estimator worker."""

    _following, _follow_seconds = "Estimation", 0.25

    def __init__(self, store: Store, settings: Settings, spread: Spread, clock: Clock, *, simulated: bool) -> None:
        check_signal(settings)
        super().__init__(store, settings, clock, simulated=simulated)
        self._spread = spread
        self._follower = self._ticker = Ticker(store, settings, self._spread_unless_stopped, clock)
        self._retrainer = Retrainer(store, settings, self._jobs.unless_stopped) if settings.constructs.enabled else None
        self._alerter = Alerter(store, settings, clock)
        self._alerted = 0
        self.watchful = False
        """Whether outages are told of. Off while the data is not meant to be live."""
        with store.reading() as connection:
            self._inherited = documents.get(connection, Network)

    def _spread_unless_stopped(
        self, work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> list[Result]:
        self._jobs.unless_stopped()
        return self._spread(work, shared, items)

    def report(self) -> EstimatorReport:
        ticker, retrainer = self._ticker, self._retrainer
        return EstimatorReport(
            reported=wall_clock(),
            estimates=ticker.estimates,
            skipped_ticks=ticker.skipped_ticks,
            seconds=ticker.seconds,
            construct_readiness=retrainer.readiness if retrainer else None,
            problems=(*self._jobs.problems, *self._alerter.problems),
            notices=retrainer.faults if retrainer else (),
        )

    def schedule(self) -> Schedule:
        return {
            **super().schedule(),
            "Alerting": (self._alert, 0.25),
            "Watching for outages": (self._watch, 5),
            "Retention": (lambda: retain(self.store, self.settings, self._clock()), 60),
            "Construct training": (self.train, 2),
            "Reporting": (self._store_report, REPORT_SECONDS),
        }

    def close(self) -> None:
        """Waits a few seconds for the alerts' notices that are on their way."""
        self._alerter.close()

    def _alert(self) -> None:
        estimates, analysis = self._ticker.estimates, self._ticker.analysis
        if analysis and estimates != self._alerted:
            self._alerter.step(analysis, self._inherited)
            self._alerted = estimates

    def _watch(self) -> None:
        if self.watchful:
            self._alerter.watch(Health(self.status(), self.analysis()))

    def _store_report(self) -> None:
        with self.store.writing() as connection:
            documents.put(connection, self.report())

    def feed(self, sink: Sink, batches: Iterable[pl.DataFrame], *, paced: bool) -> None:
        feed(sink, batches, self._clock if paced else None, self.stop)

    def train(self) -> None:
        if self._retrainer and (latest := self._ticker.latest()):
            self._retrainer.step(latest)

    def settle(self) -> None:
        """Brings the constructs, the network and the alerts up to date with the store."""
        with suppress(StoppedError):
            self.train()
            self._ticker.step(at_once=True)
            self._alert()


def run(
    settings: Settings,
    replay: Sequence[Path],
    speed: float | None,
    progress: Progress,
    started: Callable[[str, tuple[Input, ...]], None],
    *,
    once: bool,
) -> None:
    """Runs until stopped or, with `once`, until the replay is stored and estimated."""
    with listen_for_console(settings) as listener, _alone(settings) as store, open_spread(settings) as spread:
        pipeline = Pipeline(store, settings, Scoring(settings, progress))
        pending, inputs = pipeline.open_files(replay) if replay else (None, ())
        clock = fast_clock(pending["time"][0], speed) if speed and pending is not None and len(pending) else wall_clock
        live = Live(store, settings, spread, clock, simulated=False)
        with closing(live), serving(live, listener) as address:
            with live.working():
                started(address, inputs)
                live.feed(pipeline, () if pending is None else in_batches(pending), paced=bool(speed))
                if not live.stop.is_set():
                    pipeline.close_files()
                live.watchful = not once and clock is wall_clock
                while not once and not live.stop.wait(1):
                    if not store.held():
                        raise SpilloverError(f"The connection to {store.name} was lost. Start `spillover run` again.")
            if not live.stop.is_set():
                live.settle()


@contextmanager
def _alone(settings: Settings) -> Iterator[Store]:
    with Store(settings) as store, store.exclusive(ESTIMATING) as held:
        if held is None:
            raise SpilloverError(
                f"Another `spillover run`, or an estimator, is using {store.name}. Stop it, or set SPILLOVER_DATA."
            )
        yield held
