from datetime import timedelta

import polars as pl
import pytest

from spillover.ingest.simulation import simulate
from spillover.records import ConstructModel
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.retraining import Retrainer
from spillover.runtime.scoring import Scoring
from spillover.settings import load_settings
from spillover.store import Store, documents, messages
from tests.support import START, spillover

NAMES = ["political", "hate", "political_hate"]


@pytest.fixture(scope="module")
def stream():
    return next(simulate(START, timedelta(days=16))).with_columns(toxicity=0.1)


@pytest.fixture
def store(database):
    with Store(load_settings()) as store:
        yield store


def configured(**constructs):
    return load_settings(threads=1, constructs={"min_messages": 4000, "retrain_days": 3, **constructs})


def put(store, batch):
    Pipeline(store, configured(), Scoring(configured())).put(batch)
    return batch["time"].max()


def look(store):
    with store.reading() as connection:
        return documents.get(connection, ConstructModel), messages.read(connection)


def test_constructs_wait_for_enough_text_and_then_fill_in_the_history(store, stream):
    retrainer = Retrainer(store, configured())
    retrainer.step(put(store, stream[:1000]))
    assert (retrainer.readiness, look(store)[0]) == (0.25, None)
    retrainer.step(put(store, stream[1000:4000]))
    put(store, stream[4000:4100])
    assert retrainer.readiness == 1
    assert look(store)[1].select(NAMES).count().row(0) == (4100,) * 3


def test_export_has_the_stored_constructs_unless_they_are_turned_off(data, stream):
    with Store(load_settings()) as store:
        Retrainer(store, configured()).step(put(store, stream[:4000]))
    for options, names in ((), NAMES), (("--no-constructs",), []):
        spillover("export", "--out", "out", *options)
        assert pl.read_parquet("out/windows.parquet").columns[4:] == names
    assert 'no signal "hate"' in spillover("export", "--out", "out", "--no-constructs", "--signal", "hate", code=1)


def test_retraining_in_mid_stream_loses_no_score_and_makes_no_jump(store, stream):
    Retrainer(store, configured()).step(put(store, stream[:5000]))
    latest = put(store, stream[5000:8000])
    old, before = look(store)
    arrivals = stream[8000:].iter_slices(10)

    tasks = set()

    def meanwhile(task, *progress):
        if task in tasks:
            return
        tasks.add(task)
        put(store, next(arrivals))
        assert not look(store)[1]["political_hate"].has_nulls()

    Retrainer(store, configured(), meanwhile).step(latest)
    new, after = look(store)
    assert new.vectors != old.vectors
    assert len(after) > len(before)
    assert after.select(NAMES).null_count().row(0) == (0, 0, 0)
    for name in NAMES:
        assert abs(after[name][:8000].mean() - before[name].mean()) < 0.05 * before[name].std()


def test_construct_added_to_the_settings_is_scored_over_the_history(store, stream):
    latest = put(store, stream[:4000])
    Retrainer(store, configured()).step(latest)
    retrainer = Retrainer(store, configured(define={"insult": "idiots + morons", "typo": "housnig"}))
    retrainer.step(latest)
    # This writer's settings lack the new construct, so it leaves the scoring to the retrainer.
    retrainer.step(put(store, stream[4000:4200]))
    scored = look(store)[1]
    on_topic = scored.group_by(pl.col("text").str.contains("idiots|morons")).agg(pl.col("insult").mean()).sort("text")
    assert scored["insult"].count() == 4200
    assert on_topic["insult"][1] > on_topic["insult"][0]
    assert "housnig" in retrainer.faults[0]


def test_retraining_removes_only_its_own_earlier_versions(data, stream):
    (data / "constructs/mine").mkdir(parents=True)
    with Store(load_settings()) as store:
        retrainer = Retrainer(store, configured())
        retrainer.step(latest := put(store, stream[:4000]))
        retrainer.step(latest + timedelta(days=3))
        model, _ = look(store)
    assert model.trained_to > latest
    assert {path.name for path in (data / "constructs").iterdir()} == {"mine", model.vectors}
