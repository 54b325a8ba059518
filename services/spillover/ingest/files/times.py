"""From the ways that people write a time to UTC."""

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import product

import polars as pl

from spillover.errors import SpilloverError
from spillover.frames import TIME
from spillover.settings import InputSettings

EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
"""Anything before this is a placeholder, such as the epoch's zero."""
LATEST = datetime(2200, 1, 1, tzinfo=UTC)

Fault = Callable[[int, str], SpilloverError]
"""Makes the error for a row, given its index."""

_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y")
_LOCAL = [*(f"{date} {clock}" for date, clock in product(_DATES, _CLOCKS)), "%b %d %H:%M:%S %Y"]
_WITH_OFFSET = ["%Y-%m-%d %H:%M:%S%.f%#z", *(f"{form} %#z" for form in _LOCAL), "%b %d %H:%M:%S %z %Y"]
_YEAR_LAST = r"^(\d{1,2})[./-](\d{1,2})[./-](\d{4}|\d{2}) (.*)$"


class Times:
    """Reads one file's times, part by part. The first part that shows whether day or month comes first settles it."""

    def __init__(self, settings: InputSettings) -> None:
        self._zone = settings.timezone.key
        self._order = settings.date_order

    def parse(self, column: pl.Series, fault: Fault) -> pl.Series:
        """The times in UTC; null where a cell is empty or no time. What could be read in two ways is an error."""
        if isinstance(column.dtype, pl.Datetime):
            times = column.dt.cast_time_unit("us")
            times = times.dt.convert_time_zone("UTC") if column.dtype.time_zone else _localise(times, self._zone, fault)
        else:
            times = self._parse_text(column, fault)
        return times.set(~times.is_between(EARLIEST, LATEST).fill_null(True), None)

    def _parse_text(self, written: pl.Series, fault: Fault) -> pl.Series:
        times = written.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", time_zone="UTC", strict=False)
        if times.null_count() > written.null_count():
            times = times.fill_null(_from_epoch(written))
        if times.null_count() == written.null_count():
            return times
        rest = self._year_first(_tidy(written.set(times.is_not_null(), None)), written, fault)
        local = _first_that_fits(rest, _LOCAL, None).fill_null(_from_serial(rest))
        stated = _first_that_fits(rest.set(local.is_not_null(), None), _WITH_OFFSET, "UTC")
        return times.fill_null(stated).fill_null(_localise(local, self._zone, fault))

    def _year_first(self, tidy: pl.Series, written: pl.Series, fault: Fault) -> pl.Series:
        """Rewrites 31/12/2024 and 12/31/2024 as 2024-12-31."""
        parts = tidy.str.extract_groups(_YEAR_LAST).struct.rename_fields(["a", "b", "year", "clock"]).struct.unnest()
        first, second = parts["a"].cast(pl.Int32), parts["b"].cast(pl.Int32)
        if self._order is None and (first > 12).any() != (second > 12).any():
            self._order = "dmy" if (first > 12).any() else "mdy"
        if self._order is None and (first != second).any():
            row = (first != second).arg_true()[0]
            raise fault(
                row, f'"{written[row]}" may have the day or the month first. Pass --date-order dmy or --date-order mdy.'
            )
        month, day = ("a", "b") if self._order == "mdy" else ("b", "a")
        year = pl.col("year").str.replace(r"^(\d\d)$", "20$1")
        return parts.select(pl.format("{}-{}-{} {}", year, month, day, "clock")).to_series().fill_null(tidy)


def _from_epoch(written: pl.Series) -> pl.Series:
    """Between `EARLIEST` and `LATEST`, a number's size says whether it counts seconds, or ms, µs or ns."""
    number = written.cast(pl.Float64, strict=False)
    # A spreadsheet's 1.71720E+12 has lost the minutes.
    number = number.set(written.str.contains(r"^\d(\.\d{0,8})?[eE]").fill_null(False), None)
    thousands = ((number.log10() - 8) // 3).clip(0, 3)
    return (number * 1000.0 ** (2 - thousands)).round().cast(pl.Int64, strict=False).cast(TIME)


def _from_serial(written: pl.Series) -> pl.Series:
    """A spreadsheet's date that has lost its format: days since 30 December 1899, of which 1970 began on 25,569."""
    days = written.str.extract(r"^(\d{5}([.,]\d+)?)$").str.replace(",", ".").cast(pl.Float64)
    # Whole numbers alone have no time of day, and are more likely not dates at all.
    days = days if (days % 1 > 0).any() else days.clear(len(days))
    return (((days - 25_569) * 86_400).round().cast(pl.Int64) * 1_000_000).cast(pl.Datetime("us"))


def _tidy(written: pl.Series) -> pl.Series:
    return (
        written.str.replace(r"^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,?\s+", "")
        .str.replace(r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6")
        .str.replace(r"(\d)T(\d)", "$1 $2")
        .str.replace(r"(:\d\d),(\d)", "$1.$2")
        .str.replace_all(r",?\s+(at )?", " ")
        .str.replace(r" ?(UTC|GMT) ?([+-])", " $2")
        .str.replace(r" ?(UTC|GMT|Z)$", " +00:00")
    )


def _first_that_fits(text: pl.Series, forms: list[str], zone: str | None) -> pl.Series:
    times = pl.Series(dtype=pl.Datetime("us", zone)).extend_constant(None, len(text))
    for form in forms:
        if (left := text.set(times.is_not_null(), None)).null_count() == len(text):
            break
        times = times.fill_null(left.str.to_datetime(form, time_unit="us", time_zone=zone, strict=False))
    return times


def _localise(local: pl.Series, zone: str, fault: Fault) -> pl.Series:
    times = local.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    if times.null_count() > local.null_count():
        row = (times.is_null() & local.is_not_null()).arg_true()[0]
        raise fault(
            row,
            f"{local[row]} came twice or never in {zone}, where the clocks changed. "
            "Write it with its offset, such as +01:00.",
        )
    return times.dt.convert_time_zone("UTC")
