"""Near-identical texts, by MinHash over runs of words (Broder 1997), once boilerplate is set aside."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spillover.shelf import PART_BYTES, Shelf, regrouped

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
_SHELVED = 50_000
"""Texts whose phrases are held at once."""
_NOT_WORDS = r"^RT @[A-Za-z0-9_]+:|https?://[^ \n]+"
_UNSPACED = ((0x0E00, 0x0EFF), (0x3040, 0x30FF), (0x3400, 0x9FFF))
"""Thai and Lao, kana, and Han: each character counts as a word."""
_ODD = np.uint32(0x9E3779B1)

Hashes = NDArray[np.uint32]
Signatures = NDArray[np.uint16]
"""(texts, hashes). The low half of each minimum tells it from another well enough."""


def stories(parts: Iterable[pl.DataFrame]) -> pl.Series:
    """For each message, a number that it shares with the messages of near-identical text, or null if there are none."""
    phrases = Shelf()
    texts, messages = _read(parts, phrases)
    story = pl.repeat(None, messages, dtype=pl.Int64, eager=True).alias("story")
    if texts.is_empty():
        return story
    boilerplate = _boilerplate(texts, phrases)
    texts = texts.select("row", "time")
    places, signatures = _signatures(phrases, boilerplate, len(texts))
    # An order that the rows' own order and the channels' names play no part in.
    order = np.lexsort((signatures.sum(axis=1, dtype=np.uint32), texts["time"].to_physical().to_numpy()[places]))
    group = _groups(signatures, order)
    shared = np.bincount(group)[group] > 1
    return story.scatter(texts["row"].gather(places[order[shared]]), group[shared])


def _read(parts: Iterable[pl.DataFrame], phrases: Shelf) -> tuple[pl.DataFrame, int]:
    """A row for each text that may be long enough, and the number of messages.

    Shelves each `phrase`, with the `place` of its text among those rows.
    """
    marks, places, messages = [], 0, 0
    use = pl.struct("channel", pl.col("time").dt.date(), "text").hash()
    for part in parts:
        numbered = part.select("channel", "time", "text").with_row_index("row", messages)
        for texts in numbered.filter(pl.col("text").str.len_bytes() > _FEWEST_PHRASES * _RUN).iter_slices(_SHELVED):
            found = (_phrases(batch["text"]) for batch in texts.iter_slices(_BATCH))
            hashes, counts = map(np.concatenate, zip(*found, strict=True))
            place = np.arange(places, places := places + len(texts), dtype=np.uint32)
            phrases.append(pl.DataFrame({"place": np.repeat(place, counts), "phrase": hashes}))
            marks.append(
                texts.select("row", "time", pl.col("channel").hash(), use=use, phrases=counts.astype(np.uint16))
            )
        messages += len(part)
    return pl.concat(marks) if marks else pl.DataFrame(), messages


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


def _boilerplate(texts: pl.DataFrame, phrases: Shelf) -> pl.Series:
    """The phrases of footers, greetings and templates."""
    channel = texts["channel"].rank("dense").to_numpy()
    # A text that is passed round within one channel in a day counts once.
    fresh = texts["use"].is_first_distinct().to_numpy()

    def uses() -> Iterator[pl.DataFrame]:
        for batch in phrases:
            place, phrase = (column.to_numpy() for column in batch)
            yield pl.DataFrame({"key": (channel[place].astype(np.uint64) << 32 | phrase)[fresh[place]]})

    shares = int(texts["phrases"].to_numpy()[fresh].sum()) * 8 // PART_BYTES + 1
    habits = [np.empty(0, np.uint32)]
    for share in regrouped(uses(), pl.col("key") % shares):
        keys = np.sort(share["key"].to_numpy())
        later = keys[_HABIT - 1 :]
        habits.append(np.unique(later[later == keys[: len(later)]].astype(np.uint32)))
    return pl.Series(np.concatenate(habits)).unique()


def _signatures(phrases: Shelf, boilerplate: pl.Series, texts: int) -> tuple[NDArray[np.uint32], Signatures]:
    """The places of the texts that are long enough without their boilerplate, and their signatures."""
    shuffles = _mixed(np.arange(1, _BANDS * _BAND + 1, dtype=np.uint32)) | 1
    places, signatures, done = np.empty(texts, np.uint32), np.empty((texts, len(shuffles)), np.uint16), 0
    for batch in phrases:
        place, phrase = (column.to_numpy() for column in batch.filter(~pl.col("phrase").is_in(boilerplate.implode())))
        starts = np.flatnonzero(np.diff(place, prepend=-1))
        long_enough = np.diff(starts, append=len(place)) >= _FEWEST_PHRASES
        rows = slice(done, done := done + int(long_enough.sum()))
        places[rows] = place[starts[long_enough]]
        minima = [np.minimum.reduceat(phrase * shuffle, starts) for shuffle in shuffles]
        signatures[rows] = np.column_stack(minima)[long_enough]
    return places[:done], signatures[:done]


def _groups(signatures: Signatures, order: NDArray[np.intp]) -> NDArray[np.int64]:
    """The first in this order of each one's group. Within a band's bucket a text is compared with the first alone."""
    group = np.arange(len(order))
    for band in np.split(signatures, _BANDS, axis=1):
        bucket = np.zeros(len(order), np.uint64)
        for column in band.T:
            bucket = bucket << 16 | column[order]
        first = _first_alike(bucket)
        # Each text joins the earliest that it resembles, and so that one's group.
        candidates = np.flatnonzero(first < group)
        for later in np.split(candidates, range(_SHELVED, len(candidates), _SHELVED)):
            alike = (signatures[order[later]] == signatures[order[first[later]]]).mean(axis=1) >= _ALIKE
            group[later[alike]] = first[later[alike]]
    while not np.array_equal(group[group], group):
        group = group[group]
    return group


def _first_alike(values: NDArray[np.uint64]) -> NDArray[np.uint32]:
    """Where each value first comes."""
    numbered = pl.DataFrame({"value": values}).with_row_index("row")
    return numbered.select(pl.col("row").min().over("value"))["row"].to_numpy()
