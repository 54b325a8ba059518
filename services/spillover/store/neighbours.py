"""The scored messages around some of a channel's, on which its windows there depend."""

from datetime import timedelta

import polars as pl
import sqlalchemy as sa

from spillover.frames import SCORED, TIME
from spillover.store.database import as_table, select_frame
from spillover.store.tables import messages, series

_SPANS = pl.Schema({"channel": pl.String(), "start": TIME, "stop": TIME, "since": TIME, "until": TIME})
_SCORES = pl.Schema({"number": pl.Int64(), **{name: SCORED[name] for name in ("channel", "id", "time", "toxicity")}})
_scored = messages.c.toxicity.is_not(None), messages.c.model == series.c.model


def _with_models(connection: sa.Connection, spans: pl.DataFrame) -> tuple[sa.FromClause, sa.Join]:
    given = as_table(connection, spans)
    return given, given.outerjoin(series, series.c.channel == given.c.channel)


def reach(connection: sa.Connection, spans: pl.DataFrame, count: int, within: timedelta) -> pl.DataFrame:
    """Adds the times of a `channel`'s `count`-th scored message before `start`, and from `stop` on.

    They are `since` and `until`, and are no further off than `within`.
    """
    given, source = _with_models(connection, spans)
    furthest = sa.literal(within // timedelta(microseconds=1), sa.BigInteger)
    earliest, latest = given.c.start - furthest, given.c.stop + furthest
    times = sa.select(messages.c.time).where(messages.c.channel == given.c.channel, *_scored).correlate(given, series)
    before = times.where(messages.c.time >= earliest, messages.c.time < given.c.start).order_by(messages.c.time.desc())
    after = times.where(messages.c.time >= given.c.stop, messages.c.time < latest).order_by(messages.c.time)
    since, until = (query.offset(count - 1).limit(1).scalar_subquery() for query in (before, after))
    query = sa.select(given, sa.func.coalesce(since, earliest), sa.func.coalesce(until, latest)).select_from(source)
    return select_frame(connection, query, _SPANS)


def scores_within(connection: sa.Connection, spans: pl.DataFrame) -> pl.DataFrame:
    """Each scored message, once, that a `channel` has from `since` up to `end`."""
    given, source = _with_models(connection, spans.select("channel", "since", "end"))
    inside = messages.c.channel == given.c.channel, messages.c.time >= given.c.since, messages.c.time < given.c["end"]
    query = sa.select(*(messages.c[name] for name in _SCORES)).select_from(source.join(messages, sa.and_(*inside)))
    return select_frame(connection, query.where(*_scored), _SCORES).unique("number")
