"""A file as a stream of batches, whatever its format."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import chain
from pathlib import Path

import msgspec
import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import exports, limits, tweets
from spillover.ingest.files.columns import LINE, find_roles, is_own_table, plain
from spillover.ingest.files.exports import Entry, Export
from spillover.ingest.files.paths import FORMATS, expand, suffix
from spillover.settings import InputSettings, Role

BATCH_ROWS = 20_000
_DEFAULTS = InputSettings()
_UNITS = {"delimited": "line", "excel": "row", "json_files": "record", "parquet": "row"}
_ARCHIVES = {".zip", ".bz2", ".xz", ".zst", ".7z", ".tar", ".rar"}
_EXPORTED = ("channel", "id", "time", "text", "origin")
"""A platform's export, seen as a table."""


class Table:
    """An open file, which can be read once: through `batches`, or through `parts`."""

    def __init__(self, path: Path, settings: InputSettings = _DEFAULTS) -> None:
        if not path.is_file():
            raise SpilloverError(f"{path} {'is not a file' if path.exists() else 'does not exist'}. Check the path.")
        if suffix(path) in _ARCHIVES:
            raise SpilloverError(f"{path} is an archive. Unpack it, and pass the folder.")
        kind = FORMATS.get(suffix(path), "delimited")
        reader = import_module(f"spillover.ingest.files.{kind}")
        parts = reader.read_batches(path, settings, BATCH_ROWS)
        first = next(parts)
        if _is_twarc(first, settings):
            parts = exports.in_batches(_twarc_entries(path, chain([first], parts)), BATCH_ROWS)
            first = next(parts)
        self.path = path
        self._unit = _UNITS[kind]
        self.exported = isinstance(first, Export)
        """Whether it is a platform's own export, of which the `batches` show only a few columns."""
        self.header = list(_EXPORTED) if isinstance(first, Export) else [name for name in first.columns if name != LINE]
        self.roles = find_roles(self.header, {} if self.exported else settings.columns)
        self.skipped = Counter[str]()
        """The rows so far that are no messages, by reason."""
        self.parts: Iterator[pl.DataFrame | Export] = map(self._checked, chain([first], parts))
        self.batches = (
            part.messages.select(*_EXPORTED, LINE) if isinstance(part, Export) else part for part in self.parts
        )
        """The file's own columns, and `LINE`."""
        self.require(*(role for role, name in settings.columns.items() if name and not self.exported))

    def _checked(self, part: pl.DataFrame | Export) -> pl.DataFrame | Export:
        if isinstance(part, Export):
            self.skipped += part.skipped
        rows = part.messages if isinstance(part, Export) else part
        if "text" in self.roles and len(
            long := (self.text(rows[self.roles["text"]]).str.len_chars() > limits.TEXT).arg_true()
        ):
            raise self.fault(rows[LINE][long[0]], f"the text has over {limits.TEXT:,} characters, which is the limit.")
        return part

    def require(self, *roles: Role) -> None:
        if missing := [role for role in roles if role not in self.roles]:
            raise SpilloverError(
                f"{self.path} has no {' or '.join(missing)} column. Its columns are: {', '.join(self.header)[:300]}. "
                f"Rename one, or pass --column {missing[0]}=NAME."
            )

    def fault(self, line: int, problem: str) -> SpilloverError:
        """An error that points at a row."""
        return SpilloverError(f"{self.path}, {self._unit} {line}: {problem}")

    def text(self, column: pl.Series) -> pl.Series:
        """A column of any type as text."""
        if column.dtype.is_nested():
            cells = (None if cell is None else msgspec.json.encode(cell).decode() for cell in column.to_list())
            return pl.Series(column.name, cells, pl.String)
        if column.dtype == pl.Binary:
            return pl.Series(
                column.name, (cell.decode(errors="replace") if cell else None for cell in column), pl.String
            )
        if column.dtype == pl.Duration:
            return column.dt.to_string()
        return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def _is_twarc(first: pl.DataFrame | Export, settings: InputSettings) -> bool:
    if isinstance(first, Export) or settings.columns:
        return False
    names = set(map(plain, first.columns))
    return names >= set(map(plain, tweets.TWARC_COLUMNS)) and not is_own_table(first.columns, {})


def _twarc_entries(path: Path, batches: Iterator[pl.DataFrame]) -> Iterator[tuple[int, Entry]]:
    for batch in batches:
        known = {tweets.TWARC_NAMES.get(plain(name)): name for name in reversed(batch.columns)}
        cells = (batch[name].cast(pl.String, strict=False).alias(own) for own, name in known.items() if own)
        for row in batch.select(LINE, *cells).iter_rows(named=True):
            with exports.blaming(path, row[LINE]):
                found = list(tweets.twarc_entries(row))
            yield from ((row[LINE], entry) for entry in found)


def table_batches(paths: Sequence[Path], settings: InputSettings = _DEFAULTS) -> Iterator[pl.DataFrame]:
    """Every row of files that have a `text` column. Each column is text, and named after its role if it has one."""
    for table in (Table(file, settings) for file in expand(paths)):
        table.require("text")
        roles = {column: role for role, column in table.roles.items()}
        for batch in table.batches:
            yield pl.DataFrame(
                table.text(column).alias(roles.get(column.name, column.name))
                for column in batch.drop(LINE)
                if column.name in roles or column.name not in table.roles
            )


def read_table(paths: Sequence[Path], settings: InputSettings = _DEFAULTS) -> pl.DataFrame:
    """All of `table_batches` at once."""
    return pl.concat(table_batches(paths, settings), how="diagonal")
