"""Every request passes here, evenly spaced, and none while Telegram has asked for a wait."""

from datetime import datetime, timedelta
from typing import Any

from telethon import functions

from spillover.ingest.setbacks import EntryError, RateLimitError
from spillover.ingest.telegram.api import Call
from spillover.records import Record, Time
from spillover.runtime.collectors.job import Job
from spillover.runtime.collectors.ledger import Ledger
from spillover.runtime.collectors.service import LONG_AGO

_NAMES, _ALL = "names", "all"


class FloodWait(Record, frozen=True, kw_only=True):
    """Kept, because a restart that asked again too soon would make it longer."""

    until: Time


class NamesWaitError(EntryError):
    """Look-ups of names have their own limit. Its waits run to hours, and need not hold up known channels."""

    def __init__(self, until: datetime) -> None:
        super().__init__(f"Telegram limits look-ups of names. This one waits until {until:%Y-%m-%d %H:%M} UTC.")
        self.until = until


class Budget:
    def __init__(self, call: Call, per_minute: float, ledger: Ledger, job: Job) -> None:
        self._call, self._ledger, self._job = call, ledger, job
        self._spacing = timedelta(minutes=1) / per_minute
        self._waits = {
            kind: (ledger.get(FloodWait, kind) or FloodWait(until=LONG_AGO)).until for kind in (_NAMES, _ALL)
        }
        self.next_request = LONG_AGO

    def call(self, request: Any) -> Any:
        kind = _NAMES if isinstance(request, functions.contacts.ResolveUsernameRequest) else _ALL
        now = self._job.clock()
        if now >= self._waits[kind]:
            if now < self.next_request:
                self._job.pause((self.next_request - now).total_seconds())
            self.next_request = max(now, self.next_request) + self._spacing
            try:
                return self._call(request)
            except RateLimitError as error:
                now = self._job.clock()
                self._waits[kind] = self._ledger.put(FloodWait(until=now + error.wait), kind).until
        if kind == _NAMES:
            raise NamesWaitError(self._waits[kind])
        raise RateLimitError("Telegram has asked for a wait.", self._waits[kind] - now)
