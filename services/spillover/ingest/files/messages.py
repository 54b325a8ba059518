"""From a table's rows to messages, with a count of the rows that are none."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.frames import KEY, MESSAGES, conform, in_order
from spillover.ingest.files.columns import LINE, plain
from spillover.ingest.files.table import Table
from spillover.ingest.files.times import parse_times
from spillover.records import SUPPLIED, Input
from spillover.settings import InputSettings

PLATFORM = "file"
_DEFAULTS = InputSettings()
_UNREADABLE_SHARE = 0.01
"""More unreadable times than this point to a spelling that is not known, rather than to stray rows."""
_NO_NUMBER = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]


def read_messages(
    paths: Sequence[Path], settings: InputSettings = _DEFAULTS, signal: str = "toxicity"
) -> tuple[pl.DataFrame, tuple[Input, ...]]:
    """Each message once, in order of time. Of rows with one key, the last is kept.

    The columns are `MESSAGES`, and `signal` where the files have a column of that name.
    """
    frames, skips = zip(*(_read(Table(path, settings), settings, signal) for path in paths), strict=True)
    messages = pl.concat(frames, how="diagonal")
    superseded = _superseded(messages)
    inputs, offset = [], 0
    for path, frame, skipped in zip(paths, frames, skips, strict=True):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        reasons = skipped + _tally(superseded.slice(offset, len(frame)))
        inputs.append(Input(name=path.name, sha256=digest, rows=len(frame) + skipped.total(), skipped=dict(reasons)))
        offset += len(frame)
    return in_order(messages.filter(superseded.is_null())), tuple(inputs)


def _tally(reasons: pl.Series) -> Counter[str]:
    return Counter(dict(sorted(reasons.drop_nulls().value_counts().rows())))


def _superseded(messages: pl.DataFrame) -> pl.Series:
    """Why each row gives way to a later one, or null."""
    last = messages.select(pl.struct(KEY).is_last_distinct()).to_series()
    same_later = ~pl.struct(pl.all()).is_last_distinct() if not last.all() else pl.lit(False)
    reason = pl.when(same_later).then(pl.lit("repeat")).otherwise(pl.lit("replaced by a later row with its id"))
    return messages.select(pl.when(~last).then(reason)).to_series()


def _read(table: Table, settings: InputSettings, signal: str) -> tuple[pl.DataFrame, Counter[str]]:
    table.require("channel", "time")
    columns = {str(role): name for role, name in table.roles.items()}
    if signal not in MESSAGES and (named := [name for name in table.header if plain(name) == plain(signal)]):
        columns[signal] = named[0]
    if not columns.keys() & {"toxicity", signal}:
        table.require("text")
    rows = pl.concat(_gather(table, batch, columns) for batch in table.batches)
    rows, skipped = _usable(table, rows, settings)
    extra = [name for name in columns if name not in MESSAGES]
    rows = rows.with_columns(_numbers(table, rows, name) for name in ["toxicity", *extra] if name in columns)
    supplied = "toxicity" in columns and ("text" not in columns or rows["toxicity"].is_not_null().any())
    messages = conform(
        rows.with_columns(platform=pl.lit(PLATFORM), model=pl.lit(SUPPLIED if supplied else None)), MESSAGES
    )
    return messages.with_columns(*rows.select(extra), id=_ids(table, messages, rows[LINE])), skipped


def _gather(table: Table, batch: pl.DataFrame, columns: dict[str, str]) -> pl.DataFrame:
    """The columns that matter, under their roles' names."""
    cells = {role: batch[name] for role, name in columns.items()}
    for role in cells.keys() & {"channel", "id", "origin"}:
        cells[role] = table.text(cells[role]).str.strip_chars().replace("", None)
    if "text" in cells:
        cells["text"] = table.text(cells["text"]).replace("", None)
    if not isinstance(cells["time"].dtype, pl.Datetime):
        cells["time"] = table.text(cells["time"]).str.strip_chars().replace("", None)
        # A spreadsheet often has the day and the time of day in two columns.
        dates = [name for name in table.header if plain(name) == "date" and name != columns["time"]]
        if dates:
            alone = cells["time"].str.contains(r"^\d{1,2}:\d\d").fill_null(False)
            cells["time"] = (table.text(batch[dates[0]]) + " " + cells["time"]).zip_with(alone, cells["time"])
    return pl.DataFrame({**cells, LINE: batch[LINE]})


