"""The alerts that a live system would have raised on some files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

import polars as pl

from spillover.alerting.calendar import DAY, days, midnight
from spillover.alerting.hits import SENSITIVITIES, Hit, shown
from spillover.alerting.ledger import Ledger
from spillover.alerting.news import news
from spillover.alerting.surge.baseline import FEWEST
from spillover.estimation.network import estimate
from spillover.frames import OUTAGES, to_frame
from spillover.ingest.files import read_files
from spillover.presentation.files import replacing_together
from spillover.presentation.tables import write_csv
from spillover.progress import Progress, silent
from spillover.records import MEMORY, Alert, Channel, Input, Network
from spillover.runtime.analysis import labelled
from spillover.runtime.batch import refuse_mixed_scores
from spillover.runtime.constructs import add_constructs, given_vectors
from spillover.runtime.destination import check_destination
from spillover.runtime.detection import between, detect, learn_all
from spillover.runtime.scoring import Scoring
from spillover.runtime.spread import open_spread
from spillover.settings import Sensitivity, Settings
from spillover.shelf import Shelf
from spillover.windowing.rule import span, windows

_ALERTS, _RATES = "alerts.csv", "rates.csv"
_KINDS = ("surge", "relay", "edge", "influence")
_FIRST_COLUMNS = ("kind", "channel", "start", "end", "scope", "signal", "severity", "reason")


@dataclass(frozen=True)
class Backtest:
    alerts: dict[Sensitivity, list[Alert]]
    days: float
    channels: int
    directory: Mapping[str, Channel]

    def rates(self) -> pl.DataFrame:
        """One row for each sensitivity."""
        return pl.DataFrame(
            {
                "sensitivity": sensitivity,
                "alerts": len(alerts),
                "incidents": (incidents := len({alert.incident for alert in alerts})),
                "alerts_a_day": round(len(alerts) / self.days, 3),
                "incidents_a_day": round(incidents / self.days, 3),
                "critical": sum(alert.severity == "critical" for alert in alerts),
                **{kind: sum(alert.kind == kind for alert in alerts) for kind in _KINDS},
            }
            for sensitivity, alerts in self.alerts.items()
        )


def backtest_files(
    paths: Sequence[Path], out: Path, every_days: int, settings: Settings, progress: Progress
) -> tuple[Backtest, tuple[Input, ...], tuple[str, ...]]:
    """Writes alerts.csv and rates.csv. Gives the result, the inputs, and what the reader should know."""
    check_destination(out, (_ALERTS, _RATES), paths)
    read = read_files(paths, settings.input, settings.estimation.signal)
    refuse_mixed_scores(read.parts)
    vectors = given_vectors(settings.constructs)
    parts = Shelf(Scoring(settings, progress).parts(read.parts))
    # Vectors trained on these files would know the future.
    notes: tuple[str, ...] = ("Constructs were not watched. Pass --constructs MODEL, trained on earlier messages.",)
    if vectors is not None:
        constructed = add_constructs(parts, vectors, settings, progress)
        parts, notes = constructed.parts, constructed.notes
    messages = pl.concat(parts).rechunk()
    result = backtest(messages, every_days, settings, progress, read.channels)
    if between(messages, messages["time"][0], midnight(messages["time"][-1]))["toxicity"].count() < FEWEST:
        notes += (f"No surge could be found: a baseline takes {FEWEST} scored messages from earlier days.",)
    with replacing_together(out) as folder:
        write_csv(_table(result.alerts[settings.alerts.sensitivity], result.directory), folder / _ALERTS)
        write_csv(result.rates(), folder / _RATES)
    return result, read.inputs, notes


def backtest(
    messages: pl.DataFrame,
    every_days: int,
    settings: Settings,
    progress: Progress = silent,
    channels: Sequence[Channel] = (),
) -> Backtest:
    """Of scored messages in order of time. The network is estimated every so many days; never, if that is 0."""
    directory = labelled(channels, messages, settings)
    hits = list(_in_messages(messages, directory, settings, progress))
    memory = None
    for network in _networks(messages, every_days, settings, progress) if every_days else ():
        changes, memory = news(network, memory, directory)
        hits += changes
    alerts = {}
    for sensitivity in SENSITIVITIES:
        ledger = Ledger((), OUTAGES.to_frame(), directory)
        ledger.enter(hits, sensitivity, settings.elections)
        alerts[sensitivity] = [episode.alert for episode in ledger.episodes(messages["time"][-1])]
    start, end = span(messages)
    return Backtest(alerts, (end - start) / DAY, messages["channel"].n_unique(), directory)


def _in_messages(
    messages: pl.DataFrame, directory: Mapping[str, Channel], settings: Settings, progress: Progress
) -> Iterator[Hit]:
    baselines_of = lru_cache(4)(lambda start, end: learn_all(between(messages, start, end)))
    due = list(days(messages["time"][0], messages["time"][-1], settings.elections))
    for done, day in enumerate(due, 1):
        yield from detect(messages, day, baselines_of, directory)
        progress("Looking for surges and relays", done, len(due))


def _networks(messages: pl.DataFrame, every_days: int, settings: Settings, progress: Progress) -> Iterator[Network]:
    """The rolling network as it stood at every so many midnights."""
    (first, last), step, wanted = span(messages), DAY * every_days, settings.estimation
    ends: list[datetime] = [midnight(first) + step * count for count in range(1, (last - midnight(first)) // step + 1)]
    # Text and leads change no edge, and take most of the time.
    bare, wanted = messages.with_columns(text=pl.lit(None, pl.String)), wanted.model_copy(update={"leads": 0})
    network = None
    with open_spread(settings) as spread:
        for done, end in enumerate(ends, 1):
            start = max(first, end - timedelta(days=wanted.window_days))
            near = between(bare, start - MEMORY, end)
            if len(between(near, start, end)):
                runs = windows(near, start, end, wanted.signal if wanted.signal in near.columns else "toxicity")
                network = estimate(near, runs, start, end, wanted, spread=spread, previous=network, live=True)
                yield network
            progress("Estimating the network", done, len(ends))


def _table(alerts: Sequence[Alert], directory: Mapping[str, Channel]) -> pl.DataFrame:
    others = pl.Series("others", [" ".join(alert.others) or None for alert in alerts], pl.String)
    labels = pl.Series("label", [shown(alert.channel, directory) for alert in alerts], pl.String)
    return to_frame(alerts, Alert).select(*_FIRST_COLUMNS, labels, others, pl.exclude(*_FIRST_COLUMNS, "historical"))
