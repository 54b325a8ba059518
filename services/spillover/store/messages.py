"""Writing and reading scored messages."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from spillover.errors import SpilloverError
from spillover.frames import KEY, SCORED, in_order
from spillover.records import SUPPLIED, ConstructModel
from spillover.store import documents
from spillover.store.database import execute_frame, revise, select_frame
from spillover.store.tables import construct_scores, erased, messages, series

AWAITING_RESCORE = "awaiting rescoring"
NUMBERED = pl.Schema({"number": pl.Int64, "text": pl.String})
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

_with_series = messages.join(series, messages.c.channel == series.c.channel)
_current = messages.c.model == series.c.model
# A score from any model but the channel's own is unknown, so that two never meet in one series.
_visible = {name: messages.c[name] for name in SCORED} | {
    "toxicity": sa.case((_current, messages.c.toxicity)),
    "model": series.c.model,
    "unscored": sa.case((_current, messages.c.unscored), else_=AWAITING_RESCORE),
}


def _between(start: datetime | None, end: datetime | None) -> list[sa.ColumnElement[bool]]:
    after = [messages.c.time >= (start - _EPOCH) // _MICROSECOND] if start else []
    return after + ([messages.c.time < (end - _EPOCH) // _MICROSECOND] if end else [])


class Erasure(NamedTuple):
    """The messages with all of these. An empty string matches anything."""

    channel: str = ""
    id: str = ""
    platform: str = ""
    author: str = ""


def erase(connection: sa.Connection, erasures: Sequence[Erasure]) -> int:
    """Deletes messages for good: no later copy of one is stored. Gives the number that there were."""
    count = 0
    for erasure in erasures:
        match = [messages.c[name] == value for name, value in erasure._asdict().items() if value]
        if not match:
            raise ValueError("an erasure must name a channel or an author")
        numbers = sa.select(messages.c.number).where(*match)
        connection.execute(construct_scores.delete().where(construct_scores.c.number.in_(numbers)))
        count += connection.execute(messages.delete().where(*match)).rowcount
        connection.execute(erased.delete().filter_by(**erasure._asdict()))
        connection.execute(erased.insert().values(erasure._asdict()))
        revise(connection)
    return count


def write(connection: sa.Connection, scored: pl.DataFrame) -> pl.DataFrame:
    """Stores each message in place of any with its key, unless that was edited later, or erased.

    Gives those that it stored, with their `number`.
    """
    scored = scored.sort("edited", maintain_order=True).filter(pl.struct(KEY).is_last_distinct())
    gone = select_frame(connection, sa.select(erased), pl.Schema(dict.fromkeys(Erasure._fields, pl.String)))
    for pattern in gone.select(pl.all() != "").unique().rows():
        on = [name for name, used in zip(Erasure._fields, pattern, strict=True) if used]
        scored = scored.join(
            gone.filter(pl.all_horizontal((pl.col(n) != "") == (n in on) for n in Erasure._fields)),
            on,
            how="anti",
            maintain_order="left",
        )
    later = sa.select(*(messages.c[name] for name in KEY), messages.c.edited).where(
        messages.c.edited.is_not(None), messages.c.channel.in_(scored["channel"].unique())
    )
    edits = select_frame(connection, later, pl.Schema({name: SCORED[name] for name in (*KEY, "edited")}))
    stale = pl.col("edited_right").is_not_null() & (pl.col("edited") < pl.col("edited_right")).fill_null(True)
    scored = scored.join(edits, KEY, how="left", maintain_order="left").filter(~stale).drop("edited_right")
    if len(scored):
        revise(connection)
    claim_series(connection, scored)
    same_key = [messages.c[name] == sa.bindparam(name) for name in KEY]
    replaced = sa.select(messages.c.number).where(*same_key).scalar_subquery()
    execute_frame(connection, construct_scores.delete().where(construct_scores.c.number == replaced), scored)
    execute_frame(connection, messages.delete().where(*same_key), scored)
    execute_frame(connection, messages.insert(), scored.select(SCORED.names()))
    newest = sa.select(messages.c.number).order_by(messages.c.number.desc()).limit(len(scored))
    return scored.with_columns(select_frame(connection, newest, pl.Schema({"number": pl.Int64})).to_series().reverse())


def claim_series(connection: sa.Connection, scored: pl.DataFrame) -> None:
    """Gives each new `channel` its `model`, and refuses another model for a known one."""
    known = series_models(connection)
    in_use = set(known.values()) - {SUPPLIED}
    for channel, model in scored.select("channel", "model").unique(maintain_order=True).rows():
        if channel not in known:
            connection.execute(series.insert().values(channel=channel, model=model))
        if known.setdefault(channel, model) != model and SUPPLIED in (model, known[channel]):
            raise SpilloverError(
                f'"{channel}" would have both supplied scores and computed ones, and the two cannot be compared. '
                "Give all of its messages a toxicity column or none, or use another SPILLOVER_DATA."
            )
        if model != SUPPLIED and (others := in_use - {model}):
            raise SpilloverError(
                f'The stored scores are from the model "{min(others)}", and the new ones from "{model}". '
                "Run `spillover rescore`, or set the model back."
            )


def series_models(connection: sa.Connection) -> dict[str, str]:
    """The toxicity model of each channel."""
    return dict(connection.execute(sa.select(series.c.channel, series.c.model)).all())


def unseen(connection: sa.Connection, batch: pl.DataFrame) -> pl.DataFrame:
    """The messages that the store lacks, or holds with other content."""
    if batch.is_empty():
        return batch
    first, last = batch.select(first=pl.col("time").min(), last=pl.col("time").max()).row(0)
    content = [*KEY, "time", "text", "origin", "toxicity"]
    columns = [
        *(messages.c[name] for name in content[:-1]),
        sa.case((messages.c.model == SUPPLIED, messages.c.toxicity)),
    ]
    query = sa.select(*columns).where(*_between(first, last + _MICROSECOND))
    stored = select_frame(connection, query, pl.Schema({name: SCORED[name] for name in content}))
    return batch.join(stored, content, how="anti", nulls_equal=True, maintain_order="left")


def read(connection: sa.Connection, start: datetime | None = None, end: datetime | None = None) -> pl.DataFrame:
    """The messages from `start` up to `end`, in order, with the scores of the current constructs."""
    query = sa.select(*_visible.values()).select_from(_with_series).where(*_between(start, end))
    model = documents.get(connection, ConstructModel)
    if model is None:
        return in_order(select_frame(connection, query, SCORED))
    match = (construct_scores.c.number == messages.c.number) & (construct_scores.c.version == model.version)
    query = query.add_columns(construct_scores.c.scores).outerjoin(construct_scores, match)
    found = select_frame(connection, query, pl.Schema([*SCORED.items(), ("scores", pl.String)]))
    scores = pl.col("scores").str.json_decode(pl.Struct(dict.fromkeys(model.names, pl.Float64)))
    return in_order(found.select(*SCORED, scores.struct.unnest()))


def latest_time(connection: sa.Connection, before: datetime | None = None) -> datetime | None:
    time = connection.scalar(sa.select(sa.func.max(messages.c.time)).where(*_between(None, before)))
    return None if time is None else _EPOCH + time * _MICROSECOND


def count(connection: sa.Connection, start: datetime | None = None) -> int:
    return connection.execute(
        sa.select(sa.func.count()).select_from(messages).where(*_between(start, None))
    ).scalar_one()


def count_unscored(connection: sa.Connection) -> dict[str, int]:
    """Messages without a toxicity, by reason."""
    reasons = sa.select(_visible["unscored"].label("reason")).select_from(_with_series).subquery()
    query = sa.select(reasons.c.reason, sa.func.count()).where(reasons.c.reason.is_not(None)).group_by(reasons.c.reason)
    return dict(connection.execute(query).all())


def adopt_model(connection: sa.Connection, model: str) -> int:
    """Makes this the model of every channel whose scores were not supplied, and counts the scores to be redone."""
    revise(connection)
    connection.execute(series.update().where(series.c.model != SUPPLIED).values(model=model))
    return connection.execute(sa.select(sa.func.count()).select_from(_with_series).where(~_current)).scalar_one()


def outdated(connection: sa.Connection, below: int | None, limit: int) -> pl.DataFrame:
    """The `NUMBERED` messages that another model scored, last stored first."""
    query = sa.select(messages.c.number, messages.c.text).select_from(_with_series).where(~_current)
    query = query if below is None else query.where(messages.c.number < below)
    return select_frame(connection, query.order_by(messages.c.number.desc()).limit(limit), NUMBERED)


def write_toxicity(connection: sa.Connection, scores: pl.DataFrame) -> None:
    """Replaces `toxicity`, `model`, `language` and `unscored`, by `number`."""
    revise(connection)
    values: dict[str, object] = {
        name: sa.bindparam(f"new_{name}") for name in ("toxicity", "model", "language", "unscored")
    }
    update = messages.update().where(messages.c.number == sa.bindparam("new_number")).values(values)
    execute_frame(connection, update, scores.select(pl.all().name.prefix("new_")))
