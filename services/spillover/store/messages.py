"""Writing and reading scored messages."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import compress
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa

from spillover.errors import SpilloverError
from spillover.frames import KEY, MESSAGES, SCORED, in_order
from spillover.records import STRAY_GAP, SUPPLIED, ConstructModel
from spillover.store import documents
from spillover.store.changes import from_stored, outdate_windows, to_stored, touch
from spillover.store.database import as_table, execute_frame, select_frame
from spillover.store.tables import construct_scores, erased, messages, series

AWAITING_RESCORE = "awaiting rescoring"
TEXT_DROPPED = "text dropped before the model changed"
_MOST_STRAYS, _LOOKED_AT = 3, 30
NUMBERED = pl.Schema({"number": pl.Int64, "text": pl.String})

_with_series = messages.join(series, messages.c.channel == series.c.channel)
_current = messages.c.model == series.c.model
# Its score cannot be made again, so it is kept for the day when the model is set back.
_text_dropped = messages.c.text.is_(None) & messages.c.toxicity.is_not(None)
# A score from any model but the channel's own is unknown, so that two never meet in one series.
_visible = {name: messages.c[name] for name in SCORED} | {
    "toxicity": sa.case((_current, messages.c.toxicity)),
    "model": series.c.model,
    "unscored": sa.case((_current, messages.c.unscored), (_text_dropped, TEXT_DROPPED), else_=AWAITING_RESCORE),
}


def _between(start: datetime | None, end: datetime | None) -> list[sa.ColumnElement[bool]]:
    after = [messages.c.time >= to_stored(start)] if start else []
    return after + ([messages.c.time < to_stored(end)] if end else [])


class Erasure(NamedTuple):
    """The messages with all of these. An empty string matches anything."""

    channel: str = ""
    id: str = ""
    platform: str = ""
    author: str = ""


_ERASURES = pl.Schema(dict.fromkeys(Erasure._fields, pl.String))


def numbered(connection: sa.Connection, numbers: pl.Series) -> sa.ColumnElement[bool]:
    return messages.c.number.in_(sa.select(as_table(connection, numbers.to_frame("number"))))


def _delete(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    numbers = sa.select(messages.c.number).where(which)
    connection.execute(construct_scores.delete().where(construct_scores.c.number.in_(numbers)))
    connection.execute(messages.delete().where(which))


def erase(connection: sa.Connection, erasures: Sequence[Erasure]) -> int:
    """Deletes messages for good: no later copy of one is stored. Gives the number that there were."""
    if not all(map(any, erasures)):
        raise ValueError("an erasure must name a channel or an author")
    wanted, count = pl.DataFrame(erasures, _ERASURES, orient="row").unique(), 0
    for alike in _by_pattern(wanted):
        given = as_table(connection, alike)
        match = sa.select(messages.c.number).join(given, sa.and_(*(messages.c[c.name] == c for c in given.c)))
        if len(numbers := select_frame(connection, match, pl.Schema({"number": pl.Int64})).to_series()):
            which = numbered(connection, numbers)
            touch(connection, which, erasing=True)
            outdate_windows(connection, which)
            _delete(connection, which)
            count += len(numbers)
    if len(wanted):
        execute_frame(
            connection, erased.insert(), wanted.join(_erasures(connection, wanted), wanted.columns, how="anti")
        )
    return count


def drop_text(connection: sa.Connection, before: datetime) -> int:
    """Drops the text of the messages before a time, keeping their scores, and counts them."""
    which = *_between(None, before), messages.c.text.is_not(None)
    if not connection.scalar(sa.select(sa.exists().where(*which))):
        return 0
    touch(connection, *which, erasing=True)
    return connection.execute(messages.update().where(*which).values(text=None)).rowcount


def _erasures(connection: sa.Connection, batch: pl.DataFrame) -> pl.DataFrame:
    """Those that could concern the batch: of its ids, or of whole channels and authors."""
    ids = as_table(connection, pl.concat([batch["id"], pl.Series("id", [""])]).unique().to_frame())
    query = sa.select(*(erased.c[name] for name in _ERASURES)).join(ids, erased.c.id == ids.c.id)
    return select_frame(connection, query, _ERASURES)


def _by_pattern(erasures: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The erasures that name the same things, with only those columns."""
    for used, alike in erasures.group_by(*((pl.col(name) != "").alias(f"by_{name}") for name in _ERASURES)):
        yield alike.select(compress(_ERASURES, used))


