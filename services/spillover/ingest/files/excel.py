"""Workbooks: Excel's and OpenDocument's. Every sheet that has messages is read."""

import gzip
import io
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import chain, islice
from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from spillover.errors import SpilloverError
from spillover.ingest.files import grid, limits
from spillover.ingest.files.columns import find_roles
from spillover.ingest.files.paths import is_gzipped, unzipping
from spillover.settings import InputSettings

_EXACT_BELOW = 1e15
"""A spreadsheet keeps 15 digits of a number."""


def read_batches(path: Path, settings: InputSettings, size: int) -> Iterator[pl.DataFrame]:
    try:
        book = _open(path)
        sheets = {
            name: _rows(book.get_sheet_by_name(name, load_merged_cells=False), settings) for name in book.sheet_names
        }
        headers = {name: header[:-1] for name, rows in sheets.items() if (header := next(rows, None))}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SpilloverError(f"{path} is not a workbook that can be read ({error}). Save it again as .xlsx.") from None
    if not headers:
        raise SpilloverError(f"{path} is empty. It needs a header, such as channel, time, text, and a row a message.")
    roles = {name: find_roles(header, settings.columns).keys() for name, header in headers.items()}
    best = max(roles, key=lambda name: len(roles[name]))
    chosen = [name for name in headers if name == best or roles[name] >= {"channel", "time"}]
    chosen = [name for name in chosen if name == best or roles[name] & {"text", "toxicity"}]
    if other := next((name for name in chosen if headers[name] != headers[best]), None):
        raise SpilloverError(
            f'{path}: the sheets "{best}" and "{other}" both hold messages, under different headers. '
            "Make the headers the same, or save each sheet as a file."
        )
    yield from grid.frames(path, headers[best], chain.from_iterable(sheets[name] for name in chosen), size)


def _open(path: Path) -> CalamineWorkbook:
    with unzipping(path), (gzip.open if is_gzipped(path) else open)(path, "rb") as file:
        content = io.BytesIO(file.read(limits.WORKBOOK))
    parts = zipfile.ZipFile(content).infolist() if zipfile.is_zipfile(content) else []
    if sum(part.file_size for part in parts) > limits.WORKBOOK:
        raise SpilloverError(f"{path} unzips to over {limits.WORKBOOK:,} bytes, which is the limit. Save it as CSV.")
    content.seek(0)
    return CalamineWorkbook.from_filelike(content)


def _rows(sheet: CalamineSheet, settings: InputSettings) -> Iterator[list[str]]:
    """From the header on, each with its row number as a last cell."""
    cells = sheet.iter_rows() if sheet.height else ()
    rows = ([*map(_text, row), str(number)] for number, row in enumerate(cells, 1))
    top = list(islice(rows, grid.HEADER_WITHIN))
    if filled := [place for place, row in enumerate(top) if any(row[:-1])]:
        yield from top[max(filled, key=lambda place: len(find_roles(top[place], settings.columns))) :]
        yield from rows


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # Spelled so that it is known to be rounded, should it be an id.
        return str(int(cell)) if abs(cell) < _EXACT_BELOW else f"{cell:.14E}"
    # The library gives a time of exactly midnight as a bare date.
    if isinstance(cell, date) and not isinstance(cell, datetime):
        return str(datetime.combine(cell, time()))
    return str(cell)