def _usable(table: Table, rows: pl.DataFrame, settings: InputSettings) -> tuple[pl.DataFrame, Counter[str]]:
    """The rows with a channel and a time, which is now in UTC, and a count of the others."""
    written = rows["time"]
    times = parse_times(written, settings, lambda row, problem: table.fault(rows[LINE][row], problem))
    reasons = rows.select(
        pl.when(pl.all_horizontal(pl.exclude(LINE).is_null()))
        .then(pl.lit("empty row"))
        .when(pl.col("channel").is_null())
        .then(pl.lit("no channel"))
        .when(pl.col("channel") == table.roles["channel"], times.is_null())
        .then(pl.lit("repeated header"))
        .when(written.is_null())
        .then(pl.lit("no time"))
        .when(times.is_null())
        .then(pl.lit("unreadable time"))
    ).to_series()
    unreadable = (reasons == "unreadable time").arg_true()
    if len(unreadable) > _UNREADABLE_SHARE * len(rows):
        raise table.fault(
            rows[LINE][unreadable[0]],
            f'"{str(written[unreadable[0]])[:80]}" is not a date with a time of day ({len(unreadable):,} such rows). '
            "Write times like 2024-06-01T14:30:00Z, or as seconds since 1970.",
        )
    skipped = _tally(reasons)
    if skipped.total() == len(rows):
        why = ", ".join(f"{reason}: {count:,}" for reason, count in skipped.items()) or "only a header"
        raise SpilloverError(f"{table.path} holds no messages ({why}). Each needs a row with a channel and a time.")
    return rows.with_columns(time=times).filter(reasons.is_null()), skipped


def _numbers(table: Table, rows: pl.DataFrame, name: str) -> pl.Series:
    cells = rows[name]
    if cells.dtype.is_numeric():
        numbers, blank = cells.cast(pl.Float64), cells.cast(pl.Float64).fill_nan(None).is_null()
    else:
        text = table.text(cells).str.strip_chars().str.to_lowercase()
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        blank = text.fill_null("").is_in(_NO_NUMBER)
    fits, wanted = (numbers.is_between(0, 1), " from 0 to 1") if name == "toxicity" else (numbers.is_finite(), "")
    if len(wrong := (~blank & ~fits.fill_null(False)).arg_true()):
        raise table.fault(
            rows[LINE][wrong[0]],
            f'{name} is "{str(cells[wrong[0]])[:80]}". Write a number{wanted}, or leave the cell empty.',
        )
    return numbers.fill_nan(None)


def _ids(table: Table, messages: pl.DataFrame, lines: pl.Series) -> pl.Series:
    """The file's ids. A row without one gets a digest of its content, so that its repeats are still known."""
    ids = messages["id"]
    if len(rounded := ids.str.contains(r"^\d([.,]\d+)?[eE]\+\d+$").arg_true()):
        raise table.fault(
            lines[rounded[0]],
            f'the id "{ids[rounded[0]]}" has been rounded, so messages would be merged. '
            "Export the ids as text, or remove the column.",
        )
    parts = messages.filter(ids.is_null()).select(pl.col("time").to_physical(), "text", "toxicity")
    content = parts.select(pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator="\n")).to_series()
    digests = [hashlib.blake2b(row.encode(), digest_size=8).hexdigest() for row in content]
    return ids.clone().scatter(ids.is_null().arg_true(), pl.Series(digests, dtype=pl.String))
