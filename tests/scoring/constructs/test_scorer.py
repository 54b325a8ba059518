import math

import polars as pl
import pytest

from spillover.errors import SpilloverError
from spillover.scoring.constructs import ConstructScorer
from spillover.settings import ConstructSettings
from tests.scoring.constructs import planted

WORDS = {
    "the": (0, 0, 1),
    "political": (1, 0, 0),
    "hate": (0, 1, 0),
    "rigged": (1, 1, 0),
    "far": (0, 1, 1),
    "right": (1, 0, 1),
    "riggged": (1, 1, 1),
}
MODEL = planted.model(WORDS, {"the": 100_000, "riggged": 6})


def score(*texts, model=MODEL, **settings):
    return ConstructScorer(model, ConstructSettings(**settings)).score(pl.Series(texts, dtype=pl.String))


def test_plain_mean_is_the_papers_cosine():
    scores = score("Political, the HATE hate unknownword", plain_mean=True)
    assert scores.columns == ["political", "hate", "political_hate"]
    assert scores.row(0) == pytest.approx((1 / math.sqrt(6), 2 / math.sqrt(6), 3 / math.sqrt(12)))


def test_a_very_common_word_hardly_moves_a_score():
    assert score("the the hate")["hate"][0] > 0.9
    assert score("the the hate", plain_mean=True)["hate"][0] < 0.5


def test_a_message_without_a_usable_word_is_unscored():
    scores = score(None, "", "hate", "https://example.org 12", "zzzz", "political")
    assert scores["hate"].is_null().to_list() == [True, True, False, True, True, False]
    assert score().schema == scores.schema == dict.fromkeys(scores.columns, pl.Float64)


@pytest.mark.parametrize(
    ("definition", "cosine"),
    [("rigged - hate", 1), ("-political", -1), ("political hate", 0.5**0.5), ("far-right", 6**-0.5)],
)
def test_a_construct_adds_and_subtracts_words(definition, cosine):
    assert score("political", plain_mean=True, define={"mine": definition})["mine"][0] == pytest.approx(cosine)


@pytest.mark.parametrize(
    ("definition", "complaint"),
    [
        ("riged", r'"riged" is absent.*knows: rigged'),
        ("riggged", r"only 6 times.*knows: rigged"),
        ("hate - hate", "cancel out"),
        ("hate +", "not a sum of words"),
        ("", "not a sum of words"),
        ("1488", "not a sum of words"),
    ],
)
def test_a_bad_definition_is_refused(definition, complaint):
    with pytest.raises(SpilloverError, match=complaint):
        score(define={"mine": definition})


def test_insults_alone_do_not_stand_in_for_hate():
    with pytest.raises(SpilloverError, match='"hate" is absent'):
        score(model=planted.model({"political": (1, 0), "idiot": (0, 1)}))


def test_defaults_follow_the_corpus_language_unless_told():
    model = planted.model({"politiek": (1, 0), "haat": (0, 1), "political": (0, 1), "hate": (1, 0)}, language="nl")
    assert score("haat", model=model)["hate"][0] == pytest.approx(1)
    assert score("hate", model=model, language="en")["hate"][0] == pytest.approx(1)
    with pytest.raises(SpilloverError, match='no default words in "fi"'):
        score(model=model, language="fi")


def test_political_hate_follows_its_redefined_parts():
    scores = score("far political", plain_mean=True, define={"hate": "far"})
    assert scores["political_hate"][0] == pytest.approx(1)


def test_a_score_does_not_depend_on_the_batch(planted_corpus, planted_vectors):
    scorer, texts = ConstructScorer(planted_vectors, ConstructSettings()), planted_corpus["text"]
    together = scorer.score(pl.concat([texts, texts, texts]))
    assert pl.concat(scorer.score(texts[row : row + 1]) for row in range(3_950, 4_000)).equals(together.tail(50))


def test_the_version_changes_with_whatever_changes_a_score():
    other = planted.model(WORDS | {"the": (1, 0, 1)}, {"the": 100_000, "riggged": 6})
    cases = [(MODEL, {}), (other, {}), (MODEL, {"plain_mean": True}), (MODEL, {"define": {"hate": "far"}})]
    versions = [ConstructScorer(model, ConstructSettings(**settings)).version for model, settings in cases]
    assert len(set(versions)) == 4
    assert ConstructScorer(MODEL, ConstructSettings(retrain_days=1)).version == versions[0]
