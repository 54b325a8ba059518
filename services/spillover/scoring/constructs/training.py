"""Skip-gram vectors with subwords (Bojanowski et al. 2017), trained by gensim on a corpus that stays on disk."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.progress import Progress, silent
from spillover.scoring.constructs import languages
from spillover.scoring.constructs.alignment import succeed
from spillover.scoring.constructs.corpus import Corpus, spool
from spillover.scoring.constructs.vectors import Description, Vectors
from spillover.settings import ConstructSettings

DIMENSIONS = 100
EPOCHS = 5
MIN_USES = 5
MAX_WORDS = 250_000  # 100 MB of vectors
_MAX_BUCKETS = 200_000
_CALIBRATION_TEXTS = 20_000


def train(
    batches: Iterable[pl.Series],
    *,
    seed: int = 0,
    threads: int = 1,
    previous: Vectors | None = None,
    settings: ConstructSettings | None = None,
    progress: Progress = silent,
) -> Vectors:
    """Vectors for the words of these texts, which are read once.

    With one thread, one seed gives one model, in whatever order the texts come. With `previous`, the model is its
    next version, and the constructs of `settings` (unset: the defaults) keep their level and spread.
    """
    with tempfile.TemporaryDirectory(prefix="spillover-") as folder:
        corpus = spool(batches, Path(folder), progress)
        vectors = _fit(corpus, seed=seed, threads=threads, progress=progress)
        if previous is None:
            return vectors
        sample = pl.Series(itertools.islice(corpus, _CALIBRATION_TEXTS))
        return succeed(vectors, previous, sample, settings or ConstructSettings())


def _fit(corpus: Corpus, *, seed: int, threads: int, progress: Progress) -> Vectors:
    from gensim.models import FastText

    counts = _vocabulary(corpus)
    model = FastText(
        sg=1,
        vector_size=DIMENSIONS,
        alpha=0.05,
        min_n=4,
        max_n=5,
        bucket=min(_MAX_BUCKETS, 10 * len(counts)),
        min_count=MIN_USES,
        sample=min(0.5, max(1e-4, 100 / sum(counts.values()))),
        sorted_vocab=0,
        seed=seed,
        workers=threads,
    )
    model.build_vocab_from_freq(counts)
    passes = _Passes(corpus, EPOCHS, partial(progress, "Training word vectors"))
    model.train(passes, total_examples=passes.total, epochs=1)
    if passes.error:
        raise passes.error
    words = tuple(model.wv.index_to_key)
    description = Description(
        messages=corpus.messages,
        seed=seed,
        language=languages.commonest(counts),
        words=words,
        counts=tuple(counts[word] for word in words),
    )
    return Vectors(model.wv.vectors, description)


def _vocabulary(corpus: Corpus) -> dict[str, int]:
    frequent = sorted((-count, word) for word, count in corpus.counts.items() if count >= MIN_USES)
    if len(frequent) < 2:
        raise SpilloverError(
            f"Too little text for word vectors: {corpus.messages:,} messages with words, and fewer than two words "
            f"that are used {MIN_USES} times. The method wants about 100,000 messages."
        )
    return {word: -count for count, word in frequent[:MAX_WORDS]}


class _Passes:
    """The corpus, `epochs` times over. gensim reads it in a thread, and would wait for ever if that one died."""

    def __init__(self, corpus: Corpus, epochs: int, progress: Callable[[int, int], None]) -> None:
        self._corpus, self._epochs, self._progress = corpus, epochs, progress
        self.total = corpus.lines * epochs
        self.error: BaseException | None = None

    def __iter__(self) -> Iterator[list[str]]:
        lines = itertools.chain.from_iterable(itertools.repeat(self._corpus, self._epochs))
        try:
            for done, line in enumerate(lines, 1):
                if done % 5_000 == 0 or done == self.total:
                    self._progress(done, self.total)
                yield line.split()
        except BaseException as error:
            self.error = error
