"""Scoring speed beside a plain gensim loop; or the time, memory and size of training.

python -m benchmarks.constructs_speed score FILE MODEL
python -m benchmarks.constructs_speed train FILE [--messages N] [--epochs N] [--out MODEL]
"""

import argparse
import re
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from spillover.ingest.files import read_table, table_batches
from spillover.scoring.constructs import ConstructScorer, Vectors, training
from spillover.settings import ConstructSettings

_BATCH = 20_000


def gensim_loop(vectors: Vectors, texts: list[str]) -> float:
    """CPU-seconds for the paper's three cosines, as a user of gensim would write them."""
    from gensim.models import KeyedVectors

    known = KeyedVectors(vectors.matrix.shape[1])
    known.add_vectors(list(vectors.description.words), np.array(vectors.matrix))
    constructs = np.array([known["political"], known["hate"], known["political"] + known["hate"]])
    start = time.process_time()
    for text in texts:
        if words := [word for word in re.findall(r"#?\w+", text.lower()) if word in known]:
            known.cosine_similarities(known[words].mean(axis=0), constructs)
    return time.process_time() - start


def score(file: Path, model: Path) -> None:
    texts, vectors = read_table([file])["text"].drop_nulls(), Vectors.load(model)
    scorer = ConstructScorer(vectors, ConstructSettings())
    start = time.process_time()
    scorer.score(texts)
    ours, theirs = time.process_time() - start, gensim_loop(vectors, texts.to_list())
    print(f"Messages a CPU-second: {len(texts) / ours:,.0f}; a gensim loop: {len(texts) / theirs:,.0f}.")
    print(f"{theirs / ours:.1f} times as fast.")


def grown(file: Path, messages: int) -> Iterator[pl.Series]:
    """That many different messages: the file's, each with two made-up words, which fill the vocabulary."""
    texts, rng = read_table([file])["text"].drop_nulls(), np.random.default_rng(0)
    for start in range(0, messages, _BATCH):
        size = min(_BATCH, messages - start)
        made_up = [f" w{a:x} w{b:x}" for a, b in rng.integers(0, messages // 4, (size, 2))]
        yield texts.gather(rng.integers(0, len(texts), size)) + pl.Series(made_up)


def train(file: Path, messages: int | None, out: Path) -> None:
    start = time.process_time()
    vectors = training.train(grown(file, messages) if messages else (rows["text"] for rows in table_batches([file])))
    vectors.save(out)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    size = sum(path.stat().st_size for path in out.iterdir()) / 2**20
    print(f"{vectors.description.messages:,} messages, {len(vectors.counts):,} words, {training.EPOCHS} epochs:")
    print(f"{seconds:.0f} CPU-seconds, a peak of {peak:.0f} MB, and a model of {size:.0f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["score", "train"])
    parser.add_argument("file", type=Path)
    parser.add_argument("model", type=Path, nargs="?")
    parser.add_argument("--messages", type=int)
    parser.add_argument("--epochs", type=int, default=training.EPOCHS)
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    if arguments.task == "score":
        score(arguments.file, arguments.model or parser.error("score needs a MODEL"))
        return
    training.EPOCHS = arguments.epochs
    with tempfile.TemporaryDirectory() as folder:
        train(arguments.file, arguments.messages, arguments.out or Path(folder))


if __name__ == "__main__":
    main()
