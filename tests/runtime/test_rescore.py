from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

from spillover.frames import to_frame
from spillover.records import Message
from spillover.runtime import pipeline
from spillover.runtime.scoring import Scoring
from spillover.settings import load_settings
from spillover.store import Store, messages
from tests.support import spillover

pytestmark = pytest.mark.usefixtures("database")


class Flat:
    """A model that gives every text one score."""

    def __init__(self, version, toxicity):
        self.version, self.toxicity = version, toxicity

    def score(self, texts):
        unscored = pl.Series([None] * len(texts), dtype=pl.String)
        return pl.DataFrame({"toxicity": self.toxicity, "language": "en", "unscored": unscored})


def use(monkeypatch, *model):
    monkeypatch.setattr("spillover.scoring.toxicity.load_scorer", lambda *_: Flat(*model))


def scores(channel):
    with Store(load_settings()) as store, store.reading() as connection:
        return messages.read(connection).filter(channel=channel).select("toxicity", "unscored").rows()


def test_change_of_model_is_noticed_and_rescoring_resumes_without_mixing_versions(monkeypatch):
    Path("old.csv").write_text("channel,time,text\n" + "".join(f"a,171828900{n},text {n}\n" for n in range(5)))
    Path("new.csv").write_text("channel,time,text\nother,1718289100,more\n")
    Path("own.csv").write_text("channel,time,text,toxicity\nb,1718289100,theirs,0.5\n")
    use(monkeypatch, "old", 0.1)
    spillover("ingest", "file", "old.csv", "own.csv")
    use(monkeypatch, "new", 0.9)
    assert "spillover rescore" in spillover("ingest", "file", "new.csv", code=1)

    def interrupt(*progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline, "_TO_SCORE", 2)
    with pytest.raises(KeyboardInterrupt):
        pipeline.rescore(load_settings(), interrupt)
    assert scores("a") == [(None, "awaiting rescoring")] * 3 + [(0.9, None)] * 2
    assert "Rescored 3 " in spillover("rescore")
    assert (scores("a"), scores("b")) == ([(0.9, None)] * 5, [(0.5, None)])
    spillover("ingest", "file", "new.csv")


def test_score_whose_text_is_gone_survives_rescoring(monkeypatch):
    Path("old.csv").write_text("channel,time,text\na,1718289000,soon gone\n")
    use(monkeypatch, "old", 0.1)
    spillover("ingest", "file", "old.csv")
    with Store(load_settings()) as store, store.writing() as connection:
        messages.drop_text(connection, datetime(2025, 1, 1, tzinfo=UTC))
    for model, expected in [("new", (None, messages.TEXT_DROPPED)), ("old", (0.1, None))]:
        use(monkeypatch, model, 0.9)
        spillover("rescore")
        assert scores("a") == [expected]


def test_producers_own_model_is_not_taken_for_ours(monkeypatch):
    theirs = Message(platform="forum", channel="b", id="1", time=datetime.now(UTC), text="hi", toxicity=0.5, model="x")
    settings = load_settings()
    with Store(settings) as store:
        pipeline.Pipeline(store, settings, Scoring(settings)).put(to_frame([theirs], Message))
    use(monkeypatch, "ours", 0.9)
    assert "Rescored 0 " in spillover("rescore")
    assert scores("b") == [(0.5, None)]
