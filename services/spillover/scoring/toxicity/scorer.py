"""From texts to scores, or to the reason why there is none."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from spillover.progress import Progress, silent
from spillover.scoring.language import guess_language
from spillover.scoring.toxicity.files import fingerprint
from spillover.scoring.toxicity.head import Head
from spillover.scoring.toxicity.model import Array, Model, Piece, read_pieces
from spillover.scoring.toxicity.pieces import join
from spillover.scoring.toxicity.text import LINK, clean, has_content
from spillover.settings import Settings

NO_TEXT, ONLY_LINK, UNSUPPORTED = "no text", "only a link", "unsupported language"
RESULTS = pl.Schema({"toxicity": pl.Float64(), "language": pl.String(), "unscored": pl.String()})

_RULES = 4  # Raise this with any change to cleaning, language or pieces: it is part of every version.
_CHUNK = 512
_REMEMBERED = 200_000  # texts, at about 270 bytes each


class Result(NamedTuple):
    toxicity: float | None
    language: str | None
    unscored: str | None


class Reading(NamedTuple):
    """A text's result before its pieces are joined. `features` is (pieces, features), or `None` if it is unscored."""

    features: Array | None
    language: str | None
    unscored: str | None


class Scorer:
    """A text's result depends on that text alone. Threads may share a scorer."""

    def __init__(
        self, model: Model, threads: int = 1, head: Head | None = None, languages: Collection[str] | None = None
    ) -> None:
        self.model, self._threads, self._head = model, threads, head
        self._languages = frozenset(languages) if languages else model.languages
        fitted = head and (head.weights.tobytes(), head.bias)
        self.version = f"{model.version}-{fingerprint(_RULES, fitted, sorted(self._languages or ()))[:6]}"
        self._known: OrderedDict[bytes, Result] = OrderedDict()
        self._lock = threading.Lock()

    def score(self, texts: pl.Series, progress: Progress = silent) -> pl.DataFrame:
        """`RESULTS`, with a row for each text, in order."""
        rows = texts.cast(pl.String).fill_null("").to_frame("text")
        distinct = rows.unique(maintain_order=True)
        parts = [pl.DataFrame(schema=RESULTS)]
        for start in range(0, len(distinct), _CHUNK):
            results = self._results(distinct["text"].slice(start, _CHUNK).to_list())
            parts.append(pl.DataFrame([tuple(result) for result in results], RESULTS, orient="row"))
            progress("Scoring toxicity", start + len(results), len(distinct))
        return rows.join(distinct.hstack(pl.concat(parts)), on="text", how="left", maintain_order="left").drop("text")

    def read(self, texts: Sequence[str], whole: bool) -> list[Reading]:
        """The model's features of each text's pieces. See `Model.read`."""
        prepared = [self._prepare(text) for text in texts]
        pieces = [piece for own, _, _ in prepared for piece in own]
        features = read_pieces(self.model, pieces, self._threads, whole) if pieces else np.empty((0, 1))
        ends = np.cumsum([len(own) for own, _, _ in prepared])
        return [
            Reading(features[end - len(own) : end] if own else None, language, unscored)
            for (own, language, unscored), end in zip(prepared, ends, strict=True)
        ]

    def _prepare(self, text: str) -> tuple[list[Piece], str | None, str | None]:
        cleaned = clean(text)
        if not has_content(cleaned):
            return [], None, ONLY_LINK if LINK.search(text) else NO_TEXT
        guess = guess_language(cleaned, self._languages)
        if guess.foreign:
            return [], guess.language, UNSUPPORTED
        return self.model.split(cleaned, guess.language), guess.language, None

    def _results(self, texts: list[str]) -> list[Result]:
        keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
        with self._lock:
            found = {key: self._known[key] for key in keys if key in self._known}
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
        found |= zip(new, map(self._result, self.read(list(new.values()), self._head is not None)), strict=True)
        with self._lock:
            for key, result in found.items():
                self._known[key] = result
                self._known.move_to_end(key)
            while len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
        return [found[key] for key in keys]

    def _result(self, reading: Reading) -> Result:
        if reading.features is None:
            return Result(None, reading.language, reading.unscored)
        log_odds = self._head.log_odds(reading.features) if self._head else reading.features[:, -1]
        return Result(join(log_odds), reading.language, None)


def load_scorer(settings: Settings, progress: Progress = silent) -> Scorer:
    """The scorer that the settings name. The first use of a model downloads and builds it."""
    options = settings.toxicity
    model: Model
    if options.model:
        from spillover.scoring.toxicity.classifier import Classifier

        model = Classifier(options.model, settings, progress)
    else:
        from spillover.scoring.toxicity.builtin import BuiltIn

        model = BuiltIn(settings, progress)
    head = Head.load(options.head.expanduser(), model.version) if options.head else None
    return Scorer(model, settings.threads, head, options.languages)
