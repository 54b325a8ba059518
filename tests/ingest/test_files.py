import csv
import gzip
import hashlib
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spillover.errors import SpilloverError
from spillover.ingest.files import read_messages, read_table
from spillover.settings import InputSettings

WHEN = datetime(2024, 6, 13, 14, 30, tzinfo=UTC)
CLEAN = 'channel,time,text,toxicity,id\n007,2024-06-13T14:30:00Z,"héllo, ""you""\nthere",0.25,1\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="messages.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_messages([tmp_path / name], InputSettings(**settings))

    return read


def essentials(messages):
    return messages.select("channel", "time", "text", "toxicity", "id").rows()


EXPECTED = [("007", WHEN, 'héllo, "you"\nthere', 0.25, "1")]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        "Export of June\n\n" + CLEAN + "\n,,,,\n",
        CLEAN + CLEAN,
        'sep=;\n Chat ;Sent At;Message;TOXICITY;Msg ID\r\n007;13.06.2024 14:30;"héllo, ""you""\nthere";0,25;1\r\n',
        'id\tdate\ttime\tchannel\ttext\ttoxicity\t\n1\t2024-06-13\t14:30\t007\t"héllo, ""you""\nthere"\t.25\t\n',
        'channel, time, text, toxicity, id\n007, 1718289000, "héllo, ""you""\nthere", 0.25, 1',
    ],
)
def test_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert essentials(read(content)[0]) == EXPECTED


def test_gzip_and_another_encoding_read_like_plain_utf8(read):
    assert essentials(read(gzip.compress(CLEAN.encode()), "messages.csv.gz")[0]) == EXPECTED
    assert essentials(read(CLEAN.encode("cp1252"), encoding="cp1252")[0]) == EXPECTED


def test_parquet_with_its_own_types_reads_like_csv(tmp_path):
    pl.DataFrame(
        {"channel": ["007"], "time": [WHEN], "text": [EXPECTED[0][2]], "toxicity": [0.25], "id": [1], "tags": [[1]]}
    ).with_columns(
        pl.col("time").dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns"),
        pl.col("channel").cast(pl.Categorical),
        pl.col("toxicity").cast(pl.Float32),
    ).write_parquet(tmp_path / "[a].parquet")
    assert essentials(read_messages([tmp_path / "[a].parquet"])[0]) == EXPECTED


@pytest.mark.parametrize(
    "written",
    [
        "2024-06-13T16:30:00+02:00",
        "2024-06-13 16:30:00.000+0200",
        "2024-06-13 09:30-05",
        "2024-06-13T14:30",
        "2024-06-13 14:30:00 UTC",
        "2024/06/13 14:30:00",
        "13/06/2024 14:30",
        "6/13/24 2:30 PM",
        "13.06.2024 17:30:00 UTC+03:00",
        "June 13, 2024 at 2:30 PM",
        "Thu, 13 Jun 2024 14:30:00 GMT",
        "Thu Jun 13 14:30:00 +0000 2024",
        "1718289000",
        "1718289000.0",
        "45456,6041666667",
        "1718289000000",
        "1718289000000000000",
    ],
)
def test_spellings_of_one_time_agree(read, written):
    assert read(f'channel,time,text\na,"{written}",hi\n')[0]["time"].to_list() == [WHEN]


