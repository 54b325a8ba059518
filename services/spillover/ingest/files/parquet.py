"""Parquet tables."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files.columns import LINE
from spillover.settings import InputSettings


def read_batches(path: Path, settings: InputSettings, size: int) -> Iterator[pl.DataFrame]:
    """At least one frame, with the file's own column types."""
    try:
        table = pl.scan_parquet(path, glob=False, hive_partitioning=False).with_row_index(LINE, 1)
        rows = table.select(pl.len()).collect().item()
        yield from table.collect_batches(chunk_size=size) if rows else [table.collect()]
    except pl.exceptions.PolarsError as error:
        raise SpilloverError(f"{path} is empty, cut off or not Parquet ({error}). Export it again.") from None
