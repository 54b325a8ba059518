"""Tables as files: CSV that is safe to open in a spreadsheet, and Parquet of any size."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs
from polars.io.plugins import register_io_source

# Spreadsheets skip leading white space, and some read the full-width signs as the plain ones.
_FORMULA = r"^(?:[\t\r\n]|[\s\x00\x{FEFF}]*[=+\-@＝＋－＠])"
_NUMBER_OR_HANDLE = r"^(?:[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|@\w+)$"


def _inert(text: pl.Expr) -> pl.Expr:
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER_OR_HANDLE)
    return pl.when(risky).then("'" + text).otherwise(text)


def write_csv(frame: pl.DataFrame, file: Path | BinaryIO, *, header: bool = True) -> None:
    """Text that a spreadsheet would run gets an apostrophe in front. Times with a zone are written in UTC."""
    cells = frame.with_columns(
        _inert((cs.string() | cs.categorical() | cs.enum()).cast(pl.String)).name.keep(),
        cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"),
    )
    names = pl.DataFrame({"name": frame.columns}, {"name": pl.String}).select(_inert(pl.col("name"))).to_series()
    cells.rename(dict(zip(frame.columns, names, strict=True))).write_csv(file, include_header=header)


def write_parquet(parts: Iterator[pl.DataFrame], path: Path, metadata: dict[str, str]) -> None:
    """The parts, of which there is at least one, without holding them all."""
    first = next(parts)
    register_io_source(lambda *_: chain([first], parts), schema=first.schema).sink_parquet(path, metadata=metadata)
