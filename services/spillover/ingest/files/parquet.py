"""Parquet tables."""

import gzip
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files.columns import LINE
from spillover.ingest.files.paths import is_gzipped, unzipping
from spillover.settings import InputSettings


def read_batches(path: Path, settings: InputSettings, size: int) -> Iterator[pl.DataFrame]:
    """At least one frame, with the file's own column types."""
    if not is_gzipped(path):
        yield from _scan(path, path, size)
        return
    # Parquet is read from its end, which a gzip stream cannot give.
    with TemporaryDirectory() as folder:
        with unzipping(path), gzip.open(path) as packed, Path(folder, path.stem).open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        yield from _scan(path, Path(folder, path.stem), size)


def _scan(path: Path, source: Path, size: int) -> Iterator[pl.DataFrame]:
    try:
        table = pl.scan_parquet(source, glob=False, hive_partitioning=False).with_row_index(LINE, 1)
        rows = table.select(pl.len()).collect().item()
        yield from table.collect_batches(chunk_size=size) if rows else [table.collect()]
    except pl.exceptions.PolarsError as error:
        raise SpilloverError(f"{path} is empty, cut off or not Parquet ({error}). Export it again.") from None
