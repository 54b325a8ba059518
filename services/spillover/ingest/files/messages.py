"""Files as messages, a chunk at a time."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.frames import KEY, Delivery
from spillover.ingest.files import limits
from spillover.ingest.files.columns import LINE
from spillover.ingest.files.exports import Export
from spillover.ingest.files.paths import expand
from spillover.ingest.files.rows import Rows, tally
from spillover.ingest.files.table import Table
from spillover.ingest.pseudonyms import Pseudonym
from spillover.records import Channel, Input
from spillover.settings import InputSettings

CHUNK_BYTES = 32_000_000
ROW_BYTES = 150
"""What a row takes beside its text."""
_DEFAULTS = InputSettings()


class Reading:
    """Messages in the files' own order, in memory that does not grow with the files.

    Authors are kept only under a `pseudonym`. A key comes once in a chunk, and may come again in a later one.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        settings: InputSettings = _DEFAULTS,
        signal: str = "toxicity",
        pseudonym: Pseudonym | None = None,
    ) -> None:
        self._paths = expand(paths)
        self._settings = settings
        self._signal = signal
        self._pseudonym = pseudonym
        self._channels: set[str] = set()
        self.inputs: list[Input] = []
        """The files that have been read to their end."""

    def __iter__(self) -> Iterator[Delivery]:
        """`MESSAGES`, with `signal` where a file has a column of that name."""
        for path in self._paths:
            table, kept = Table(path, self._settings), 0
            for chunk in self._chunks(table):
                reasons = superseded(chunk.messages)
                table.skipped += tally(reasons)
                delivery = replace(chunk, messages=chunk.messages.filter(reasons.is_null()))
                kept += len(delivery.messages)
                self._channels.update(delivery.messages["channel"].unique())
                if len(self._channels) > limits.CHANNELS:
                    raise SpilloverError(
                        f"{path} brings the channels to over {limits.CHANNELS:,}, which is the limit. "
                        "Check that the channel column is the right one (--column channel=NAME)."
                    )
                yield delivery
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            rows = kept + table.skipped.total()
            self.inputs.append(Input(name=path.name, sha256=digest, rows=rows, skipped=dict(table.skipped)))
        if not self._channels:
            skipped = sum((Counter(source.skipped) for source in self.inputs), Counter[str]())
            why = ", ".join(f"{reason}: {count:,}" for reason, count in skipped.items()) or "only a header"
            files = ", ".join(map(str, self._paths[:3]))
            raise SpilloverError(f"{files}: no messages ({why}). Each needs a row with a channel and a time.")

    def _chunks(self, table: Table) -> Iterator[Delivery]:
        """Large ones, since how dates are written is judged from the first."""
        rows = Rows(table, self._settings, self._signal)
        gathered: list[pl.DataFrame] = []
        size = 0.0
        for part in table.parts:
            if isinstance(part, Export):
                yield Delivery(self._hide_authors(part.messages.drop(LINE)), channels=latest(part.channels))
                continue
            gathered.append(rows.gather(part))
            size += gathered[-1].estimated_size() + ROW_BYTES * len(part)
            if size > CHUNK_BYTES:
                yield Delivery(rows.convert(pl.concat(gathered)))
                gathered, size = [], 0
        if gathered:
            yield Delivery(rows.convert(pl.concat(gathered)))

    def _hide_authors(self, messages: pl.DataFrame) -> pl.DataFrame:
        authors = messages.select("platform", "author").drop_nulls().unique().rows()
        names = {author: self._pseudonym(platform, author) for platform, author in authors} if self._pseudonym else {}
        return messages.with_columns(pl.col("author").replace_strict(names, default=None, return_dtype=pl.String))


def latest(channels: Sequence[Channel]) -> list[Channel]:
    """Each channel once, with a label if any mention has one."""
    return list({channel.channel: channel for channel in sorted(channels, key=lambda one: bool(one.label))}.values())


def superseded(messages: pl.DataFrame) -> pl.Series:
    """Why each row gives way to another with its key, or null."""
    reasons = pl.repeat(None, len(messages), dtype=pl.String, eager=True)
    # Hashes are cheap, and leave only the rows that may share a key.
    rows = messages.select(KEY).hash_rows().is_duplicated().arg_true()
    rivals = messages[rows].with_columns(rows.alias(LINE)).sort("edited", maintain_order=True)
    repeat = ~pl.struct(pl.exclude(LINE)).is_last_distinct()
    reason = pl.when(repeat).then(pl.lit("repeat")).otherwise(pl.lit("replaced by a later row with its id"))
    losers = rivals.with_columns(reason.alias("\0reason")).filter(~pl.struct(KEY).is_last_distinct()).sort(LINE)
    return reasons.scatter(losers[LINE], losers["\0reason"])
