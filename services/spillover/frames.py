"""Batches of records as Polars frames, with the columns that the records declare.

A frame of scored messages may hold further Float64 columns, one for each construct and named after it. Once
near-identical texts have been looked for, it also has `story`, a number that they share.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import msgspec
import numpy as np
import polars as pl
from msgspec import inspect
from numpy.typing import NDArray

from spillover.records import Channel, Coverage, Deletion, Message, Network, Outage, Record, ScoredMessage, Window

TIME = pl.Datetime("us", "UTC")
KEY = ("platform", "channel", "id")

_DTYPES: dict[type[inspect.Type], pl.DataType] = {
    inspect.StrType: pl.String(),
    inspect.LiteralType: pl.String(),
    inspect.IntType: pl.Int64(),
    inspect.FloatType: pl.Float64(),
    inspect.BoolType: pl.Boolean(),
    inspect.DateTimeType: TIME,
}


def _dtype(kind: inspect.Type) -> pl.DataType | None:
    if isinstance(kind, inspect.Metadata):
        return _dtype(kind.type)
    if isinstance(kind, inspect.UnionType):
        return next(_dtype(member) for member in kind.types if not isinstance(member, inspect.NoneType))
    return _DTYPES.get(type(kind))


def schema(record: type[Record]) -> pl.Schema:
    """One column for each of the record's plain fields. Nested ones have no place in a table."""
    dtypes = {part.name: _dtype(inspect.type_info(part.type)) for part in msgspec.structs.fields(record)}
    return pl.Schema({name: dtype for name, dtype in dtypes.items() if dtype is not None})


MESSAGES = schema(Message)
SCORED = schema(ScoredMessage)
WINDOWS = schema(Window)
OUTAGES = schema(Outage)


def to_frame(records: Iterable[Record], record: type[Record]) -> pl.DataFrame:
    """The records as rows."""
    columns = schema(record)
    return pl.DataFrame([[getattr(item, name) for name in columns] for item in records], columns, orient="row")


def conform(frame: pl.DataFrame, columns: pl.Schema) -> pl.DataFrame:
    """The frame with just these columns, null where it lacks one."""
    return frame.with_columns(
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in columns.items()
    ).select(columns.names())


def construct_names(messages: pl.DataFrame) -> list[str]:
    """The constructs that a frame of scored messages has columns for."""
    return [name for name in messages.columns if name not in SCORED and name != "story"]


def in_span(messages: pl.DataFrame, start: datetime, end: datetime) -> pl.DataFrame:
    """The messages from `start` up to `end`, without a copy if that is all of them."""
    inside = messages["time"].is_between(start, end, "left")
    return messages if inside.all() else messages.filter(inside)


def in_order(messages: pl.DataFrame, *first: str) -> pl.DataFrame:
    """Sorted by the `first` columns, then time, then id. Ids that are whole numbers compare as numbers."""
    digits = pl.when(pl.col("id").str.contains("^[0-9]+$")).then(pl.col("id").str.len_bytes())
    rest = [name for name in KEY[:2] if name in messages.columns and name not in first]
    return messages.sort(*first, "time", digits, "id", *rest, nulls_last=True)


def channel_order(messages: pl.DataFrame, channel: NDArray[np.int32], wanted: pl.Series) -> NDArray[np.uint32]:
    """The places of the `wanted` rows, by their `channel` number and then `in_order`.

    Sorting the rows themselves would take several copies of their ids, which matter only where times tie.
    """
    times = messages["time"].to_physical().to_numpy()
    order: NDArray[np.uint32] = np.lexsort((times, channel)).astype(np.uint32)
    order = order.compress(wanted.to_numpy()[order])
    times = times[order]
    same = (times[1:] == times[:-1]) & (np.diff(channel[order]) == 0)
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    rivals = messages.select("time", "id")[order[tied]].with_columns(place=order[tied], number=channel[order[tied]])
    order[tied] = in_order(rivals, "number")["place"].to_numpy()
    return order


@dataclass(frozen=True)
class Delivery:
    """What a source hands over at once. Its coverage is never stored before its messages."""

    messages: pl.DataFrame = field(default_factory=MESSAGES.to_frame)
    """`MESSAGES`, or `SCORED` once past scoring. A key may come more than once."""
    deletions: Sequence[Deletion] = ()
    channels: Sequence[Channel] = ()
    coverage: Sequence[Coverage] = ()
    """Adds to what is already covered."""


@dataclass(frozen=True)
class Analysis:
    """Everything that is known about a span of time: what reports, exports and metrics are made from."""

    messages: pl.DataFrame
    """`SCORED` and the construct columns, in order of time. Beside `parts`, only the columns that are counted."""
    windows: dict[str, pl.DataFrame]
    """`WINDOWS` for each signal: `toxicity`, then the constructs."""
    network: Network
    simulated: bool = False
    periods: tuple[Network, ...] = ()
    """The network of each part of the span, in order, where that was asked for."""
    directory: Mapping[str, Channel] = field(default_factory=dict)
    """Labels, groups and links, for the channels that have any."""
    outages: pl.DataFrame = field(default_factory=OUTAGES.to_frame)
    """`OUTAGES` in the span. `windows` has no value in them."""
    parts: Iterable[pl.DataFrame] | None = None
    """The same messages with every column, a part at a time, where they may be too large for memory."""

    @property
    def whole_messages(self) -> Iterable[pl.DataFrame]:
        return [self.messages] if self.parts is None else self.parts
