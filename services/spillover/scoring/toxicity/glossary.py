"""Abuse that the encoder never met, explained to it in English: "klootzak" is read as "klootzak asshole".

The encoder learnt its languages from translated talks, news and subtitles, so it follows their sentences but misses
most of their insults. The glossary only translates: whether the sentence is toxic remains the model's to judge.

A line of `glossary/LANGUAGE.txt` is `meaning: entry, entry, ...`. An entry is up to three words. A `*` at the end
stands for any ending, and one at each end for any compound. After `~`, the entry holds only in text of that language.
"""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).with_name("glossary")

_WORD = re.compile(r"([^\W\d_]+(?:\*+[^\W\d_]*)*|[\U0001f300-\U0001faff卐卍])")
_PLAIN = str.maketrans({"ß": "ss", "ł": "l", "ø": "o"} | dict.fromkeys(map(chr, range(0x300, 0x370))))


@dataclass(frozen=True)
class Entry:
    language: str
    meaning: str
    words: tuple[str, ...]
    any_start: bool
    any_ending: bool
    only_in_its_language: bool

    def fits(self, words: list[str], language: str | None) -> bool:
        if len(words) < len(self.words) or (self.only_in_its_language and language != self.language):
            return False
        *first, last = words[: len(self.words)]
        if self.any_start:
            return self.words[-1] in last
        ends = last.startswith(self.words[-1]) if self.any_ending else last == self.words[-1]
        return ends and tuple(first) == self.words[:-1]


@functools.lru_cache(maxsize=50_000)
def _fold(word: str) -> str:
    """Without accents, which people often leave out."""
    return unicodedata.normalize("NFD", word).translate(_PLAIN)


def entries() -> Iterator[Entry]:
    for path in sorted(FOLDER.glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            meaning, _, listed = line.partition(": ")
            for entry in listed.split(", "):
                bare = entry.removeprefix("~")
                words = tuple(map(_fold, bare.strip("*").split()))
                yield Entry(path.stem, meaning, words, bare[0] == "*", bare[-1] == "*", entry != bare)


@functools.cache
def _index() -> tuple[dict[str, list[Entry]], re.Pattern[str]]:
    by_first_word = defaultdict(list)
    for entry in entries():
        by_first_word[entry.words[0]].append(entry)
    inner = sorted({entry.words[0] for entry in entries() if entry.any_start}, key=lambda part: (-len(part), part))
    return dict(by_first_word), re.compile("|".join(map(re.escape, inner)))


@functools.lru_cache(maxsize=50_000)
def _candidates(word: str) -> tuple[Entry, ...]:
    """The entries that may start at this word, the most specific first."""
    by_first_word, inner = _index()
    keys = [word[:end] for end in range(min(len(word), 30), 0, -1)] + inner.findall(word)
    found = [
        entry
        for key in keys
        for entry in by_first_word.get(key, ())
        if key == word or (len(entry.words) == 1 and entry.any_ending)
    ]
    return tuple(sorted(found, key=lambda entry: -len(entry.words)))


def explain(text: str, language: str | None) -> str:
    """A lower-case text with each entry's meaning after it."""
    parts = _WORD.split(text)  # words at the odd places
    words = [_fold(word) for word in parts[1::2]]
    start = 0
    while start < len(words):
        ahead = words[start : start + 3]
        entry = next((entry for entry in _candidates(ahead[0]) if entry.fits(ahead, language)), None)
        start += len(entry.words) if entry else 1
        if entry:
            parts[2 * start - 1] += f" {entry.meaning}"
    return "".join(parts)
