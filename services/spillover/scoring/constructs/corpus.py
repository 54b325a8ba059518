"""Texts spooled to disk as words, in an order that depends on their content alone."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from spillover.progress import Progress
from spillover.scoring.constructs.tokens import tokenise

_SHARDS = 64  # one at a time is held in memory
_SLICE = 10_000


@dataclass(frozen=True)
class Corpus:
    """Files with a text's words on each line."""

    shards: tuple[Path, ...]
    messages: int
    """Texts that were read and held a word."""
    lines: int
    counts: Counter[str]

    def __iter__(self) -> Iterator[str]:
        for shard in self.shards:
            yield from _lines(shard)


def spool(batches: Iterable[pl.Series], folder: Path, progress: Progress) -> Corpus:
    """Read the batches once into `folder`.

    A text that was posted n times is kept √n times, so that forwards and spam do not decide what a word means.
    """
    shards = tuple(folder / f"{number}.txt" for number in range(_SHARDS))
    messages = _scatter(batches, shards, progress)
    counts: Counter[str] = Counter()
    lines = 0
    for shard in shards:
        kept = _shuffled(pl.Series("line", _lines(shard), pl.String))
        shard.write_bytes(_encoded(kept))
        lines += len(kept)
        counts.update(" ".join(kept).split())
    return Corpus(shards, messages, lines, counts)


def _scatter(batches: Iterable[pl.Series], shards: tuple[Path, ...], progress: Progress) -> int:
    messages = 0
    with ExitStack() as stack:
        files = [stack.enter_context(shard.open("wb")) for shard in shards]
        for batch in batches:
            for start in range(0, len(batch), _SLICE):
                lines = tokenise(batch.slice(start, _SLICE)).list.join(" ").to_frame("line")
                lines = lines.filter(pl.col("line") != "").with_columns(shard=pl.col("line").hash(1) % _SHARDS)
                for (number,), part in lines.group_by("shard"):
                    files[number].write(_encoded(part["line"]))
                messages += len(lines)
                progress("Reading messages for word vectors", messages, None)
    return messages


def _shuffled(lines: pl.Series) -> pl.Series:
    copies = lines.value_counts().with_columns(copy=pl.int_ranges(pl.col("count").sqrt().floor().cast(pl.Int64)))
    return copies.explode("copy").sort(pl.struct("line", "copy").hash(2), "line")["line"]


def _encoded(lines: pl.Series) -> bytes:
    return "".join(lines + "\n").encode()


def _lines(shard: Path) -> list[str]:
    return shard.read_text(encoding="utf-8").splitlines()
