"""The demo's election as a source, in real time."""

import logging
from datetime import timedelta

from spillover.errors import SpilloverError
from spillover.frames import Delivery
from spillover.ingest.simulation import VOICES, simulate
from spillover.records import SIMULATION, Channel, Record, Time
from spillover.runtime.clock import wall_clock
from spillover.runtime.cluster.probes import Probes
from spillover.runtime.cluster.workers import service
from spillover.runtime.sinks import feed, open_sink
from spillover.settings import Settings
from spillover.store import Store, documents, messages
from spillover.windowing.rule import bin_start

_HISTORY = timedelta(days=14)
log = logging.getLogger(__name__)


class Simulation(Record, frozen=True, kw_only=True):
    """Kept so that a restart sends the same election again, and not another over it."""

    eve: Time


def run_simulation(settings: Settings) -> None:
    with service(settings) as stop, Store(settings) as store, Probes("simulation").serving(settings):
        with store.writing() as connection:
            if messages.series_models(connection).keys() - VOICES.keys():
                raise SpilloverError(f"{store.name} holds real messages. Give the simulation a store of its own.")
            begun = documents.get(connection, Simulation) or Simulation(eve=bin_start(wall_clock()))
            documents.put(connection, begun)
        hours = simulate(begun.eve, _HISTORY)
        channels = [
            Channel(platform=SIMULATION, channel=name, kind=voice.kind, topic=voice.topic, group=voice.topic)
            for name, voice in VOICES.items()
        ]
        with open_sink(store, settings) as sink:
            sink.deliver(Delivery(next(hours), channels=channels), backfill=True)
            log.info("Sent the simulated history")
            feed(sink, hours, wall_clock, stop)
