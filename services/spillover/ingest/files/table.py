"""A file as a stream of batches, whatever its format."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import delimited, parquet
from spillover.ingest.files.columns import LINE, find_roles
from spillover.settings import InputSettings, Role

BATCH_ROWS = 20_000
_DEFAULTS = InputSettings()
_PARQUET = {".parquet", ".pq"}
_NOT_READ = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".js", ".zip", ".bz2", ".xz", ".zst"}


class Table:
    """An open file, which can be read once."""

    def __init__(self, path: Path, settings: InputSettings = _DEFAULTS) -> None:
        if not path.is_file():
            raise SpilloverError(f"{path} {'is not a file' if path.exists() else 'does not exist'}. Check the path.")
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        if suffix in _NOT_READ:
            raise SpilloverError(f"{path}: {suffix} files are not read. Save it as CSV, gzipped CSV or Parquet.")
        reader, self._unit = (parquet, "row") if suffix in _PARQUET else (delimited, "line")
        batches = reader.read_batches(path, settings, BATCH_ROWS)
        first = next(batches)
        self.path = path
        self.header = [name for name in first.columns if name != LINE]
        self.roles = find_roles(self.header, settings.columns)
        self.batches: Iterator[pl.DataFrame] = chain([first], batches)
        """The file's own columns, and `LINE`."""
        self.require(*settings.columns)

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
        """A column of any plain type as text."""
        if column.dtype.is_nested():
            raise SpilloverError(f'{self.path}: the column "{column.name}" holds {column.dtype}, not plain values.')
        return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)


def table_batches(path: Path, settings: InputSettings = _DEFAULTS) -> Iterator[pl.DataFrame]:
    """Every row, with each plain column as text, and named after its role where it has one."""
    table = Table(path, settings)
    roles = {column: role for role, column in table.roles.items()}
    for batch in table.batches:
        yield pl.DataFrame(
            table.text(column).alias(roles.get(column.name, column.name))
            for column in batch.drop(LINE)
            if column.name in roles or not (column.name in table.roles or column.dtype.is_nested())
        )


def read_table(path: Path, settings: InputSettings = _DEFAULTS) -> pl.DataFrame:
    """All of `table_batches` at once."""
    return pl.concat(table_batches(path, settings))
