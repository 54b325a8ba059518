import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.stats import ortho_group

from spillover.errors import SpilloverError
from spillover.scoring.constructs import ConstructScorer, Vectors, train
from spillover.scoring.constructs.alignment import rotate
from spillover.settings import ConstructSettings
from tests.scoring.constructs import planted

SETTINGS = ConstructSettings(define={"sport": "football"})


def test_a_planted_concept_is_found_in_messages_that_never_name_it(planted_vectors):
    unseen = planted.messages(500, seed=1).filter(~pl.col("text").str.contains("football"))
    scores = ConstructScorer(planted_vectors, SETTINGS).score(unseen["text"])["sport"]
    about = unseen["topic"] == "football"
    assert scores.filter(about).quantile(0.1) > scores.filter(~about).quantile(0.99)


def test_one_seed_gives_one_model_whatever_the_order_and_batches(planted_corpus, planted_vectors):
    texts = planted_corpus["text"].reverse()
    assert train(iter([texts[:7], pl.Series([None, "!"]), texts[7:]])).version == planted_vectors.version
    assert not np.array_equal(train([texts], seed=1).matrix, planted_vectors.matrix)


def test_a_flood_of_one_text_counts_as_its_square_root(planted_corpus):
    about = train([planted_corpus["text"][:50], pl.Series(["buy coins"] * 400)]).description
    assert about.counts[about.words.index("coins")] == 20
    assert about.messages == 450


@pytest.mark.parametrize("texts", [[], [None, ""], ["each word once"]])
def test_too_little_text_is_an_error(texts):
    with pytest.raises(SpilloverError, match="Too little text"):
        train([pl.Series(texts, dtype=pl.String)])


def test_an_error_in_the_progress_callback_ends_training(planted_corpus):
    def cancel(task, done, total):
        if total:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train([planted_corpus["text"]], progress=cancel)


def test_rotation_undoes_a_rotation(planted_vectors):
    turn = ortho_group.rvs(planted_vectors.matrix.shape[1], random_state=0).astype(np.float32)
    turned = Vectors(planted_vectors.matrix @ turn, planted_vectors.description)
    np.testing.assert_allclose(rotate(turned, planted_vectors).matrix, planted_vectors.matrix, atol=0.01)


def test_retraining_learns_slang_and_keeps_each_level_and_spread(planted_corpus, planted_vectors):
    first = train([planted_corpus["text"][:400]])
    second = train([planted_corpus["text"]], previous=first, settings=SETTINGS)
    slang = planted.messages(2_000, 2, planted.TOPICS | {"hate": [*planted.TOPICS["hate"], "zorbish"]})
    third = train([planted_corpus["text"], slang["text"]], previous=second, settings=SETTINGS)
    unseen = planted.messages(2_000, seed=3)["text"]
    before, unaligned, *after = (
        ConstructScorer(model, SETTINGS).score(unseen).to_numpy() for model in (first, planted_vectors, second, third)
    )
    assert (abs(unaligned.mean(0) - before.mean(0)) > 0.15 * before.std(0)).any()
    for scores in after:
        assert (abs(scores.mean(0) - before.mean(0)) < 0.07 * before.std(0)).all()
        assert scores.std(0) == pytest.approx(before.std(0), rel=0.1)
    assert third.description.aligned_to == second.version
    hate = [ConstructScorer(model, SETTINGS).score(pl.Series(["zorbish"]))["hate"][0] for model in (second, third)]
    assert hate[0] is None
    assert hate[1] > np.quantile(after[1][:, 1], 0.75)


def test_scoring_does_not_import_gensim():
    check = "import sys, spillover.scoring.constructs; sys.exit('gensim' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
