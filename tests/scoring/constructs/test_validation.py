import numpy as np
import polars as pl
import pytest
from scipy import stats

from spillover.scoring.constructs.sentiment import sentiment
from spillover.scoring.constructs.validation import accuracy, auc, partial_correlation, validate


def test_auc_and_accuracy_match_a_count_by_hand():
    score, label = np.array([1.0, 2, 2, 3, 7]), np.array([0.0, 0, 1, 0, 1])
    assert auc(score, label) == (1.5 + 3) / 6
    assert accuracy(score, label) == 4 / 5


def test_a_partial_correlation_is_that_of_the_residuals():
    given, score, criterion = np.random.default_rng(0).normal(size=(3, 200)).cumsum(axis=0)
    residuals = [column - np.polyval(np.polyfit(given, column, 1), given) for column in (score, criterion)]
    assert partial_correlation(score, criterion, given) == pytest.approx(stats.pearsonr(*residuals).statistic)


def results(score, criterion, words=None, clusters=None):
    rows = np.arange(len(score))
    return validate(
        pl.DataFrame({"mine": score}).fill_nan(None),
        pl.DataFrame({"label": criterion}).fill_nan(None),
        pl.Series(rows % 7 if words is None else words),
        pl.Series(rows if clusters is None else clusters),
    )


def test_a_score_that_only_follows_length_has_nothing_left_given_length():
    rng = np.random.default_rng(0)
    words = rng.integers(1, 100, 3_000)
    found = results(*(np.log1p(words) + rng.normal(0, 0.5, (2, 3_000))), words).filter(score="mine")
    assert found.filter(measure="correlation")["low"].item() > 0.6
    assert abs(found.filter(measure="correlation given length")["value"].item()) < 0.06


def test_intervals_cover_the_truth_when_a_channels_messages_are_alike():
    rng = np.random.default_rng(0)
    channels, covered = np.repeat(np.arange(60), 10), 0
    for _ in range(40):
        score, criterion = rng.normal(size=(2, 60))[:, channels] + rng.normal(0, 0.3, (2, 600))
        row = results(score, criterion, clusters=channels).filter(score="mine", measure="correlation")
        assert row["high"].item() - row["low"].item() < 0.8
        covered += row["low"].item() < 0 < row["high"].item()
    assert covered >= 35


def test_unknown_values_are_left_out_and_not_counted_as_zero():
    found = results(np.array([0.1, 0.9, np.nan, 0.95, 0.2]), np.array([0, 1, 1, np.nan, 0]))
    assert found.filter(score="mine", measure="auc").select("value", "messages").row(0) == (1, 3)


def test_sentiment_sums_afinn_words_and_phrases():
    texts = pl.Series(["Good, good and BAD", "not good", "goodish table", "I can't stand it", None])
    assert sentiment(texts).to_list() == [3, -2, 0, -3, 0]
