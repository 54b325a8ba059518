import json

import numpy as np
import polars as pl
import pytest

from spillover.errors import SpilloverError
from spillover.progress import silent
from spillover.runtime.toxicity import fit
from spillover.scoring.toxicity import load_scorer
from spillover.scoring.toxicity.evaluation import measure
from spillover.scoring.toxicity.fitting import logistic
from spillover.scoring.toxicity.head import Head
from spillover.settings import load_settings
from tests.support import spillover

OPENINGS = ["Today", "Yesterday", "On Monday", "Last week", "This morning", "Tonight", "At noon", "In May"]
MONEY = ["the bank raised its rates", "shares fell sharply", "prices went up again", "the loan was repaid"]
WEATHER = ["it rained for hours", "the sun came out", "snow covered the hills", "a storm blew in"]


def write(path, toxic, harmless):
    rows = [(text, label) for label, texts in (("1", toxic), ("0", harmless)) for text in texts]
    pl.DataFrame(rows, ["text", "label"], orient="row").write_csv(path)
    return path


def about(events, openings=OPENINGS):
    return [f"{opening} {event}." for opening in openings for event in events]


def test_figures_match_a_worked_example():
    rows = pl.DataFrame({"label": [1, 1, 0, 0, 0, 1], "toxicity": [0.95, 0.35, 0.35, 0.65, 0.05, None]})
    assert measure(rows) == pytest.approx(
        {
            "rows": 6,
            "unscored": 1,
            "toxic": 2 / 5,
            "auc": 4.5 / 6,
            "precision": 1 / 2,
            "recall": 1 / 2,
            "false_alarms": 1 / 3,
            "brier": (0.05**2 + 0.65**2 + 0.35**2 + 0.65**2 + 0.05**2) / 5,
            "calibration_error": (0.05 + 0.3 + 0.65 + 0.05) / 5,
        }
    )


def test_logistic_recovers_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(20_000, 2))
    labels = rng.random(20_000) < 1 / (1 + np.exp(-(features @ [-1.0, 2.0] + 0.5)))
    weights, bias = logistic(features, labels, np.ones(2))
    assert [*weights, bias] == pytest.approx([-1, 2, 0.5], abs=0.08)


def test_evaluate_measures_the_model_and_counts_what_is_unscored(data):
    file = write("labels.csv", ["you stupid idiot", "shut up, moron"], ["see you at lunch", "https://example.org"])
    figures = json.loads(spillover("toxicity", "evaluate", file, "--json").splitlines()[-1])[0]
    assert (figures["rows"], figures["unscored"], figures["auc"], figures["recall"]) == (4, 1, 1, 1)


def test_fitted_head_learns_the_operators_definition_and_changes_the_version(data, scorer):
    said = spillover("toxicity", "fit", write("labels.csv", about(MONEY), about(WEATHER)), "--out", "head")
    assert "are closer to your labels" in said
    fitted = load_scorer(load_settings(toxicity={"head": "head"}))
    unseen = fitted.score(pl.Series(about(MONEY + WEATHER, ["On Friday"])))["toxicity"]
    assert (unseen > 0.5).to_list() == [True] * 4 + [False] * 4
    assert fitted.version != scorer.version


def test_fit_claims_no_skill_on_labels_that_mean_nothing(data):
    texts = list(np.random.default_rng(0).permutation(about(MONEY + WEATHER)))
    said = spillover("toxicity", "fit", write("labels.csv", texts[:32] * 3, texts[32:] * 3))
    after = next(line.split() for line in said.splitlines() if line.split()[0] == "after")
    assert float(after[4]) < 0.7  # the AUC


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("text,verdict\nhello,1\n", "no column 'label'"),
        ("text,label\nhello,0\nbye,maybe\n", "row 2: 'maybe' is not a label"),
        ("text,label\nhello,0\nbye,nan\n", "row 2: 'nan' is not a label"),
        ("text,label\nhello,0\nbye,\n", "needs both toxic and harmless rows"),
        ("text,label\nhello,no\nidiot,TRUE\n", "Fitting needs 20 different toxic texts"),
    ],
)
def test_bad_labels_are_explained(data, content, problem):
    (data / "labels.csv").write_text(content)
    with pytest.raises(SpilloverError, match=problem):
        fit([data / "labels.csv"], "label", None, load_settings(), silent)


def test_head_of_another_model_is_refused(data):
    Head("another", np.ones(3), 0.0).save(data / "head")
    with pytest.raises(SpilloverError, match="not a head for the toxicity model in use"):
        load_scorer(load_settings(toxicity={"head": data / "head"}))
