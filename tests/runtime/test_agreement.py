"""Any messages, with edits and repeats and in any batches, give the same through each of the three drivers."""

from datetime import timedelta

import msgspec
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from spillover.frames import MESSAGES, Delivery, conform
from spillover.ingest.files import read_messages
from spillover.records import SUPPLIED
from spillover.runtime.cluster.stages import ScoringStage, WindowingStage
from spillover.runtime.cluster.wire import Load, pack, unpack
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.scoring import Scoring
from spillover.settings import load_settings
from spillover.store import Store, messages
from spillover.windowing.rule import windows
from tests.cluster.support import bins, folded
from tests.support import START


class Cluster:
    """Both stream stages, joined by their records' JSON in place of a broker."""

    def __init__(self, store, configured):
        self.stages = {stage.topic: stage(store, configured, self) for stage in (ScoringStage, WindowingStage)}
        self.windows = []

    def deliver(self, delivery):
        self.ship(ScoringStage.topic, "live", Load(delivery.messages))

    def ship(self, topic, lane, load):
        stage = self.stages[topic]
        parcels = [msgspec.json.decode(value, type=stage.parcel) for part in pack(load, START) for _, value in part]
        stage.handle(unpack(parcels, stage.message), lane)

    def send(self, topic, lane, records):
        self.windows += [value for _, value in records]


rows = st.tuples(
    st.sampled_from(["a", "007"]),
    st.integers(0, 14).map(str),
    (st.integers(0, 700) | st.integers(0, 100_000)).map(lambda second: START + timedelta(seconds=second)),
    st.none() | st.floats(0, 1) | st.floats(0, 1),
)


@settings(max_examples=15)
@given(st.lists(rows, min_size=1, max_size=40), st.integers(5, 40))
def test_drivers_agree_on_messages_and_windows(tmp_path_factory, posted, size):
    folder = tmp_path_factory.mktemp("drivers")
    table = pl.DataFrame(posted + posted[:3], ["channel", "id", "time", "toxicity"], orient="row")
    table.write_csv(folder / "all.csv")
    one, many = (load_settings(data=folder / name) for name in ("one", "many"))
    expected = Scoring(one).messages(read_messages([folder / "all.csv"])[0])
    arriving = conform(table.with_columns(platform=pl.lit("file"), model=pl.lit(SUPPLIED)), MESSAGES)
    with Store(one) as own, Store(many) as shared:
        cluster = Cluster(shared, many)
        for sink, store in ((Pipeline(own, one, Scoring(one)), own), (cluster, shared)):
            for batch in arriving.iter_slices(size):
                sink.deliver(Delivery(batch))
            with store.reading() as connection:
                assert_frame_equal(messages.read(connection), expected, check_exact=True)
    assert folded(cluster.windows) == bins(windows(expected, START, START + timedelta(days=3)).rows(named=True))
