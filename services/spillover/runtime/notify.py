"""Sending notices through Apprise. They wait in the store, so neither a restart nor a failing service loses one."""

import logging
import threading
from collections.abc import Sequence
from datetime import timedelta
from hashlib import sha256
from typing import TYPE_CHECKING

import sqlalchemy as sa
from pydantic import SecretStr

from spillover.alerting.notices import Notice
from spillover.errors import SpilloverError
from spillover.runtime.clock import Clock
from spillover.store import Store, documents

if TYPE_CHECKING:
    from apprise import Apprise

RETRY_SECONDS, CLOSING_SECONDS = 30.0, 5.0
_STALE = timedelta(hours=24)
log = logging.getLogger(__name__)


class Notifier:
    """Each address has a queue and a thread of its own. An address is a secret, so it is only ever named by number."""

    def __init__(self, store: Store, addresses: Sequence[SecretStr], clock: Clock) -> None:
        self._couriers = [_Courier(store, number, address, clock) for number, address in enumerate(addresses, 1)]

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(courier.problem for courier in self._couriers if courier.problem)

    def queue(self, connection: sa.Connection, notice: Notice) -> None:
        """In place of any of the same incident that is still waiting."""
        for courier in self._couriers:
            documents.put(connection, notice, courier.prefix + notice.incident)

    def send(self) -> None:
        """Returns at once."""
        for courier in self._couriers:
            courier.wake()

    def close(self) -> None:
        """Gives each address a few seconds to take what is waiting."""
        for courier in self._couriers:
            courier.closing = True
            courier.wake()
        for courier in self._couriers:
            courier.join(CLOSING_SECONDS)


class _Courier(threading.Thread):
    def __init__(self, store: Store, number: int, address: SecretStr, clock: Clock) -> None:
        super().__init__(name=f"Address {number} of alerts.notify", daemon=True)
        self._store, self._clock = store, clock
        self._service = _service(address, self.name)
        self._woken, self._waking = threading.Event(), threading.Lock()
        self.prefix = sha256(address.get_secret_value().encode()).hexdigest()[:12] + "/"
        self.problem: str | None = None
        self.closing = False

    def wake(self) -> None:
        with self._waking:
            if self.ident is None:
                self.start()
            elif self.closing or not self.problem:
                self._woken.set()

    def run(self) -> None:
        while True:
            self._woken.clear()
            last = self.closing
            try:
                failure = None if self._drain() else "the service refused or did not answer"
            except Exception as error:
                # Its text may quote the address.
                failure = type(error).__name__
            problem = failure and f"{self.name} is not taking alerts ({failure}). They are being tried again."
            if problem and problem != self.problem:
                log.error(problem)
            self.problem = problem
            if last:
                return
            self._woken.wait(RETRY_SECONDS if problem else None)

    def _drain(self) -> bool:
        """Whether all were taken. One that a service refuses does not hold back the rest."""
        with self._store.reading() as connection:
            names = [name for name in documents.names(connection, Notice) if name.startswith(self.prefix)]
            waiting = {name: notice for name in names if (notice := documents.get(connection, Notice, name))}
        left = len(waiting)
        for name, notice in waiting.items():
            if self._clock() - notice.time > _STALE and self.problem:
                log.error("%s never took a notice (%s), and it is a day old.", self.name, notice.incident)
            elif not self._service.notify(notice.body, notice.title, notice.tone, body_format="text"):
                continue
            left -= 1
            with self._store.writing() as connection:
                if documents.get(connection, Notice, name) == notice:
                    documents.remove(connection, Notice, name)
        return not left


def _service(address: SecretStr, name: str) -> "Apprise":
    from apprise import Apprise

    # These write addresses, and with them tokens, to the log.
    for library in ("apprise", "urllib3"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    service = Apprise()
    if not service.add(address.get_secret_value()):
        raise SpilloverError(f"{name} is not one that Apprise knows. Write it like json://HOST/PATH or slack://TOKEN.")
    return service
