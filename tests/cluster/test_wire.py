import json
from datetime import timedelta
from pathlib import Path

import jsonschema
import msgspec
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from spillover.frames import to_frame
from spillover.records import Channel, Coverage, Deletion, Message, ScoredMessage
from spillover.runtime.cluster.wire import Load, Parcel, ScoredParcel, pack, unpack
from tests.support import START

SCHEMAS = Path(__file__).parents[2] / "schemas"
COVERED = Coverage(platform="p", channel="a", periods=((START, START + timedelta(hours=1)),))
TEXTS = st.none() | st.text() | st.sampled_from([',"origin":null', 'a,"', "\\", "\x00"])
MESSAGES = st.builds(
    ScoredMessage,
    platform=st.just("p"),
    channel=st.sampled_from(["a", "b", 'é"']),
    id=st.text(min_size=1),
    time=st.datetimes(timezones=st.just(START.tzinfo)),
    text=TEXTS,
    origin=TEXTS,
    toxicity=st.none() | st.floats(0, 1),
)


def parcels(records, kind=Parcel):
    return [msgspec.json.decode(value, type=kind) for _, value in records]


def plain(count, text="hello", channel="a"):
    records = (Message(platform="p", channel=channel, id=str(n), time=START, text=text) for n in range(count))
    return to_frame(records, Message)


@given(st.lists(MESSAGES, min_size=1, max_size=6))
def test_messages_and_their_constructs_arrive_exactly(records):
    sent = to_frame(records, ScoredMessage).with_columns(hate=-pl.col("toxicity") / 3)
    first, last = pack(Load(sent, constructs="v1"), START)
    got = unpack(parcels(first + last, ScoredParcel), ScoredMessage)
    assert got.constructs == "v1"
    assert_frame_equal(got.messages, sent.sort("channel", maintain_order=True), check_exact=True)


def test_records_are_keyed_by_channel_fit_kafka_and_match_the_schema():
    messages = pl.concat([plain(250), plain(90, "я" * 20_000, "b")])
    gone, named = Deletion(platform="p", channel="c", id="1"), Channel(platform="p", channel="d")
    first, last = pack(Load(messages, [gone], [named], [COVERED]), START)
    validator = jsonschema.Draft202012Validator(json.loads((SCHEMAS / "parcel.json").read_text()))
    for (key, value), parcel in zip(first + last, parcels(first + last), strict=True):
        validator.validate(json.loads(value))
        assert len(value) < 1_000_000
        assert {one.channel for one in (*parcel.messages, *parcel.deletions, *parcel.channels)} == {key}
    got = unpack(parcels(first + last), Message)
    assert (len(got.messages), got.deletions, got.channels, got.coverage) == (340, [gone], [named], [COVERED])


def test_coverage_goes_with_the_last_of_its_messages_and_after_all_others():
    first, last = pack(Load(plain(250), coverage=[COVERED]), START)
    assert first
    assert not any(parcel.coverage for parcel in parcels(first))
    assert [(parcel.messages[-1].id, list(parcel.coverage)) for parcel in parcels(last)] == [("249", [COVERED])]


def test_constructs_of_two_versions_are_not_mixed():
    scored = plain(1).with_columns(language=None, unscored=None, hate=0.5)
    records = [pack(Load(scored, constructs=version), START)[0][0] for version in ("old", "new")]
    got = unpack(parcels(records, ScoredParcel), ScoredMessage)
    assert (got.constructs, "hate" in got.messages.columns) == (None, False)
