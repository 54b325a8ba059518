"""Logs of the long-running commands: one JSON object a line on standard error, without secrets or people's text."""

import json
import logging
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime

from pydantic import BaseModel, SecretStr

from spillover.errors import SpilloverError
from spillover.settings import Settings

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_URL_PASSWORD = re.compile(r"(?<=://)([^\s/:@]*):[^\s/]*@")
_QUIET_SECONDS = 30
_SHORTEST_SECRET = 6
"""Masking a shorter one would garble ordinary words, and so give it away."""
log = logging.getLogger(__name__)


def configure(settings: Settings) -> None:
    """`extra={...}` adds fields. Libraries log only warnings and errors: below that they print tokens and payloads."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json(settings))
    handler.addFilter(_Unrepeated())
    logging.basicConfig(
        level=max(logging.WARNING, getattr(logging, settings.log_level)), handlers=[handler], force=True
    )
    logging.getLogger("spillover").setLevel(settings.log_level)
    logging.captureWarnings(True)
    threading.excepthook = lambda ended: log.critical("A thread failed", exc_info=ended.exc_value)


def reason(error: BaseException) -> str:
    """What may be said of an error. One that is not ours can quote the values that it met."""
    return str(error) if isinstance(error, SpilloverError | OSError) else type(error).__name__


def _secrets(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | tuple):
        for part in value:
            yield from _secrets(part)


class _Unrepeated(logging.Filter):
    """In an outage a library says the same thing many times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[tuple[str, str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.name, record.pathname, record.lineno
        if not record.name.startswith("spillover") and record.created - self._said.get(place, 0) < _QUIET_SECONDS:
            return False
        self._said[place] = record.created
        return True


class _Json(logging.Formatter):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._secrets = sorted((text for text in _secrets(settings) if len(text) >= _SHORTEST_SECRET), key=len)[::-1]

    def _masked(self, value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        text = str(value)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return _URL_PASSWORD.sub(r"\1:***@", text)

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        } | {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info and (error := record.exc_info[1]):
            fields |= {"error": reason(error), "traceback": "".join(traceback.format_tb(error.__traceback__))}
        return json.dumps({name: self._masked(value) for name, value in fields.items()})
