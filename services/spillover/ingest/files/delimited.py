"""CSV and its relatives."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import grid, limits
from spillover.ingest.files.columns import find_roles
from spillover.ingest.files.paths import lines, open_text
from spillover.settings import InputSettings

_SEPARATORS = ",;\t|"


def read_batches(path: Path, settings: InputSettings, size: int) -> Iterator[pl.DataFrame]:
    csv.field_size_limit(limits.CELL)
    with open_text(path, settings) as file:
        rest = lines(path, file)
        top = list(islice(rest, grid.HEADER_WITHIN))
        above, separator = _find_header(path, top, settings)
        rows = _rows(path, chain(top[above:], rest), separator, above)
        yield from grid.frames(path, next(rows)[:-1], rows, size)


def _find_header(path: Path, top: Sequence[str], settings: InputSettings) -> tuple[int, str]:
    """The first line that names the most known columns, and its separator."""

    def fit(choice: tuple[int, str]) -> tuple[int, int, int]:
        number, separator = choice
        cells = next(csv.reader([top[number][:10_000]], delimiter=separator, skipinitialspace=True))
        return len(find_roles(cells, settings.columns)), -number, len(cells)

    choices = [(number, separator) for number, line in enumerate(top) if line.strip() for separator in _SEPARATORS]
    if not choices:
        raise SpilloverError(f"{path} is empty. It needs a header, such as channel,time,text, and a row a message.")
    return max(choices, key=fit)


def _rows(path: Path, text: Iterator[str], separator: str, above: int) -> Iterator[list[str]]:
    """The header and then each row, all of one width, with the line number as a last cell."""
    first = next(text)
    spaced = first.count(separator + " ") == first.count(separator) > 0
    reader = csv.reader(chain([first], text), delimiter=separator, strict=True, skipinitialspace=spaced)
    width, line = 0, above + 1
    try:
        for row in reader:
            width = width or len(row)
            if len(row) > width and any(row[width:]):
                raise SpilloverError(
                    f"{path}, line {line}: {len(row)} cells under a header of {width}. "
                    f"Put quotes around a cell that holds {separator!r}."
                )
            # In a table of one column, a blank line is a row with an empty cell.
            if row or width == 1:
                yield [*row[:width], *[""] * (width - len(row)), str(line)]
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise SpilloverError(
            f"{path}, line {line}: {error}. Look for a quote that is not closed or not doubled, or a cut-off file."
        ) from None
