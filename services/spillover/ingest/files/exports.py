"""What a platform's own export holds: messages, names of channels, and entries that are neither."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.frames import to_frame
from spillover.ingest.files.columns import LINE
from spillover.records import Channel, Message

Entry = Message | Channel | str
"""A string says why the entry is no message. A message's `author` is still the platform's id for them."""


@dataclass(frozen=True)
class Export:
    """A batch of entries."""

    messages: pl.DataFrame
    """`MESSAGES`, and `LINE`."""
    channels: list[Channel]
    skipped: Counter[str]


def in_batches(entries: Iterator[tuple[int, Entry]], size: int) -> Iterator[Export]:
    """At least one batch, from entries that each come with their place in the file."""
    while True:
        batch = list(islice(entries, size))
        places = pl.Series(LINE, [place for place, entry in batch if isinstance(entry, Message)], pl.Int64)
        yield Export(
            to_frame((entry for _, entry in batch if isinstance(entry, Message)), Message).with_columns(places),
            [entry for _, entry in batch if isinstance(entry, Channel)],
            Counter(entry for _, entry in batch if isinstance(entry, str)),
        )
        if len(batch) < size:
            return


@contextmanager
def blaming(path: Path, place: int) -> Iterator[None]:
    """Turns what a record of the wrong shape raises into an error that points at it."""
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise SpilloverError(f"{path}, record {place} is not as the platform writes it: {cause}.") from None
