"""Files as one stream: each message once, in order of time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from spillover.frames import KEY, MESSAGES, conform, in_order
from spillover.ingest.files.messages import ROW_BYTES, Reading, latest, superseded
from spillover.ingest.files.rows import tally
from spillover.ingest.pseudonyms import Pseudonym
from spillover.records import Channel, Input
from spillover.settings import InputSettings
from spillover.shelf import PART_BYTES, Shelf, regrouped

_DEFAULTS = InputSettings()
_ROW = "\0row"
"""A row's number among all that were read, under a name that no signal has."""


@dataclass(frozen=True)
class Merged:
    parts: Shelf
    """`MESSAGES`, with the signal's column if any file has it. No part is empty."""
    channels: list[Channel]
    inputs: tuple[Input, ...]

    def messages(self) -> pl.DataFrame:
        """All in memory at once."""
        return pl.concat(self.parts)


def read_files(
    paths: Sequence[Path],
    settings: InputSettings = _DEFAULTS,
    signal: str = "toxicity",
    pseudonym: Pseudonym | None = None,
) -> Merged:
    """Of rows with one key, the one edited last is kept, or else the last."""
    reading, chunks, columns = Reading(paths, settings, signal, pseudonym), Shelf(), pl.Schema(MESSAGES)
    channels: list[Channel] = []
    marks = []
    for delivery in reading:
        chunks.append(delivery.messages)
        columns.update(delivery.messages.schema)
        channels += delivery.channels
        size = pl.col("text").str.len_bytes().fill_null(0) + ROW_BYTES
        marks.append(delivery.messages.select("time", key=pl.struct(KEY).hash(), size=size))
    marked = pl.concat(marks)
    losers = _losers(_numbered(chunks, columns), marked["key"].is_duplicated().arg_true())
    kept = (rows.filter(~_among(losers[_ROW], rows)).drop(_ROW) for rows in _numbered(chunks.drained(), columns))
    parts = regrouped(kept, pl.lit(_cuts(marked)).search_sorted(pl.col("time"), "right"))
    return Merged(Shelf(map(in_order, parts)), latest(channels), tuple(_recounted(reading.inputs, losers)))


def read_messages(
    paths: Sequence[Path], settings: InputSettings = _DEFAULTS, signal: str = "toxicity"
) -> tuple[pl.DataFrame, tuple[Input, ...]]:
    """`read_files` in memory, without the channels' names."""
    merged = read_files(paths, settings, signal)
    return merged.messages(), merged.inputs


def _numbered(chunks: Iterable[pl.DataFrame], columns: pl.Schema) -> Iterator[pl.DataFrame]:
    offset = 0
    for chunk in chunks:
        if len(chunk):
            yield conform(chunk, columns).with_row_index(_ROW, offset)
        offset += len(chunk)


def _among(numbers: pl.Series, rows: pl.DataFrame) -> pl.Series:
    """Which of these rows have one of the `numbers`. Both are in order."""
    first, stop = numbers.search_sorted(rows[_ROW][0], "left"), numbers.search_sorted(rows[_ROW][-1], "right")
    return rows[_ROW].is_in(numbers[first:stop].implode())


def _losers(chunks: Iterable[pl.DataFrame], rivals: pl.Series) -> pl.DataFrame:
    """The number of each row that gives way to one in another chunk, and the `reason`."""
    content = pl.struct(pl.exclude(_ROW, *KEY)).hash()
    rows = pl.concat(chunk.filter(_among(rivals, chunk)).select(*KEY, "edited", content=content) for chunk in chunks)
    return pl.DataFrame({_ROW: rivals, "reason": superseded(rows)}).drop_nulls()


def _cuts(marked: pl.DataFrame) -> pl.Series:
    """The times at which a new part begins."""
    part = pl.col("size").cast(pl.Int64).cum_sum() // PART_BYTES
    return marked.select("time", "size").sort("time").filter(part != part.shift())["time"]


def _recounted(inputs: Iterable[Input], losers: pl.DataFrame) -> Iterator[Input]:
    offset = 0
    for source in inputs:
        kept = source.rows - sum(source.skipped.values())
        own = losers.filter(pl.col(_ROW).is_between(offset, offset + kept, "left"))
        yield replace(source, skipped=dict(Counter(source.skipped) + tally(own["reason"])))
        offset += kept
