"""The one-process driver: feeding, estimating, training and serving, each in a thread, joined by the store."""

import logging
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import uvicorn

from spillover.errors import SpilloverError
from spillover.estimation.method import Spread
from spillover.frames import Analysis
from spillover.presentation.console import create_app
from spillover.progress import Progress
from spillover.records import Input, Status
from spillover.runtime.clock import Clock, fast_clock, wall_clock
from spillover.runtime.pipeline import Pipeline, in_batches
from spillover.runtime.retraining import Retrainer
from spillover.runtime.scoring import Scoring
from spillover.runtime.spread import open_spread
from spillover.runtime.ticks import Ticker
from spillover.settings import Settings
from spillover.store import Store
from spillover.store import messages as stored
from spillover.store.database import revision

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 10
log = logging.getLogger(__name__)


class _StoppedError(Exception):
    """Ends a long job when the process is asked to stop."""


class Live:
    """A running system, and the view of it that the page and the metrics read."""

    def __init__(self, store: Store, settings: Settings, spread: Spread, clock: Clock, *, simulated: bool) -> None:
        self.stop = threading.Event()
        self._store = store
        self._clock = clock
        self._simulated = simulated
        self._ticker = Ticker(store, settings, spread, clock)
        self._retrainer = Retrainer(store, settings, self._unless_stopped) if settings.constructs.enabled else None
        self._problems: dict[str, str] = {}
        self._counted: tuple[int, float, int, dict[str, int]] = (-1, 0.0, 0, {})

    def analysis(self) -> Analysis | None:
        return self._ticker.analysis

    def status(self) -> Status:
        ticker, retrainer = self._ticker, self._retrainer
        with self._store.reading() as connection:
            began, current = time.monotonic(), revision(connection)
            # Counting reads the whole table, so it gets at most a twentieth of the time.
            if current != self._counted[0] and began >= self._counted[1]:
                counts = stored.count(connection), stored.count_unscored(connection)
                self._counted = (current, began + 20 * (time.monotonic() - began), *counts)
            ahead = stored.count(connection, ticker.horizon())
        future = [f"{ahead:,} messages are dated in the future, and are left out until then."] if ahead else []
        return Status(
            now=self._clock(),
            simulated=self._simulated,
            messages=self._counted[2],
            unscored=self._counted[3],
            latest_message=ticker.latest(),
            estimates=ticker.estimates,
            skipped_ticks=ticker.skipped_ticks,
            estimate_seconds=ticker.seconds,
            construct_readiness=retrainer.readiness if retrainer else None,
            problems=(*self._problems.values(), *(retrainer.faults if retrainer else ()), *future),
        )

    def feed(self, pipeline: Pipeline, batches: Iterable[pl.DataFrame], *, paced: bool) -> None:
        """Stores batches that are in order of time; if `paced`, each message when the clock reaches it."""
        for batch in batches:
            while len(batch):
                due = batch.filter(pl.col("time") <= self._clock()) if paced else batch
                if len(due):
                    pipeline.put(due)
                batch = batch.slice(len(due))
                if self.stop.wait(_POLL_SECONDS if len(batch) else 0):
                    return

    def train(self) -> None:
        if self._retrainer and (latest := self._ticker.latest()):
            self._retrainer.step(latest)

    def settle(self) -> None:
        """Brings the constructs and the network up to date with the store."""
        self.train()
        self._ticker.step(at_once=True)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Estimates and trains in the background meanwhile."""
        done = threading.Event()
        jobs = {"Estimation": (self._ticker.step, _POLL_SECONDS), "Construct training": (self.train, 2)}
        threads = [
            threading.Thread(target=self._repeat, args=(name, *job, done), name=name) for name, job in jobs.items()
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        except BaseException:
            self.stop.set()
            raise
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def _repeat(self, name: str, job: Callable[[], None], pause: float, done: threading.Event) -> None:
        """A failure shows on the page and in the metrics, and the job is tried again."""
        while not done.wait(_RETRY_SECONDS if name in self._problems else pause):
            try:
                job()
            except _StoppedError:
                return
            except Exception as error:
                problem = f"{name} is failing: {error}"
                if problem != self._problems.get(name):
                    log.error(problem, exc_info=not isinstance(error, SpilloverError))
                self._problems = self._problems | {name: problem}
            else:
                self._problems = {other: text for other, text in self._problems.items() if other != name}

    def _unless_stopped(self, task: str, done: int, total: int | None) -> None:
        if self.stop.is_set():
            raise _StoppedError


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SpilloverError(f"Port {port} cannot be used ({error.strerror}). Pass another with --port.") from None


@contextmanager
def serving(live: Live, listener: socket.socket) -> Iterator[str]:
    """Serves the page and the metrics meanwhile, and gives their address. SIGINT and SIGTERM set `live.stop`."""
    config = uvicorn.Config(create_app(live), log_level="warning", lifespan="off", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="Server")
    handlers = {number: signal.signal(number, lambda *_: live.stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()
        for number, handler in handlers.items():
            signal.signal(number, handler)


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
    with listen(settings.port) as listener, Store(settings) as store, _alone(store), open_spread(settings) as spread:
        pipeline = Pipeline(store, settings, Scoring(settings, progress))
        pending, inputs = pipeline.open_files(replay) if replay else (None, ())
        clock = fast_clock(pending["time"][0], speed) if speed and pending is not None and len(pending) else wall_clock
        live = Live(store, settings, spread, clock, simulated=False)
        with serving(live, listener) as address:
            with live.working():
                started(address, inputs)
                live.feed(pipeline, () if pending is None else in_batches(pending), paced=bool(speed))
                if not once:
                    live.stop.wait()
            if not live.stop.is_set():
                live.settle()


@contextmanager
def _alone(store: Store) -> Iterator[None]:
    with store.exclusive("estimating") as held:
        if held is None:
            raise SpilloverError(f"Another `spillover run` is using {store.name}. Stop it, or set SPILLOVER_DATA.")
        yield
