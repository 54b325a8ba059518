"""Convergent validity: how well constructs agree with other measures, beside how well a message's length does."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

LENGTH = "message length"
"""The baseline's name among the scores. No construct's name holds a space."""
GROUPS = 30
"""Of the jackknife."""
_FEWEST_GROUPS = 10

Column = NDArray[np.float64]
_PARTNERS = {"political": "hate", "hate": "political"}
_SCHEMA = pl.Schema(
    {
        "criterion": pl.String,
        "score": pl.String,
        "measure": pl.String,
        "value": pl.Float64,
        "low": pl.Float64,
        "high": pl.Float64,
        "messages": pl.Int64,
        "share_above_mean": pl.Float64,
    }
)


def correlation(score: Column, criterion: Column) -> float:
    """Pearson's; NaN if either does not vary."""
    return float(np.corrcoef(score, criterion)[0, 1]) if np.ptp(score) and np.ptp(criterion) else np.nan


def partial_correlation(score: Column, criterion: Column, given: Column) -> float:
    """The correlation that is left once `given` has been regressed out of both."""
    both, first, second = correlation(score, criterion), correlation(score, given), correlation(criterion, given)
    unexplained = (1 - first**2) * (1 - second**2)
    return float((both - first * second) / np.sqrt(unexplained)) if unexplained > 1e-12 else np.nan


def accuracy(score: Column, criterion: Column) -> float:
    """The share of messages that both put on the same side of their mean."""
    return float(np.mean((score > score.mean()) == (criterion > criterion.mean())))


def auc(score: Column, criterion: Column) -> float:
    """The chance that a message above the criterion's mean outscores one that is not; a tie counts half."""
    above = criterion > criterion.mean()
    high, low = int(above.sum()), int((~above).sum())
    return float((stats.rankdata(score)[above].sum() - high * (high + 1) / 2) / (high * low)) if high * low else np.nan


def validate(scores: pl.DataFrame, criteria: pl.DataFrame, words: pl.Series, clusters: pl.Series) -> pl.DataFrame:
    """Each measure for each criterion and score, with its 95% interval; null where it is undefined.

    `words` is each message's length. Messages of one cluster may resemble each other without narrowing the interval.
    """
    scores = scores.with_columns(words.log1p().alias(LENGTH))
    scored = scores.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    rows = []
    for criterion in criteria:
        usable = scored & criterion.is_not_null()
        values, groups = criterion.filter(usable).to_numpy(), _groups(clusters.filter(usable))
        if criterion.filter(usable).n_unique() < 2:
            continue
        for name in scores.columns:
            # Ranking is much quicker on sorted scores.
            order = scores[name].filter(usable).arg_sort().to_numpy()
            columns = {column.name: column.to_numpy()[order] for column in scores.filter(usable)}
            for measure, statistic, given in _measures(name, columns):
                estimate = _jackknife(statistic, [columns[name], values[order], *given], groups[order])
                rows.append((criterion.name, name, measure, *estimate, len(values), np.mean(values > values.mean())))
    return pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)


def _measures(name: str, scores: dict[str, Column]) -> Iterator[tuple[str, Callable[..., float], list[Column]]]:
    yield "auc", auc, []
    yield "accuracy", accuracy, []
    yield "correlation", correlation, []
    if name != LENGTH:
        yield "correlation given length", partial_correlation, [scores[LENGTH]]
    if (partner := _PARTNERS.get(name, "")) in scores:
        yield f"correlation given {partner}", partial_correlation, [scores[partner]]


def _groups(clusters: pl.Series) -> NDArray[np.int64]:
    """Whole clusters, dealt out to `GROUPS` groups in a fixed order."""
    return ((clusters.hash().rank("dense") - 1) % GROUPS).cast(pl.Int64).to_numpy()


def _jackknife(
    statistic: Callable[..., float], columns: list[Column], groups: NDArray[np.int64]
) -> tuple[float, float, float]:
    """The statistic and its interval, from leaving out each group in turn."""
    value, names = statistic(*columns), np.unique(groups)
    if len(names) < _FEWEST_GROUPS:
        return value, np.nan, np.nan
    others = [statistic(*(column[kept] for column in columns)) for kept in (groups != name for name in names)]
    margin = stats.t.ppf(0.975, len(names) - 1) * np.sqrt((len(names) - 1) * np.var(others))
    low, high = np.clip([value - margin, value + margin], 0 if statistic in (auc, accuracy) else -1, 1)
    return value, float(low), float(high)
