"""Rows of text cells under a header, as CSV files and spreadsheets have them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import limits
from spillover.ingest.files.columns import LINE
from spillover.settings import NAME_PATTERN

HEADER_WITHIN = 20
"""Lines, since a title may stand above the header."""
_NO_NAME = re.compile(rf"\s*|{NAME_PATTERN}")


def frames(path: Path, header: Sequence[str], rows: Iterator[Sequence[str]], size: int) -> Iterator[pl.DataFrame]:
    """At least one frame. Each row has a cell for each column and then its line number. An empty cell is null."""
    columns = dict.fromkeys([*_name_columns(path, header), LINE], pl.String)
    # Python's strings take far more room than the frame's, so a wide table comes in shorter batches.
    size = min(size, max(20 * size // len(columns), 1))
    while True:
        batch = pl.DataFrame(list(islice(rows, size)), columns, orient="row")
        yield pl.DataFrame(column.replace("", None) for column in batch).cast({LINE: pl.Int64})
        if len(batch) < size:
            return


def _name_columns(path: Path, header: Sequence[str]) -> list[str]:
    if len(header) > limits.COLUMNS:
        raise SpilloverError(f"{path} has over {limits.COLUMNS:,} columns, which is the limit.")
    names = [f"column_{place}" if _NO_NAME.fullmatch(name) else name for place, name in enumerate(header, 1)]
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise SpilloverError(f'{path} has {count} columns named "{name}". Rename or remove all but one.')
    return names
