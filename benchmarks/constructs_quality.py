"""The AUC of `political_hate` against labels that training never sees, beside the paper's recipe and length.

python -m benchmarks.constructs_quality LABELLED.csv... [--corpus FILE | --model MODEL]

Each labelled file has `text` and `label`. Without an option, the model is trained on their own texts.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from spillover.ingest.files import read_table
from spillover.scoring.constructs import ConstructScorer, Vectors, train
from spillover.scoring.constructs.tokens import tokenise
from spillover.scoring.constructs.validation import auc
from spillover.settings import ConstructSettings

RECIPES = {
    "paper": ConstructSettings(plain_mean=True),
    "paper's words, weighted": ConstructSettings(define={"political_hate": "political + hate"}),
    "default": ConstructSettings(),
}


def measure(rows: pl.DataFrame, vectors: Vectors) -> dict[str, float]:
    """An unscored message takes the median, so that every recipe is judged on all messages."""
    scores = {"length": tokenise(rows["text"]).list.len()}
    for recipe, settings in RECIPES.items():
        scores[recipe] = ConstructScorer(vectors, settings).score(rows["text"])["political_hate"]
    labels = rows["label"].cast(pl.Float64).to_numpy()
    return {name: auc(score.fill_null(score.median()).to_numpy(), labels) for name, score in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, nargs="+")
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    sets = {path.name.split(".")[0]: read_table([path]) for path in arguments.labelled}
    corpus = [read_table([arguments.corpus])] if arguments.corpus else sets.values()
    vectors = Vectors.load(arguments.model) if arguments.model else train(rows["text"] for rows in corpus)
    results = {name: measure(rows, vectors) for name, rows in sets.items() if rows["label"].n_unique() > 1}
    columns = ["length", *RECIPES]
    results["mean"] = {column: float(np.mean([row[column] for row in results.values()])) for column in columns}
    print(f"Trained on {vectors.description.messages:,} messages.", " | ".join(["set", *columns]), sep="\n")
    for name, row in results.items():
        print(" | ".join([name, *(f"{row[column]:.3f}" for column in columns)]))


if __name__ == "__main__":
    main()
