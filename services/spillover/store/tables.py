"""Today's tables. A change here needs a revision under migrations/versions."""

import sqlalchemy as sa

metadata = sa.MetaData()
_Serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")

messages = sa.Table(
    "messages",
    metadata,
    # Rises with each write and is never used again, so a reader can ask for what is new. An edit gets a new one.
    sa.Column("number", _Serial, primary_key=True),
    sa.Column("platform", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),  # microseconds since 1970
    sa.Column("text", sa.Text),
    sa.Column("origin", sa.Text),
    sa.Column("origin_id", sa.Text),
    sa.Column("reply_channel", sa.Text),
    sa.Column("reply_id", sa.Text),
    sa.Column("author", sa.Text),
    sa.Column("edited", sa.BigInteger),
    sa.Column("toxicity", sa.Double),
    sa.Column("model", sa.Text),
    sa.Column("language", sa.Text),
    sa.Column("unscored", sa.Text),
    sa.Index("messages_key", "channel", "id", "platform", unique=True),
    sa.Index("messages_time", "time"),
    sqlite_autoincrement=True,
)

# What was deleted or forgotten, so that no replay or backfill brings it back. An empty string matches anything.
erased = sa.Table(
    "erased",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("platform", sa.Text, primary_key=True),
    sa.Column("author", sa.Text, primary_key=True),
)

series = sa.Table(
    "series",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),  # the only one whose scores count in this channel
)

construct_scores = sa.Table(
    "construct_scores",
    metadata,
    sa.Column("number", sa.BigInteger, primary_key=True),  # the message's
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("scores", sa.Text, nullable=False),  # a JSON object, by construct
    sqlite_with_rowid=False,
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),  # a record as JSON
)

revision = sa.Table(
    "revision",
    metadata,
    sa.Column("number", sa.BigInteger, nullable=False),  # one row, which counts the changes to messages and scores
)
