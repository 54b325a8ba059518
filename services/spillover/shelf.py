"""Frames that together may be too large for memory."""

import io
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

from spillover.errors import SpilloverError

PART_BYTES = 16_000_000
"""About how much of a large table is held at once."""


class Shelf:
    """A list of frames in a temporary file that has no name, so that not even a killed process leaves it behind."""

    def __init__(self, frames: Iterable[pl.DataFrame] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(PART_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._bounds = [0]
        self.rows = 0
        for frame in frames:
            self.append(frame)

    def append(self, frame: pl.DataFrame) -> None:
        packed = io.BytesIO()
        frame.write_parquet(packed, compression="lz4", statistics=False)
        try:
            self._file.seek(self._bounds[-1])
            self._file.write(packed.getbuffer())
            self._file.flush()
        except OSError as error:
            raise SpilloverError(
                f"Could not write to {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a folder with more room."
            ) from error
        self._bounds.append(self._file.tell())
        self.rows += len(frame)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, place: int) -> pl.DataFrame:
        return pl.read_parquet(self._packed(range(len(self))[place]))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.__getitem__, range(len(self)))

    def drained(self) -> Iterator[pl.DataFrame]:
        """Each frame for the last time. Then the file's room is free."""
        with self._file:
            yield from self

    def select(self, *columns: str) -> Iterator[pl.DataFrame]:
        """Each frame, without unpacking its other columns."""
        return (pl.read_parquet(self._packed(place), columns=list(columns)) for place in range(len(self)))

    def _packed(self, place: int) -> bytes:
        self._file.seek(self._bounds[place])
        return self._file.read(self._bounds[place + 1] - self._bounds[place])


def regrouped(frames: Iterable[pl.DataFrame], group: pl.Expr) -> Iterator[pl.DataFrame]:
    """The frames' rows, one group at a time, from the lowest. Within a group they keep their order."""
    pieces, places = Shelf(), defaultdict(list)
    for frame in frames:
        for key, rows in frame.group_by(group.alias("\0group")):
            places[key].append(len(pieces))
            pieces.append(rows)
    for key in sorted(places):
        yield pl.concat(pieces[place] for place in places[key])
