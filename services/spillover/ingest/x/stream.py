"""The filtered stream: its rules, and one connection to it."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from queue import SimpleQueue

import tweepy

from spillover.ingest.setbacks import UnavailableError
from spillover.ingest.x.api import FIELDS, Client, Reply, Session
from spillover.settings import XSettings

TAG = "spillover"


def set_rules(client: Client, queries: Collection[str]) -> dict[str, str]:
    """Makes the rules with our tag these, and touches no other. Gives each rule's query by its id.

    A query is missing from the answer if X would not take it, as when the plan allows no more rules.
    """
    ours = {str(rule["id"]): rule["value"] for rule in client.get_rules().get("data") or () if rule.get("tag") == TAG}
    kept = {rule: query for rule, query in ours.items() if query in queries}
    if unwanted := sorted(ours.keys() - kept.keys()):
        client.delete_rules(unwanted)
    if missing := sorted(set(queries) - set(kept.values())):
        added = client.add_rules([tweepy.StreamRule(query, TAG) for query in missing])
        kept |= {str(rule["id"]): rule["value"] for rule in added.get("data") or ()}
    return kept


@dataclass(frozen=True)
class Heard:
    """A post, or else a sign of life."""

    time: datetime
    line: Reply | None = None


class Connection(tweepy.StreamingClient):  # type: ignore[misc]
    """Puts what it hears on `events` from a thread of its own, and last of all the error that ended it.

    It never reconnects: a break must be known, so that no coverage spans it. It ends when `backlog` events are waiting,
    since X charges for posts that nobody has counted yet.
    """

    def __init__(self, settings: XSettings, clock: Callable[[], datetime], backlog: int) -> None:
        session = Session(settings)
        super().__init__(session.token, daemon=True)
        self.session = session
        self.events: SimpleQueue[Heard | Exception] = SimpleQueue()
        self._clock, self.backlog = clock, backlog
        self._connected = self._closed = False
        self.filter(threaded=True, **FIELDS)

    def close(self) -> None:
        self._closed = True
        self.disconnect()

    def _end(self, error: Exception) -> None:
        self.events.put(error)
        self.close()

    def on_connect(self) -> None:
        if self._connected or self._closed:
            self._end(UnavailableError("The stream was closed."))
        else:
            self._connected = True
            self.on_keep_alive()

    def on_keep_alive(self) -> None:
        self.events.put(Heard(self._clock()))

    def on_data(self, raw_data: bytes) -> None:
        line = json.loads(raw_data)
        if "data" not in line:
            return self._end(UnavailableError("X ended the stream."))
        self.events.put(Heard(self._clock(), line))
        if self.events.qsize() >= self.backlog:
            self._end(UnavailableError("The stream's posts came faster than they could be stored."))
        return None

    def on_closed(self, response: object) -> None:
        self._end(UnavailableError("X closed the stream."))

    def on_request_error(self, status_code: int) -> None:
        self._end(UnavailableError(f"X answered {status_code} in place of the stream."))

    def on_connection_error(self) -> None:
        raise UnavailableError("The stream stalled or broke.")

    def on_exception(self, exception: Exception) -> None:
        cut = isinstance(exception, ValueError | TypeError | OSError)
        self._end(UnavailableError("The stream sent a line that cannot be read.") if cut else exception)

    def on_disconnect(self) -> None:
        """`events` has said so."""
