"""The cluster's services. Each runs until SIGINT or SIGTERM, and waits out an outage that begins after its start."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event

from spillover.errors import SpilloverError
from spillover.runtime import logs
from spillover.runtime.clock import wall_clock
from spillover.runtime.cluster.probes import Probes
from spillover.runtime.jobs import stopping_on_signals
from spillover.settings import Settings
from spillover.store import Store
from spillover.store.database import UnavailableError

_POLL_SECONDS = 1
log = logging.getLogger(__name__)


@contextmanager
def service(settings: Settings) -> Iterator[Event]:
    """Gives the event that asks it to stop. Its last word goes to the log, where no value is quoted."""
    logs.configure(settings)
    stop = Event()
    try:
        with stopping_on_signals(stop):
            yield stop
    except Exception as error:
        log.critical(logs.reason(error), exc_info=not isinstance(error, SpilloverError))
        raise SystemExit(1) from None
    log.info("Stopped")


def stream(name: str, settings: Settings, *, keep_going: bool) -> None:
    from spillover.runtime.cluster.agents.lanes import consume
    from spillover.runtime.cluster.batches import Batches
    from spillover.runtime.cluster.broker import Broker
    from spillover.runtime.cluster.stages import STAGES

    probes = Probes(name)
    with service(settings) as stop, Broker(settings) as broker, Store(settings) as store:
        batches = Batches(STAGES[name](store, settings, broker), settings, broker, probes, keep_going=keep_going)
        probes.waiting("live consumer", "Starting", failed=False)
        with probes.serving(settings):
            consume(batches, settings, probes, stop)


def estimator(settings: Settings) -> None:
    """Of several, one works, and the others wait for its lock."""
    from spillover.runtime.live import ESTIMATING, Live
    from spillover.runtime.spread import open_spread

    probes = Probes("estimator")
    leader = probes.leader.labels(probes.stage)
    with service(settings) as stop, Store(settings) as store, open_spread(settings) as spread, probes.serving(settings):
        while not stop.is_set():
            try:
                with store.exclusive(ESTIMATING) as held:
                    probes.waiting("store", None)
                    if held:
                        live = Live(held, settings, spread, wall_clock, simulated=False)
                        live.watchful = True
                        with closing(live), leader.track_inprogress(), live.working():
                            log.info("Leading")
                            while held.held() and not stop.wait(_POLL_SECONDS):
                                pass
                            live.stop.set()
            except UnavailableError as error:
                probes.waiting("store", str(error))
            stop.wait(_POLL_SECONDS)


def serve(settings: Settings) -> None:
    from spillover.runtime.serving import listen_for_console, serving
    from spillover.runtime.view import View

    with service(settings), listen_for_console(settings) as listener, Store(settings) as store:
        view = View(store, settings)
        with serving(view, listener) as address, view.working():
            log.info("Started", extra={"address": address})
            view.stop.wait()
