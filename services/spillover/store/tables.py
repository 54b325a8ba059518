"""Today's tables. A change here needs a revision under migrations/versions."""

import sqlalchemy as sa

ESCAPES = {"\x01": "\x01\x02", "\x00": "\x01\x01"}
"""PostgreSQL's text cannot hold NUL. This way of writing it keeps the order of strings."""


class Text(sa.TypeDecorator[str]):
    """Any string, ordered by code point on both databases."""

    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.Text:
        return sa.Text(collation="C" if dialect.name == "postgresql" else None)

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\x01", ESCAPES["\x01"]).replace("\x00", ESCAPES["\x00"])

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and "\x00".join(part.replace(ESCAPES["\x01"], "\x01") for part in value.split(ESCAPES["\x00"]))


metadata = sa.MetaData()
_Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_HAS_TEXT = sa.text("text IS NOT NULL")

messages = sa.Table(
    "messages",
    metadata,
    # Rises with each write and is never used again, so a reader can ask for what is new. An edit gets a new one.
    sa.Column("number", _Serial, primary_key=True),
    sa.Column("platform", Text, nullable=False),
    sa.Column("channel", Text, nullable=False),
    sa.Column("id", Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),  # microseconds since 1970
    sa.Column("text", Text),
    sa.Column("origin", Text),
    sa.Column("origin_id", Text),
    sa.Column("reply_channel", Text),
    sa.Column("reply_id", Text),
    sa.Column("author", Text),
    sa.Column("edited", sa.BigInteger),
    sa.Column("toxicity", sa.Double),
    sa.Column("model", Text),
    sa.Column("language", Text),
    sa.Column("unscored", Text),
    sa.Index("messages_key", "channel", "id", "platform", unique=True),
    sa.Index("messages_time", "time"),
    sa.Index("messages_channel_time", "channel", "time"),
    sa.Index("messages_with_text", "time", sqlite_where=_HAS_TEXT, postgresql_where=_HAS_TEXT),
    sqlite_autoincrement=True,
)

# What was deleted or forgotten, so that no replay or backfill brings it back. An empty string matches anything.
erased = sa.Table(
    "erased",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("channel", Text, primary_key=True),
    sa.Column("platform", Text, primary_key=True),
    sa.Column("author", Text, primary_key=True),
)

series = sa.Table(
    "series",
    metadata,
    sa.Column("channel", Text, primary_key=True),
    sa.Column("model", Text, nullable=False),  # the only one whose scores count in this channel
)

construct_scores = sa.Table(
    "construct_scores",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True),  # the message's
    sa.Column("version", Text, primary_key=True),
    sa.Column("scores", sa.Text, nullable=False),  # a JSON object, by construct
    sqlite_with_rowid=False,
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("kind", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),  # a record as JSON
)

# The revision at which each hour's messages last changed, and that at which they last lost text.
hours = sa.Table(
    "hours",
    metadata,
    sa.Column("start", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("erased", sa.BigInteger, nullable=False),
)

# The times, from first to last, of messages that were erased, moved or rescored since the windows topic was told.
outdated_windows = sa.Table(
    "outdated_windows",
    metadata,
    sa.Column("channel", Text, primary_key=True),
    sa.Column("first", sa.BigInteger, nullable=False),
    sa.Column("last", sa.BigInteger, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
)

revision = sa.Table(
    "revision",
    metadata,
    sa.Column("number", sa.BigInteger, nullable=False),  # one row, which counts the changes to messages and scores
)
