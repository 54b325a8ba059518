"""Format 1: messages, their scores, and documents."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "messages",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(sa.Column(name, _TEXT, nullable=False) for name in ("platform", "channel", "id")),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("toxicity", sa.Double),
        sa.Column("edited", sa.BigInteger),
        *(sa.Column(name, _TEXT) for name in ("model", "language", "unscored", "author")),
        *(sa.Column(name, _TEXT) for name in ("origin", "origin_id", "reply_channel", "reply_id", "text")),
        sqlite_autoincrement=True,
    )
    op.create_index("messages_key", "messages", ["channel", "id", "platform"], unique=True)
    op.create_index("messages_time", "messages", ["time"])
    op.create_index("messages_channel_time", "messages", ["channel", "time"])
    has_text = sa.text("text IS NOT NULL")
    op.create_index("messages_with_text", "messages", ["time"], sqlite_where=has_text, postgresql_where=has_text)
    op.create_table(
        "erased", *(sa.Column(name, _TEXT, primary_key=True) for name in ("id", "channel", "platform", "author"))
    )
    op.create_table("series", sa.Column("channel", _TEXT, primary_key=True), sa.Column("model", _TEXT, nullable=False))
    op.create_table(
        "construct_scores",
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("version", _TEXT, primary_key=True),
        sa.Column("scores", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "documents",
        *(sa.Column(name, _TEXT, primary_key=True) for name in ("kind", "name")),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "hours",
        sa.Column("start", sa.BigInteger, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("revision", "erased")),
    )
    op.create_table(
        "outdated_windows",
        sa.Column("channel", _TEXT, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("first", "last", "revision")),
    )
    op.bulk_insert(op.create_table("revision", sa.Column("number", sa.BigInteger, nullable=False)), [{"number": 0}])