def last_versions(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.sort("edited", maintain_order=True).filter(pl.struct(KEY).is_last_distinct())


def _news(connection: sa.Connection, batch: pl.DataFrame, same: pl.Expr) -> pl.DataFrame:
    """The last version of each message, unless that was erased, or the stored one is the `same` or was edited later.

    Each has the stored one's `number`, and its other columns as `NAME_held`.
    """
    batch = last_versions(batch)
    for alike in _by_pattern(_erasures(connection, batch)):
        batch = batch.join(alike, alike.columns, how="anti", maintain_order="left")
    keys = as_table(connection, batch.select(KEY))
    query = sa.select(messages.c.number, *(messages.c[name] for name in SCORED))
    query = query.join(keys, sa.and_(*(messages.c[name] == keys.c[name] for name in KEY)))
    held = select_frame(connection, query, pl.Schema([("number", pl.Int64), *SCORED.items()]))
    stale = pl.col("edited_held").is_not_null() & (pl.col("edited") < pl.col("edited_held")).fill_null(True)
    return batch.join(held, KEY, how="left", suffix="_held", maintain_order="left").filter(~stale & ~same)


def _alike(names: Iterable[str]) -> pl.Expr:
    return pl.all_horizontal(pl.col(name).eq_missing(pl.col(f"{name}_held")) for name in names if name not in KEY)


def unseen(connection: sa.Connection, batch: pl.DataFrame) -> pl.DataFrame:
    """Of messages that have yet to pass through scoring, those that `write` would store."""
    supplied = pl.when(pl.col("model_held") == SUPPLIED).then("toxicity_held")
    same = _alike(set(MESSAGES) - {"toxicity", "model"}) & pl.col("toxicity").eq_missing(supplied)
    return _news(connection, batch, same).select(batch.columns)


def write(connection: sa.Connection, scored: pl.DataFrame) -> pl.DataFrame:
    """Stores each message in place of any with its key, unless that is the same, was edited later, or was erased.

    Gives those that it stored, with their `number`.
    """
    fresh = _news(connection, scored, _alike(SCORED))
    if fresh.is_empty():
        return fresh.select(*scored.columns, "number")
    claim_series(connection, fresh)
    if len(replaced := fresh["number"].drop_nulls()):
        touch(connection, numbered(connection, replaced))
        if len(moved := fresh.filter(pl.col("time") != pl.col("time_held"))):
            outdate_windows(connection, numbered(connection, moved["number"]))
        _delete(connection, numbered(connection, replaced))
    execute_frame(connection, messages.insert(), fresh.select(SCORED.names()))
    # Writers take turns, so a batch's numbers are consecutive.
    last = connection.execute(sa.select(sa.func.max(messages.c.number))).scalar_one()
    touch(connection, messages.c.number.between(last - len(fresh) + 1, last))
    return fresh.select(*scored.columns, number=pl.int_range(last - len(fresh), last) + 1)


class ModelChangedError(SpilloverError):
    """No message can be stored until the operator acts."""


def claim_series(connection: sa.Connection, scored: pl.DataFrame) -> None:
    """Gives each new `channel` its `model`, and refuses another model for a known one."""
    known = series_models(connection)
    in_use = set(known.values()) - {SUPPLIED}
    claims = scored.select("channel", "model").unique(maintain_order=True)
    new = claims.filter(~pl.col("channel").is_in(list(known)))
    for channel, model in claims.rows():
        if known.setdefault(channel, model) != model and SUPPLIED in (model, known[channel]):
            raise SpilloverError(
                f'"{channel}" would have both supplied scores and computed ones, and the two cannot be compared. '
                "Give all of its messages a toxicity column or none, or use another SPILLOVER_DATA."
            )
        if model != SUPPLIED and (others := in_use - {model}):
            raise ModelChangedError(
                f'The stored scores are from the model "{min(others)}", and the new ones from "{model}". '
                "Run `spillover rescore`, or set the model back."
            )
    execute_frame(connection, series.insert(), new.unique("channel", keep="first"))


def series_models(connection: sa.Connection) -> dict[str, str]:
    """The toxicity model of each channel."""
    return dict(
        select_frame(connection, sa.select(series), pl.Schema(dict.fromkeys(series.c.keys(), pl.String))).rows()
    )


def read(
    connection: sa.Connection,
    start: datetime | None = None,
    end: datetime | None = None,
    where: Sequence[sa.ColumnElement[bool]] = (),
) -> pl.DataFrame:
    """The messages from `start` up to `end`, in order, with the scores of the current constructs."""
    query = sa.select(*_visible.values()).select_from(_with_series).where(*_between(start, end), *where)
    return in_order(_with_constructs(connection, query, SCORED))


def read_scores(
    connection: sa.Connection, start: datetime, end: datetime, which: sa.ColumnElement[bool]
) -> pl.DataFrame:
    """As `read`, but only `channel`, `time` and the scores: most of its time goes on the other columns."""
    columns = pl.Schema({name: SCORED[name] for name in ("channel", "time", "toxicity")})
    query = sa.select(*(_visible[name] for name in columns)).select_from(_with_series)
    return _with_constructs(connection, query.where(*_between(start, end), which), columns).sort("time")


def _with_constructs(connection: sa.Connection, query: sa.Select[Any], columns: pl.Schema) -> pl.DataFrame:
    model = documents.get(connection, ConstructModel)
    if model is None:
        return select_frame(connection, query, columns)
    match = (construct_scores.c.number == messages.c.number) & (construct_scores.c.version == model.version)
    query = query.add_columns(construct_scores.c.scores).outerjoin(construct_scores, match)
    found = select_frame(connection, query, pl.Schema([*columns.items(), ("scores", pl.String)]))
    scores = pl.col("scores").str.json_decode(pl.Struct(dict.fromkeys(model.names, pl.Float64)))
    return found.select(*columns, scores.struct.unnest())


def read_parts(connection: sa.Connection, rows: int = 50_000) -> Iterator[pl.DataFrame]:
    """`read` of every message, in parts of about so many rows, none of them empty."""
    times = sa.select(messages.c.time).order_by(messages.c.time).limit(1)
    start = connection.scalar(times)
    while start is not None:
        end = connection.scalar(times.where(messages.c.time > start).offset(rows))
        yield read(connection, from_stored(start), None if end is None else from_stored(end))
        start = end


def latest_time(connection: sa.Connection, before: datetime | None = None) -> datetime | None:
    """Of the latest message, passing over a few that a year of silence parts from the rest: those are misdated."""
    query = sa.select(messages.c.time).where(*_between(None, before)).order_by(messages.c.time.desc())
    times = [from_stored(time) for time in connection.scalars(query.limit(_LOOKED_AT))]
    strays = range(1, _MOST_STRAYS + 1) if len(times) == _LOOKED_AT else ()
    return times[max((n for n in strays if times[n - 1] - times[n] > STRAY_GAP), default=0)] if times else None


def count(connection: sa.Connection, start: datetime | None = None) -> int:
    return connection.execute(
        sa.select(sa.func.count()).select_from(messages).where(*_between(start, None))
    ).scalar_one()


def count_unscored(connection: sa.Connection) -> dict[str, int]:
    """Messages without a toxicity, by reason."""
    reasons = sa.select(_visible["unscored"].label("reason")).select_from(_with_series).subquery()
    query = sa.select(reasons.c.reason, sa.func.count()).where(reasons.c.reason.is_not(None)).group_by(reasons.c.reason)
    return dict(connection.execute(query).all())


def _rescoring(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    touch(connection, which)
    outdate_windows(connection, which)


def adopt_model(connection: sa.Connection, model: str) -> int:
    """Makes this the model of every channel whose scores were not supplied, and counts the scores to be redone."""
    changing = series.c.model.not_in([SUPPLIED, model])
    _rescoring(connection, messages.c.channel.in_(sa.select(series.c.channel).where(changing)))
    connection.execute(series.update().where(changing).values(model=model))
    return connection.execute(
        sa.select(sa.func.count()).select_from(_with_series).where(~_current, ~_text_dropped)
    ).scalar_one()


def outdated(connection: sa.Connection, below: int | None, limit: int) -> pl.DataFrame:
    """The `NUMBERED` messages that another model scored, last stored first."""
    query = sa.select(messages.c.number, messages.c.text).select_from(_with_series).where(~_current, ~_text_dropped)
    query = query if below is None else query.where(messages.c.number < below)
    return select_frame(connection, query.order_by(messages.c.number.desc()).limit(limit), NUMBERED)


def write_toxicity(connection: sa.Connection, scores: pl.DataFrame) -> None:
    """Replaces `toxicity`, `model`, `language` and `unscored`, by `number`."""
    _rescoring(connection, numbered(connection, scores["number"]))
    values: dict[str, object] = {
        name: sa.bindparam(f"new_{name}") for name in ("toxicity", "model", "language", "unscored")
    }
    update = messages.update().where(messages.c.number == sa.bindparam("new_number")).values(values)
    execute_frame(connection, update, scores.select(pl.all().name.prefix("new_")))