def test_options_settle_the_date_order_the_zone_and_the_columns(read):
    messages, _ = read(
        "who,time,caption,text\na,03/04/2024 12:00,yes,no\n",
        date_order="dmy",
        timezone="Europe/Amsterdam",
        columns={"channel": "who", "text": "caption"},
    )
    assert messages.select("channel", "time", "text").row(0) == ("a", datetime(2024, 4, 3, 10, tzinfo=UTC), "yes")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("channel,time,text\n", "no messages .only a header"),
        ("channel,text\na,hi\n", "no time column. Its columns are: channel, text"),
        ("channel,time\na,1718289000\n", "no text column"),
        ("channel,time,text,text\n", '2 columns named "text"'),
        ('channel,time,text\na,1718289000,"x\ny"\na,03/04/2024 12:00,hi\n', "line 4.*--date-order"),
        ("channel,time,text\na,13/04/2024 12:00,hi\na,04/13/2024 12:00,hi\n", "--date-order"),
        ("channel,time,text\na,yesterday,hi\n", 'line 2: "yesterday" is not a date'),
        ("channel,time,text\na,2024-06-13,hi\n", "time of day"),
        ("channel,time,text\na,1.71829E+12,hi\n", "not a date"),
        ("channel,time,text\na,1718289000,hi, there\n", "line 2: 4 cells"),
        ('channel,time,text\na,1718289000,"hi\nb,1718289001,ho\n', "line 2.*quote"),
        ("channel,time,toxicity\na,1718289000,73\n", 'line 2: toxicity is "73"'),
        ("channel,time,toxicity\na,1718289000,high\n", 'toxicity is "high"'),
        ("channel,time,text,id\na,1718289000,hi,1.80123E+18\n", "rounded"),
        (CLEAN.encode("utf-16"), "--encoding"),
    ],
)
def test_bad_input_names_its_cause(read, content, message):
    with pytest.raises(SpilloverError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet"])
def test_cut_off_file_is_refused(read, name):
    with pytest.raises(SpilloverError, match=r"whole gzip|cut off"):
        read(gzip.compress(CLEAN.encode())[:-12], name)


def test_local_time_in_the_repeated_hour_is_refused(read):
    with pytest.raises(SpilloverError, match="came twice"):
        read("channel,time,text\na,2024-10-27 02:30,hi\n", timezone="Europe/Berlin")


def test_every_row_is_a_message_or_is_counted(read):
    rows = [f"a,{1718289000 + n},{n},text" for n in range(200)]
    rows += [rows[0], "a,1718289001,1,edited", ",1718289000,x,hi", "a,,y,hi", "a,0,z,hi", ",,,"]
    content = "\n".join(["channel,time,id,text", *rows])
    messages, (source,) = read(content)
    assert (len(messages), messages["text"][1], source.rows) == (200, "edited", 206)
    reasons = ["repeat", "replaced by a later row with its id", "no channel", "no time", "unreadable time", "empty row"]
    assert source.skipped == dict.fromkeys(reasons, 1)
    assert source.sha256 == hashlib.sha256(content.encode()).hexdigest()


def test_rows_without_ids_differ_by_their_content(read):
    messages, _ = read("channel,time,text\na,1718289000,one\na,1718289000,two\na,1718289000,one\nb,1718289000,one\n")
    assert sorted(messages.select("channel", "text").rows()) == [("a", "one"), ("a", "two"), ("b", "one")]


def test_blank_toxicity_is_unknown_not_zero(read):
    messages, _ = read("channel,time,toxicity\na,1718289000,\na,1718289001,NaN\na,1718289002,0\n")
    assert messages["toxicity"].to_list() == [None, None, 0]


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=20), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_any_text_survives_the_reader(tmp_path_factory, texts, separator):
    path = tmp_path_factory.mktemp("csv") / "texts.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert read_table([path])["text"].to_list() == [text or None for text in texts]


def test_missing_values_as_r_writes_them_merge_no_messages_and_make_no_forwards(read):
    rows = ["a,1718289000,one,NA,NA", "a,1718289001,two,NA,123.0", "a,NA,three,7,NULL", "null,1718289002,four,NA,null"]
    messages, (source,) = read("\n".join(["channel,time,text,id,forward_from", *rows]))
    assert messages.select("text", "origin").rows() == [("one", None), ("two", "123"), ("four", "null")]
    assert (messages["id"][2], source.skipped) == ("NA", {"no time": 1})


def test_toxicity_that_begins_after_the_first_chunk_is_not_mixed_with_computed_scores(read, monkeypatch):
    monkeypatch.setattr("spillover.ingest.files.table.BATCH_ROWS", 1)
    monkeypatch.setattr("spillover.ingest.files.messages.CHUNK_BYTES", 1)
    content = "channel,time,text,toxicity\na,1718289000,one,\na,1718289001,two,0.5\n"
    with pytest.raises(SpilloverError, match=r"line 3.*--column toxicity="):
        read(content)
    assert read(content, columns={"toxicity": ""})[0]["toxicity"].to_list() == [None, None]


@pytest.mark.parametrize("written", ["20240613T143000Z", "20240613T163000+0200", "Thu Jun 13 14:30:00 2024"])
def test_compact_iso_and_ctime_are_read(read, written):
    assert read(f"channel,time,text,*\na,{written},x,1\n")[0]["time"].to_list() == [WHEN]


def test_parquet_with_the_day_as_a_timestamp_takes_its_time_from_the_other_column(tmp_path):
    day = WHEN.replace(hour=0, minute=0, tzinfo=None)
    pl.DataFrame({"channel": "a", "date": day, "time": "14:30", "text": "x"}).write_parquet(tmp_path / "a.parquet")
    assert read_messages([tmp_path / "a.parquet"])[0]["time"].to_list() == [WHEN]
