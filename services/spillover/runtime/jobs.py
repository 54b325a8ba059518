"""Work that a long-running process repeats in the background, and stopping it."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from spillover.errors import SpilloverError
from spillover.runtime.logs import reason

Schedule = Mapping[str, tuple[Callable[[], object], float]]
"""By name, each job and the seconds between its runs."""

_RETRY_SECONDS = 10
log = logging.getLogger(__name__)


class StoppedError(Exception):
    """Ends a long job when the process is asked to stop."""


class Jobs:
    """Each job has a thread. One that fails is named in `problems`, and is tried again."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self._problems: dict[str, str] = {}

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(self._problems.copy().values())

    def unless_stopped(self, *progress: object) -> None:
        if self.stop.is_set():
            raise StoppedError

    @contextmanager
    def running(self, schedule: Schedule) -> Iterator[None]:
        done = threading.Event()
        threads = [
            threading.Thread(target=self._repeat, args=(name, *job, done), name=name) for name, job in schedule.items()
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

    def _repeat(self, name: str, job: Callable[[], object], pause: float, done: threading.Event) -> None:
        while True:
            try:
                job()
            except StoppedError:
                return
            except Exception as error:
                problem = f"{name} is failing: {reason(error)}"
                if problem != self._problems.get(name):
                    log.error(problem, exc_info=not isinstance(error, SpilloverError))
                self._problems[name] = problem
            else:
                self._problems.pop(name, None)
            if done.wait(_RETRY_SECONDS if name in self._problems else pause):
                return


@contextmanager
def stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """SIGINT and SIGTERM set the event meanwhile."""
    handlers = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
