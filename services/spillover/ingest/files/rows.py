"""From a table's rows to messages, with a count of the rows that are none."""

import hashlib
from collections import Counter

import polars as pl

from spillover.frames import MESSAGES, conform
from spillover.ingest.files.columns import LINE, plain
from spillover.ingest.files.table import Table
from spillover.ingest.files.times import Times
from spillover.records import SUPPLIED
from spillover.settings import InputSettings

PLATFORM = "file"
_UNREADABLE_SHARE = 0.01
"""More unreadable times than this point to a spelling that is not known, rather than to stray rows."""
_NO_NUMBER = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]
_MISSING = ["NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"]
"""How R, pandas, spreadsheets and databases write an empty cell."""
_SCIENTIFIC = r"^-?\d([.,]\d+)?[eE]\+\d+$"


def tally(reasons: pl.Series) -> Counter[str]:
    return Counter(dict(sorted(reasons.drop_nulls().value_counts().rows())))


class Rows:
    """Takes one table's batches: `gather` each, and `convert` many together."""

    def __init__(self, table: Table, settings: InputSettings, signal: str) -> None:
        table.require("channel", "time")
        self._table = table
        self._times = Times(settings)
        self._columns = {str(role): name for role, name in table.roles.items()}
        if signal not in MESSAGES and (named := [name for name in table.header if plain(name) == plain(signal)]):
            self._columns[signal] = named[0]
        if not self._columns.keys() & {"toxicity", signal}:
            table.require("text")
        self._rows = 0
        self._supplied: bool | None = None

    def gather(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The columns that matter, under their roles' names."""
        table, columns = self._table, self._columns
        cells = {role: batch[name] for role, name in columns.items()}
        for role in cells.keys() & {"channel", "id", "origin"}:
            cells[role] = table.text(cells[role]).str.strip_chars().replace("", None)
        if "text" in cells:
            cells["text"] = table.text(cells["text"]).replace("", None)
        if not isinstance(cells["time"].dtype, pl.Datetime):
            cells["time"] = table.text(cells["time"]).str.strip_chars().replace(["", *_MISSING], None)
            # A spreadsheet often has the day and the time of day in two columns.
            dates = [name for name in table.header if plain(name) == "date" and name != columns["time"]]
            if dates:
                alone = cells["time"].str.contains(r"^\d{1,2}:\d\d").fill_null(False)
                day = table.text(batch[dates[0]]).str.replace(r"[ T]00:00:00.*", "")
                cells["time"] = (day + " " + cells["time"]).zip_with(alone, cells["time"])
        return pl.DataFrame({**cells, LINE: batch[LINE]})

    def convert(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`MESSAGES`, and the signal's column. What is skipped is counted in the table."""
        table, rows = self._table, _without_placeholders(self._usable(rows))
        extra = [name for name in self._columns if name not in MESSAGES]
        rows = rows.with_columns(_numbers(table, rows, name) for name in ["toxicity", *extra] if name in rows.columns)
        if self._supplied is None and len(rows):
            # A toxicity column with nothing in it, beside text, is waiting to be filled.
            self._supplied = "toxicity" in rows.columns and ("text" not in rows.columns or rows["toxicity"].count() > 0)
        if not self._supplied and "toxicity" in rows.columns and rows["toxicity"].count():
            raise table.fault(
                rows[LINE][rows["toxicity"].is_not_null().arg_true()[0]],
                "the first toxicity comes after many rows without one, and supplied scores cannot be compared with "
                "computed ones. Pass --column toxicity= to score every row, or remove the rows above.",
            )
        model = pl.lit(SUPPLIED if self._supplied else None)
        messages = conform(rows.with_columns(platform=pl.lit(PLATFORM), model=model), MESSAGES)
        for name in ("channel", "id"):
            _refuse_rounded(table, messages[name], rows[LINE])
        return messages.with_columns(*rows.select(extra), id=_ids(messages))

    def _usable(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with a channel and a time, which is now in UTC."""
        table, written = self._table, rows["time"]
        times = self._times.parse(written, lambda row, problem: table.fault(rows[LINE][row], problem))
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
        self._rows += len(rows)
        if len(unreadable) and table.skipped["unreadable time"] + len(unreadable) > _UNREADABLE_SHARE * self._rows:
            raise table.fault(
                rows[LINE][unreadable[0]],
                f'"{str(written[unreadable[0]])[:80]}" is not a date with a time of day. '
                "Write times like 2024-06-01T14:30:00Z, or as seconds since 1970.",
            )
        table.skipped += tally(reasons)
        return rows.with_columns(time=times).filter(reasons.is_null())


def _without_placeholders(rows: pl.DataFrame) -> pl.DataFrame:
    """`NA` is an id like any other while it names one message, and an origin if a channel has that name."""
    id, origin = pl.col("id"), pl.col("origin")
    if "id" in rows.columns and rows["id"].is_in(_MISSING).any():
        shared = pl.struct(pl.exclude(LINE)).n_unique().over("channel", "id") > 1
        rows = rows.with_columns(pl.when(~(id.is_in(_MISSING) & shared)).then(id))
    if "origin" in rows.columns:
        # In a column with gaps, pandas writes the channel 123 as 123.0.
        meant = origin.replace(_MISSING, None).str.replace(r"^(-?\d+)\.0$", "$1")
        rows = rows.with_columns(
            pl.when(origin.is_in(rows["channel"].unique().implode())).then(origin).otherwise(meant)
        )
    return rows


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


def _refuse_rounded(table: Table, ids: pl.Series, lines: pl.Series) -> None:
    """A spreadsheet keeps 15 digits of a number, and writes the rest as zeros or as an exponent."""
    rounded = ids.str.contains(_SCIENTIFIC)
    long = ids.filter(ids.str.contains(r"^\d{18,}$")).unique()
    if len(long) > 2 and long.str.contains(r"^\d{15}0+$").all():
        rounded = ids.is_in(long.implode())
    if len(rows := rounded.arg_true()):
        raise table.fault(
            lines[rows[0]],
            f'the {ids.name} "{ids[rows[0]]}" has been rounded, so different ones may have become the same. '
            f"Export it as text{', or leave the ids out with --column id=' if ids.name == 'id' else ''}.",
        )


def _ids(messages: pl.DataFrame) -> pl.Series:
    """The file's ids. A row without one gets a digest of its content, so that its repeats are still known."""
    ids = messages["id"]
    parts = messages.filter(ids.is_null()).select(pl.col("time").to_physical(), "text", "toxicity")
    content = parts.select(pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator="\n")).to_series()
    digests = [hashlib.blake2b(row.encode(), digest_size=8).hexdigest() for row in content]
    return ids.clone().scatter(ids.is_null().arg_true(), pl.Series(digests, dtype=pl.String))
