"""Construct scores. Each version's are kept apart, so that a new one is filled in unseen and then shown at once."""

import polars as pl
import sqlalchemy as sa

from spillover.records import ConstructModel
from spillover.store import documents
from spillover.store.changes import touch
from spillover.store.database import execute_frame, select_frame
from spillover.store.messages import NUMBERED
from spillover.store.tables import construct_scores, messages


def write(connection: sa.Connection, version: str, numbers: pl.Series, scores: pl.DataFrame) -> None:
    rows = scores.select(number=numbers, version=pl.lit(version), scores=pl.struct(pl.all()).struct.json_encode())
    execute_frame(connection, construct_scores.insert(), rows)
    shown = documents.get(connection, ConstructModel)
    if shown and shown.version == version and len(numbers):
        touch(connection, messages.c.number.between(numbers.min(), numbers.max()))


def texts(connection: sa.Connection, after: int, limit: int, lacking: str | None = None) -> pl.DataFrame:
    """The next `NUMBERED` messages with text; with `lacking`, only those that this version has not scored."""
    query = sa.select(messages.c.number, messages.c.text).where(messages.c.number > after, messages.c.text.is_not(None))
    if lacking:
        scored = sa.exists().where(
            construct_scores.c.number == messages.c.number, construct_scores.c.version == lacking
        )
        query = query.where(~scored)
    return select_frame(connection, query.order_by(messages.c.number).limit(limit), NUMBERED)


def last_number(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(messages.c.number))) or 0


def count_texts(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).where(messages.c.text.is_not(None))).scalar_one()


def show(connection: sa.Connection, model: ConstructModel) -> None:
    """Makes this version the one that every reader and writer uses, and drops the others' scores."""
    old = documents.get(connection, ConstructModel)
    if old is None or old.version != model.version:
        touch(connection)
        if old and _defined(old) <= _defined(model):
            # Text that retention has dropped cannot be scored again. Its scores stay, since versions are aligned.
            row = construct_scores.c
            dropped = row.number.in_(sa.select(messages.c.number).where(messages.c.text.is_(None)))
            connection.execute(construct_scores.delete().where(row.version == model.version, dropped))
            connection.execute(
                construct_scores.update().where(row.version == old.version, dropped).values(version=model.version)
            )
    documents.put(connection, model)
    connection.execute(construct_scores.delete().where(construct_scores.c.version != model.version))


def _defined(model: ConstructModel) -> set[tuple[str, str]]:
    return set(zip(model.names, model.definitions, strict=True))
