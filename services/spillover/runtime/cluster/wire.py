"""What the topics carry. A record holds many messages of one channel, since Kafka's clients cost most by the record."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, groupby
from typing import Annotated, Any, Literal

import msgspec
import polars as pl
from msgspec import Meta

from spillover.frames import Delivery, construct_names, schema
from spillover.records import Channel, Coverage, Deletion, Input, Message, Name, Record, ScoredMessage, Time, Window

VERSION = 1
_MOST_DELETIONS, _MOST_BYTES = 1_000, 400_000
_MOST_BYTES_TO_SCORE = 10_000
"""A record is scored as a whole, and live data may have to wait for it."""


class ConstructScores(Record, frozen=True, kw_only=True):
    version: Name
    scores: Annotated[dict[str, list[float | None]], Meta(description="By construct, one for each message in order")]


class Parcel(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A record of the messages topics: what a source has to say about one channel, whose id is the record's key."""

    version: Literal[1]
    ingested: Annotated[Time | None, Meta(description="When it entered Kafka; null means the record's timestamp")] = (
        None
    )
    messages: Sequence[Message] = ()
    deletions: Sequence[Deletion] = ()
    channels: Sequence[Channel] = ()
    coverage: Sequence[Coverage] = ()
    inputs: Annotated[Sequence[Input], Meta(description="Files that were read, for the manifest")] = ()

    def __post_init__(self) -> None:
        if any(end < start for one in self.coverage for start, end in (*(one.periods or ()), *one.imported)):
            raise ValueError("a period of coverage ends before it starts")


class ScoredParcel(Parcel, frozen=True, kw_only=True):
    """A record of the scored topics."""

    messages: Sequence[ScoredMessage] = ()
    constructs: ConstructScores | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.constructs and any(len(scores) != len(self.messages) for scores in self.constructs.scores.values()):
            raise ValueError("a construct has not one score for each message")


class WindowRevision(Record, frozen=True, kw_only=True):
    """A record of the windows topic: all of a channel's windows from `start` up to `end`. Other bins have no value."""

    version: Literal[1]
    channel: Name
    signal: Name
    revision: Annotated[int, Meta(description="Of two records on one bin, the one with the higher revision holds")]
    start: Time
    end: Time
    windows: Sequence[Window]


@dataclass(frozen=True)
class Load(Delivery):
    """Parcels, unpacked."""

    inputs: Sequence[Input] = ()
    constructs: str | None = None
    """The version of the messages' construct columns."""
    ingested: Mapping[str, datetime] = field(default_factory=dict)
    """By channel, the earliest."""


def unpack(parcels: Sequence[Parcel], record: type[Message]) -> Load:
    """Construct scores are kept only if the parcels agree on their version."""
    columns, rows = schema(record), [message for parcel in parcels for message in parcel.messages]
    cells = zip(*map(msgspec.structs.astuple, rows), strict=True)
    messages = pl.DataFrame(dict(zip(columns, cells, strict=True)) if rows else None, columns)
    attached = [getattr(parcel, "constructs", None) for parcel in parcels if parcel.messages]
    versions = {(scores.version, *scores.scores) if scores else (None,) for scores in attached}
    version, *names = versions.pop() if len(versions) == 1 else (None,)
    scores = (
        pl.Series(name, list(chain(*(one.scores[name] for one in attached if one))), pl.Float64) for name in names
    )
    ingested: dict[str, datetime] = {}
    for parcel in parcels:
        if parcel.messages and parcel.ingested:
            channel = parcel.messages[0].channel
            ingested[channel] = min(parcel.ingested, ingested.get(channel, parcel.ingested))
    return Load(
        messages.hstack(list(scores)),
        [deletion for parcel in parcels for deletion in parcel.deletions],
        [channel for parcel in parcels for channel in parcel.channels],
        [covered for parcel in parcels for covered in parcel.coverage],
        [source for parcel in parcels for source in parcel.inputs],
        version,
        ingested,
    )


def as_json(rows: pl.DataFrame) -> list[str]:
    """Each row as an object without its nulls. The first column has none."""
    # No string can hold this pattern, since its quotes would be escaped.
    return rows.to_struct().struct.json_encode().str.replace_all(r',"[a-z_]+":null', "").to_list()


def as_array(objects: Sequence[str]) -> msgspec.Raw:
    return msgspec.Raw(f"[{','.join(objects)}]")


def cuts(objects: Sequence[str], first: int, stop: int, most: int = _MOST_BYTES) -> Iterator[slice]:
    """The objects from `first` up to `stop`, in runs of at most this many bytes, or of one."""
    size = 0
    for place in range(first, stop):
        length = len(objects[place]) if objects[place].isascii() else len(objects[place].encode())
        if place > first and size + length > most:
            yield slice(first, place)
            first, size = place, 0
        size += length
    yield slice(first, stop)


Keyed = list[tuple[str, bytes]]


def pack(load: Load, now: datetime) -> tuple[Keyed, Keyed]:
    """Records by key: those to send first, and those with coverage, which must not get ahead of any other."""
    bodies: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for channel, body in chain(_deletions(load.deletions), _messages(load)):
        bodies[channel].append(body)
    notes = [("channels", one.channel, one) for one in load.channels]
    for name, key, note in chain(
        notes,
        (("coverage", one.channel, one) for one in load.coverage),
        (("inputs", one.sha256, one) for one in load.inputs),
    ):
        bodies[key] = bodies[key] or [{}]
        bodies[key][-1].setdefault(name, []).append(note)
    first: Keyed = []
    last: Keyed = []
    for key, parts in bodies.items():
        head = {"version": VERSION, "ingested": load.ingested.get(key, now)}
        for body in parts:
            (last if "coverage" in body else first).append((key, msgspec.json.encode(head | body)))
    return first, last


def _deletions(deletions: Sequence[Deletion]) -> Iterator[tuple[str, dict[str, Any]]]:
    for channel, group in groupby(sorted(deletions, key=lambda one: one.channel), lambda one: one.channel):
        some = list(group)
        yield from (
            (channel, {"deletions": some[at : at + _MOST_DELETIONS]}) for at in range(0, len(some), _MOST_DELETIONS)
        )


def _messages(load: Load) -> Iterator[tuple[str, dict[str, Any]]]:
    messages = load.messages.sort("channel", maintain_order=True)
    names = construct_names(messages)
    objects, scores = as_json(messages.drop(names)), messages.select(names).to_dict(as_series=False)
    to_score = messages.select((pl.col("model").is_null() & pl.col("toxicity").is_null()).any()).item()
    most, first = _MOST_BYTES_TO_SCORE if to_score else _MOST_BYTES, 0
    for count, channel in messages["channel"].rle().struct.unnest().rows():
        for cut in cuts(objects, first, first + count, most):
            body: dict[str, Any] = {"messages": as_array(objects[cut])}
            if load.constructs:
                body["constructs"] = {"version": load.constructs, "scores": {name: scores[name][cut] for name in names}}
            yield channel, body
        first += count
