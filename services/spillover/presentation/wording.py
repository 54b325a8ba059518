"""Numbers, times and lists as a reader would write them. An unknown value is a dash, never 0."""

import hashlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from spillover.records import SIMULATION

UNKNOWN = "–"


def number(value: float | None, digits: int = 0) -> str:
    return UNKNOWN if value is None else f"{value:,.{digits}f}".replace("-", "−")


def figure(value: float | None) -> str:
    """Two significant digits, so that a small value does not read as 0."""
    if value is None:
        return UNKNOWN
    return f"{value:#.2g}".replace("-", "−") if 0 < abs(value) < 1 else number(value, 1 if value else 0)


def signed(value: float | None) -> str:
    return ("+" if value is not None and value > 0 else "") + figure(value)


def percent(share: float | None) -> str:
    """Only none reads as 0%, and only all as 100%."""
    if share is None:
        return UNKNOWN
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def q_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value, 3)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(span: timedelta) -> str:
    seconds = max(span.total_seconds(), 0)
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 2 * length or seconds == length:
            return counted(round(seconds / length), unit)
    return counted(round(seconds), "second")


def minutes(count: float | None) -> str:
    return UNKNOWN if count is None else duration(timedelta(minutes=count))


def day(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b %Y}"


def moment(time: datetime) -> str:
    return f"{day(time)}, {time.astimezone(UTC):%H:%M} UTC"


def dates(start: datetime, end: datetime) -> str:
    """The span from `start` up to, but without, `end`."""
    first, last = day(start), day(end - timedelta(microseconds=1))
    if end - start >= timedelta(days=3) or start.timestamp() % 86_400 == end.timestamp() % 86_400 == 0:
        return first if first == last else f"{first} to {last}"
    until = f"{end.astimezone(UTC):%H:%M} UTC" if first == last else moment(end)
    return f"{moment(start).removesuffix(' UTC')} to {until}"


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def platform(name: str) -> str:
    return {"telegram": "Telegram", "x": "X", SIMULATION: "the simulation"}.get(name, name)


def key(parts: Any) -> str:
    """An element's id that stays the same for the same thing, whatever characters its names hold."""
    return hashlib.blake2s(ascii(parts).encode(), digest_size=6).hexdigest()


FILTERS: tuple[Callable[..., str], ...] = (
    *(number, figure, signed, percent, q_value, counted),
    *(duration, minutes, day, moment, dates),
    *(shorten, platform, key),
)
