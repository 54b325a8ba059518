"""Near-identical texts, by MinHash over runs of words (Broder 1997), once boilerplate is set aside."""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

_RUN = 3
"""Words in a phrase."""
_FEWEST_PHRASES = 6
"""A text with fewer, which is under 8 words, could have been written twice by chance."""
_HABIT = 4
"""A phrase that one channel uses in this many texts, or on this many days, is boilerplate."""
_ALIKE = 0.55
"""The share of their phrases that two texts of a story have in common."""
_BANDS, _BAND = 10, 3
_OPENING = 1000
"""Characters that are read of each text."""
_BATCH = 2000
_NOT_WORDS = r"^RT @[A-Za-z0-9_]+:|https?://[^ \n]+"
_UNSPACED = ((0x0E00, 0x0EFF), (0x3040, 0x30FF), (0x3400, 0x9FFF))
"""Thai and Lao, kana, and Han: each character counts as a word."""
_ODD = np.uint32(0x9E3779B1)

Hashes = NDArray[np.uint32]


def stories(messages: pl.DataFrame) -> pl.Series:
    """For each message, a number that it shares with the messages of near-identical text, or null if there are none."""
    story = pl.repeat(None, messages.height, dtype=pl.Int64, eager=True).alias("story")
    texts = (
        messages.select("channel", "time", "text")
        .with_row_index("row")
        .filter(pl.col("text").str.len_bytes() > _FEWEST_PHRASES * _RUN)
    )
    if texts.is_empty():
        return story
    batches = [_phrases(batch["text"]) for batch in texts.iter_slices(_BATCH)]
    boilerplate = _boilerplate(texts, batches)
    signed = [_signatures(*batch, boilerplate) for batch in batches]
    signatures = np.concatenate([signature for signature, _ in signed])
    texts = texts.filter(np.concatenate([long_enough for _, long_enough in signed]))
    # An order that the rows' own order and the channels' names play no part in.
    order = np.lexsort((signatures.sum(axis=1), texts["time"].to_physical().to_numpy()))
    group = _groups(signatures[order])
    shared = np.bincount(group)[group] > 1
    return story.scatter(texts["row"].gather(order[shared]), group[shared])


def _mixed(values: Hashes) -> Hashes:
    values = values * _ODD
    values ^= values >> 15
    values *= _ODD
    values ^= values >> 13
    return values


@cache
def _alphabet() -> Hashes:
    """A hash for each code point: the same in either case, 0 between words, and odd where a character is a word."""
    points = np.arange(0x10000, dtype=np.uint32)
    characters = points.view("U1")
    hashes = _mixed(np.strings.lower(characters).astype("U1").view(np.uint32)) << 1
    for first, last in _UNSPACED:
        hashes[first : last + 1] |= 1
    return np.where(np.strings.isalnum(characters), hashes, np.uint32(0))


def _phrases(texts: pl.Series) -> tuple[Hashes, NDArray[np.intp]]:
    """The hashes of every text's phrases, end to end, and how many each text has."""
    # NFKC reads ornamental and full-width letters as plain ones.
    texts = texts.str.replace_all(_NOT_WORDS, "").str.head(_OPENING).str.normalize("NFKC") + " "
    points = np.frombuffer((" " + texts.str.join().item()).encode("utf-32-le"), np.uint32)
    # What lies past the table, mostly emoji, is clipped to a code point that is no letter.
    letters = _alphabet().take(points, mode="clip")
    inside = letters != 0
    starts = np.flatnonzero(inside[1:] & (~inside[:-1] | (letters[1:] & 1).astype(bool)))
    words = np.add.reduceat(letters[1:], starts, dtype=np.uint32)
    counts = np.diff(np.searchsorted(starts, texts.str.len_chars().cum_sum().to_numpy()), prepend=0)
    phrases = words
    for ahead in range(1, _RUN):
        phrases = _mixed(phrases) + np.roll(words, -ahead)
    whole = np.arange(len(words)) + _RUN <= np.repeat(np.cumsum(counts), counts)
    return _mixed(phrases[whole]), np.maximum(counts - _RUN + 1, 0)


def _boilerplate(texts: pl.DataFrame, batches: list[tuple[Hashes, NDArray[np.intp]]]) -> pl.Series:
    """The phrases of footers, greetings and templates."""
    # A text that is passed round within one channel in a day counts once.
    uses = texts.select(
        channel=pl.col("channel").rank("dense").cast(pl.UInt64) * 2**32,
        fresh=pl.struct("channel", pl.col("time").dt.date(), pl.col("text").hash()).is_first_distinct(),
    )
    keys = np.concatenate(
        [
            (np.repeat(use["channel"].to_numpy(), counts) | phrases)[np.repeat(use["fresh"].to_numpy(), counts)]
            for use, (phrases, counts) in zip(uses.iter_slices(_BATCH), batches, strict=True)
        ]
    )
    keys.sort()
    later = keys[_HABIT - 1 :]
    return pl.Series(later[later == keys[: len(later)]].astype(np.uint32)).unique()


def _signatures(phrases: Hashes, counts: NDArray[np.intp], boilerplate: pl.Series) -> tuple[Hashes, NDArray[np.bool_]]:
    """(texts that are long enough, hashes), and which texts those are."""
    owner = np.repeat(np.arange(len(counts)), counts)
    own = ~pl.Series(phrases).is_in(boilerplate.implode()).to_numpy()
    counts = np.bincount(owner[own], minlength=len(counts))
    long_enough = counts >= _FEWEST_PHRASES
    phrases, counts = phrases[own & long_enough[owner]], counts[long_enough]
    starts = np.cumsum(counts) - counts
    shuffles = _mixed(np.arange(1, _BANDS * _BAND + 1, dtype=np.uint32)) | 1
    return np.column_stack([np.minimum.reduceat(phrases * shuffle, starts) for shuffle in shuffles]), long_enough


def _groups(signatures: Hashes) -> NDArray[np.int64]:
    """The first row of each row's group. Within a band's bucket a row is compared with the first alone."""
    rows = np.arange(len(signatures))
    pairs = []
    for band in np.split(signatures, _BANDS, axis=1):
        bucket = (band[:, 0].astype(np.uint64) << 32) | band[:, 1:].sum(axis=1, dtype=np.uint32)
        first = pl.DataFrame({"bucket": bucket, "row": rows}).select(pl.col("row").min().over("bucket"))["row"]
        later = np.flatnonzero(first.to_numpy() != rows)
        earlier = first.to_numpy()[later]
        alike = (signatures[later] == signatures[earlier]).mean(axis=1) >= _ALIKE
        pairs.append((later[alike], earlier[alike]))
    # Each text joins the earliest that it resembles, and so that one's group.
    group = rows.copy()
    for later, earlier in pairs:
        group[later] = np.minimum(group[later], earlier)
    while not np.array_equal(group[group], group):
        group = group[group]
    return group
