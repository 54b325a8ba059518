from datetime import timedelta

import polars as pl
import pytest

from spillover.frames import to_frame
from spillover.records import Channel, ScoredMessage
from spillover.settings import load_settings
from spillover.store import Store, documents, messages
from spillover.store.database import revision
from spillover.store.messages import Erasure
from tests.support import START

AWKWARD = ["a\x00b", "\x01", "\x01\x01", "\x01\x00\x02", "", "\n\\.\n", '"\r\n,', "\\N", "%s 100%", "😀\u2028"]


@pytest.fixture
def connection(database):
    with Store(load_settings()) as store, store.writing() as connection:
        yield connection


def message(id, **fields):
    usual = {"platform": "p", "channel": "a", "time": START, "text": id, "toxicity": 0.5, "model": "supplied"}
    return ScoredMessage(id=id, **usual | fields)


def write(connection, *records):
    return messages.write(connection, to_frame(records, ScoredMessage))


def texts(connection):
    return sorted(messages.read(connection)["text"])


def test_any_string_and_any_score_come_back_as_they_were(connection):
    sent = [
        message(f"{n}{text}", channel=f"c{text}", text=text, toxicity=10.0**-n / 3) for n, text in enumerate(AWKWARD)
    ]
    sent.append(message("99", text=None, time=START.replace(year=1969)))
    write(connection, *sent)
    assert set(messages.read(connection).rows()) == set(to_frame(sent, ScoredMessage).rows())
    assert set(messages.series_models(connection)) == {record.channel for record in sent}
    assert messages.erase(connection, [Erasure(channel="ca\x00b")]) == 1


def test_documents_are_in_the_order_of_code_points(connection):
    names = [*AWKWARD, "a", "B", "_z", "a-b", "ab", "É"]
    for name in names:
        documents.put(connection, Channel(platform="p", channel="c", label=name), name)
    assert [found.label for found in documents.every(connection, Channel)] == sorted(names)
    assert [found.label for found in documents.every(connection, Channel, "ab")] == ["ab", "É", "😀\u2028"]


def test_repeat_changes_nothing(connection):
    first = write(connection, message("1"), message("2"))
    before = revision(connection)
    assert write(connection, message("2"), message("1")).is_empty()
    assert revision(connection) == before
    assert write(connection, message("1", text="new"))["number"].item() > first["number"].max()


def test_later_edit_wins_in_any_order(connection):
    early, late = (message("1", text=f"edit {n}", edited=START + timedelta(hours=n)) for n in (1, 2))
    write(connection, late, early)
    write(connection, early)
    write(connection, message("1"), message("1", channel="b"))
    assert texts(connection) == ["1", "edit 2"]


def test_erased_messages_stay_out_even_if_the_erasure_came_first(connection):
    sent = message("1"), message("2"), message("1", channel="b"), message("3", channel="c"), message("4", author="x")
    write(connection, *sent[:2], sent[4])
    erasures = [Erasure("a", "1", "p"), Erasure(channel="c"), Erasure(author="x"), Erasure("a", "2", "other")]
    assert messages.erase(connection, erasures) == 2
    assert messages.erase(connection, erasures) == 0
    write(connection, *sent)
    assert messages.read(connection).select("channel", "id").rows() == [("b", "1"), ("a", "2")]


def test_dropped_text_leaves_its_score(connection):
    write(connection, message("old"), message("new", time=START + timedelta(days=2)))
    assert [messages.drop_text(connection, START + timedelta(days=1)) for _ in range(2)] == [1, 0]
    assert messages.read(connection).select(pl.col("text", "toxicity")).rows() == [(None, 0.5), ("new", 0.5)]


def test_parts_hold_every_message_once_and_in_order_even_where_times_tie(connection):
    write(connection, *(message(str(n), time=START + timedelta(seconds=max(n, 6) // 2)) for n in reversed(range(20))))
    parts = list(messages.read_parts(connection, rows=3))
    assert len(parts) > 2
    assert pl.concat(parts)["id"].to_list() == [str(n) for n in range(20)]
