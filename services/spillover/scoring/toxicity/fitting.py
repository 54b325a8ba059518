"""Refitting the head on an operator's labels, with an honest measure of what that gains."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spillover.errors import SpilloverError
from spillover.progress import Progress
from spillover.scoring.toxicity.head import Head
from spillover.scoring.toxicity.model import Array
from spillover.scoring.toxicity.pieces import join
from spillover.scoring.toxicity.scorer import Scorer
from spillover.scoring.toxicity.text import clean

FOLDS = 5
FEWEST = 20
"""Distinct texts of each kind that a fit needs."""

_PENALTIES = (1e4, 300.0, 30.0, 3.0)
_CHUNK = 512


@dataclass(frozen=True)
class Fit:
    head: Head
    rows: pl.DataFrame
    """`label`, the model's own score `before`, and `after`, from a head that was fitted and tuned on other rows."""


def logistic(features: Array, labels: Array, penalties: Array) -> tuple[Array, float]:
    """Weights and bias by Newton's method. The penalties pull towards using the last feature as it is."""
    x = np.column_stack([features, np.ones(len(features))]).astype(np.float64)
    pull, prior = np.append(penalties, 1e-3), np.eye(x.shape[1])[-2]

    def loss(weights: Array) -> float:
        return float(_log_loss(x @ weights, labels) + pull @ (weights - prior) ** 2 / 2)

    weights = np.zeros(x.shape[1])
    for _ in range(50):
        chances = (1 + np.tanh(x @ weights / 2)) / 2
        gradient = x.T @ (chances - labels) + pull * (weights - prior)
        step = np.linalg.solve((x.T * (chances * (1 - chances))) @ x + np.diag(pull), gradient)
        if gradient @ step < 1e-6:
            break
        while loss(weights - step) > loss(weights):
            step /= 2
        weights -= step
    return weights[:-1], float(weights[-1])


def _log_loss(log_odds: Array, labels: Array) -> float:
    return float((np.logaddexp(0, log_odds) - labels * log_odds).sum())


def fit_head(scorer: Scorer, rows: pl.DataFrame, progress: Progress) -> Fit:
    """A head for the scorer's model, from rows with `text` and a Boolean `label`."""
    posts, labels, texts = _read(scorer, rows, progress)
    kinds = [len(set(texts[labels == kind])) for kind in (True, False)]
    if min(kinds) < FEWEST:
        raise SpilloverError(
            f"Fitting needs {FEWEST} different toxic texts and {FEWEST} harmless ones that can be scored, "
            f"and these are {kinds[0]} and {kinds[1]}. Label more: several hundred work best."
        )
    # A long post's label is taken to be about its most toxic piece.
    features = np.array([post[post[:, -1].argmax()] for post in posts])
    # Copies of a text share a fold, or the measure would reward learning them by heart.
    distinct, copy_of = np.unique(texts, return_inverse=True)
    folds = np.random.default_rng(0).permutation(len(distinct))[copy_of] % FOLDS
    after = np.empty(len(posts))
    for fold in range(FOLDS):
        rest = folds != fold
        head = _tuned(scorer.model.version, features[rest], labels[rest], folds[rest])
        after[~rest] = [join(head.log_odds(posts[index])) for index in np.flatnonzero(~rest)]
        progress("Fitting", fold + 1, FOLDS)
    scores = pl.DataFrame({"label": labels, "before": [join(post[:, -1]) for post in posts], "after": after})
    return Fit(_tuned(scorer.model.version, features, labels, folds), scores)


def _read(scorer: Scorer, rows: pl.DataFrame, progress: Progress) -> tuple[list[Array], Array, Array]:
    """The features, labels and cleaned texts of the rows that can be scored."""
    texts = rows["text"].fill_null("").to_list()
    readings = []
    for start in range(0, len(texts), _CHUNK):
        readings += scorer.read(texts[start : start + _CHUNK], whole=True)
        progress("Reading the labelled texts", len(readings), len(texts))
    scored = np.array([reading.features is not None for reading in readings])
    posts = [reading.features for reading in readings if reading.features is not None]
    return posts, rows["label"].to_numpy()[scored], np.array([clean(text).lower() for text in texts], object)[scored]


def _tuned(model: str, features: Array, labels: Array, folds: Array) -> Head:
    """With few labels the strongest penalty wins, which leaves the model's ranking and only recalibrates it."""

    def fitted(kept: Array, penalty: float) -> Head:
        penalties = np.append(penalty * (features[kept, :-1].var(axis=0) + 1e-3), 1.0)
        return Head(model, *logistic(features[kept], labels[kept], penalties))

    def loss(penalty: float) -> float:
        return sum(
            _log_loss(fitted(folds != fold, penalty).log_odds(features[folds == fold]), labels[folds == fold])
            for fold in np.unique(folds)
        )

    return fitted(np.ones(len(labels), bool), min(_PENALTIES, key=loss))
