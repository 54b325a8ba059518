"""Telling the operator when a live system can no longer see, and when it can again."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from spillover.alerting.notices import Notice, inert
from spillover.presentation import wording
from spillover.presentation.health import Health
from spillover.records import Record
from spillover.runtime.notify import Notifier
from spillover.store import Store, documents

_NETWORK, _PARTS = "the network", "its parts"
_COLLECTOR_SECONDS, _OTHER_SECONDS = 120, 600
"""How long a change must last, so that a restart or a slow first estimate pages nobody. As in Prometheus's rules."""


class Told(Record, frozen=True, kw_only=True):
    causes: dict[str, str]
    """By platform or part, what the last notice said was wrong."""


class _Finding(NamedTuple):
    cause: str | None
    title: str
    body: str


def _findings(health: Health) -> dict[str, _Finding]:
    """One for each thing that is expected to work. Without a live collector, nothing says that data should be new."""
    found = {}
    for collector in health.collectors:
        name = f"the {wording.platform(collector.platform)} collector"
        back = _Finding(None, f"{name} is back", "Time that it has not caught up on stays unknown.")
        stopped = health.stopped(collector)
        found[collector.platform] = _Finding(stopped, f"{name} has stopped", health.gap(collector)) if stopped else back
    if health.collectors:
        found[_NETWORK] = (
            _Finding("behind", "the network is out of date", "Messages are stored, but no alert is decided on them.")
            if health.behind
            else _Finding(None, "the network is up to date", "Alerts are being decided again.")
        )
    found[_PARTS] = (
        _Finding("failing", "a part is failing", "\n".join(map(inert, health.problems)))
        if health.problems
        else _Finding(None, "no part is failing", "Every part works again.")
    )
    return found


class Watchman:
    """Its notices are no alerts, so they reach neither the incidents nor, through those, Prometheus."""

    def __init__(self, store: Store, notifier: Notifier, console: str | None, stopwatch: Callable[[], float]) -> None:
        self._store, self._notifier, self._console, self._stopwatch = store, notifier, console, stopwatch
        self._changed: dict[str, float] = {}

    def step(self, health: Health, now: datetime) -> None:
        with self._store.reading() as connection:
            told = (documents.get(connection, Told) or Told(causes={})).causes
        found = _findings(health)
        due = self._lasting({subject: one for subject, one in found.items() if one.cause != told.get(subject)})
        # What is no longer expected, such as a retired collector, is dropped without a word.
        causes = {subject: one.cause if subject in due else told.get(subject) for subject, one in found.items()}
        if (telling := {subject: cause for subject, cause in causes.items() if cause}) != told:
            with self._store.writing() as connection:
                documents.put(connection, Told(causes=telling))
                for subject in due:
                    self._notifier.queue(connection, self._notice(subject, found[subject], now))
        self._notifier.send()

    def _lasting(self, changed: dict[str, _Finding]) -> list[str]:
        seconds = self._stopwatch()
        self._changed = {subject: self._changed.get(subject, seconds) for subject in changed}
        due = [
            subject
            for subject, since in self._changed.items()
            if seconds - since >= (_OTHER_SECONDS if subject in (_NETWORK, _PARTS) else _COLLECTOR_SECONDS)
        ]
        self._changed = {subject: since for subject, since in self._changed.items() if subject not in due}
        return due

    def _notice(self, subject: str, finding: _Finding, now: datetime) -> Notice:
        return Notice(
            incident=f"outage of {subject}",
            time=now,
            tone="failure" if finding.cause else "success",
            title=f"spillover {'outage' if finding.cause else 'resolved'}: {finding.title}",
            body="\n".join(filter(None, [f"{now:%Y-%m-%d %H:%M} UTC: {finding.body}", self._console])),
        )
