"""CSV and its relatives, gzipped or not."""

import csv
import gzip
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files.columns import LINE, find_roles
from spillover.settings import InputSettings

MAX_CELL = 1_000_000
"""Characters. A longer cell is almost always a quote that was never closed."""
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 20


def read_batches(path: Path, settings: InputSettings, size: int) -> Iterator[pl.DataFrame]:
    """At least one frame, of text columns. An empty cell is null."""
    csv.field_size_limit(MAX_CELL)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=settings.encoding, newline="") as file:
            top = list(islice(file, _HEADER_WITHIN_LINES))
            above, separator = _find_header(path, top, settings)
            rows = _rows(path, chain(top[above:], file), separator, above)
            header = _name_columns(path, next(rows)[:-1])
            while True:
                batch = list(islice(rows, size))
                yield _frame(batch, header)
                if len(batch) < size:
                    return
    except UnicodeError:
        raise SpilloverError(
            f"{path} is not {settings.encoding.removesuffix('-sig').upper()} text. Save it as UTF-8 CSV, "
            "or name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SpilloverError(f"{path} is not a whole gzip file ({error}). Copy or download it again.") from None


def _find_header(path: Path, top: Sequence[str], settings: InputSettings) -> tuple[int, str]:
    """The first line that names the most known columns, since a title may stand above it, and its separator."""

    def fit(choice: tuple[int, str]) -> tuple[int, int, int]:
        number, separator = choice
        cells = next(csv.reader([top[number][:10_000]], delimiter=separator, skipinitialspace=True))
        return len(find_roles(cells, settings.columns)), -number, len(cells)

    choices = [(number, separator) for number, line in enumerate(top) if line.strip() for separator in _SEPARATORS]
    if not choices:
        raise SpilloverError(f"{path} is empty. It needs a header, such as channel,time,text, and a row a message.")
    return max(choices, key=fit)


def _rows(path: Path, lines: Iterator[str], separator: str, above: int) -> Iterator[list[str]]:
    """The header and then each row, all of one width, with the line number as a last cell."""
    first = next(lines)
    spaced = first.count(separator + " ") == first.count(separator) > 0
    reader = csv.reader(chain([first], lines), delimiter=separator, strict=True, skipinitialspace=spaced)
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


def _name_columns(path: Path, header: Sequence[str]) -> list[str]:
    names = [name if name.strip() else f"column_{place}" for place, name in enumerate(header, 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise SpilloverError(f'{path} has {count} columns named "{name}". Rename or remove all but one.')
    return names


def _frame(rows: Sequence[Sequence[str]], header: Sequence[str]) -> pl.DataFrame:
    frame = pl.DataFrame(rows, dict.fromkeys([*header, LINE], pl.String), orient="row")
    return pl.DataFrame(column.replace("", None) for column in frame).cast({LINE: pl.Int64})
