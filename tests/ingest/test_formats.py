import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from spillover.errors import SpilloverError
from spillover.ingest.files import Reading, limits, read_files, read_messages
from spillover.settings import InputSettings

WHEN = datetime(2024, 6, 13, 14, 30, tzinfo=UTC)
ROW = {"channel": "007", "time": "2024-06-13T14:30:00Z", "text": "héllo\n<you>", "id": 1801234567890123457}
EXPECTED = [("007", "1801234567890123457", WHEN, "héllo\n<you>")]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()
    path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return path


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def essentials(*paths, also=()):
    return read_messages(paths)[0].select("channel", "id", "time", "text", *also).rows()


def workbook(**sheets):
    with xlsxwriter.Workbook("book.xlsx", {"default_date_format": "d/m/yy h:mm", "remove_timezone": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return Path("book.xlsx")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", lines(ROW)),
        ("a.jsonl.gz", "\ufeff\r\n" + lines(ROW, ROW) + "\n"),
        ("a.json", [ROW]),
        ("a.json", json.dumps([ROW])),
        ("a.json", {"messages": [ROW]}),
        ("a.json", ROW),
    ],
)
def test_json_rows_keep_their_long_ids(name, content):
    assert essentials(save(name, content)) == EXPECTED


def test_key_that_first_appears_late_is_read(monkeypatch):
    monkeypatch.setattr("spillover.ingest.files.table.BATCH_ROWS", 1)
    path = save("a.jsonl", lines(ROW | {"id": 1}, ROW | {"id": 2, "forward_from": "b"}))
    assert read_messages([path])[0]["origin"].to_list() == [None, "b"]


def test_every_sheet_with_messages_is_read_below_its_title():
    header, midnight = ["Channel", "Date", "Text", "ID"], WHEN.replace(hour=0, minute=0)
    path = workbook(
        notes=[["Collected in June"]],
        blank=[],
        first=[["Export"], [], header, ["007", WHEN, "hello", 12]],
        second=[header, [1001234567890, midnight, 42, "x"]],
    )
    assert essentials(path) == [("1001234567890", "x", midnight, "42"), ("007", "12", WHEN, "hello")]


def test_id_that_a_spreadsheet_has_rounded_is_refused_unless_left_out():
    path = workbook(only=[["channel", "time", "text", "id"], ["a", WHEN, "hi", float(ROW["id"])]])
    with pytest.raises(SpilloverError, match=r"row 3.*rounded.*--column id="):
        read_messages([path])
    assert len(read_messages([path], InputSettings(columns={"id": ""}))[0]) == 1
    zeros = "channel,time,text,id\n" + "".join(f"a,1718289000,hi,18012345678901{n}0000\n" for n in range(3))
    with pytest.raises(SpilloverError, match="rounded"):
        read_messages([save("zeros.csv", zeros)])


def test_gzipped_parquet_is_read():
    pl.DataFrame([ROW]).write_parquet("a.parquet")
    Path("a.parquet.gz").write_bytes(gzip.compress(Path("a.parquet").read_bytes()))
    assert essentials(Path("a.parquet.gz")) == EXPECTED


CHAT = {
    "name": "Harbour news",
    "type": "public_channel",
    "id": 55,
    "messages": [
        {"id": 1, "type": "service", "date": "2024-06-13T16:00:00", "text": ""},
        {
            "id": 2,
            "type": "message",
            "date": "2024-06-13T16:30:00",
            "date_unixtime": "1718289000",
            "from_id": "user9",
            "forwarded_from": "Upland",
            "text": ["see ", {"type": "bold", "text": "this"}],
        },
    ],
}
OLD_CHAT = {
    "name": "Upland",
    "type": "private_group",
    "id": 66,
    "messages": [
        {"id": 7, "type": "message", "date": "2024-06-13T16:30:00", "edited": "1970-01-01T01:00:00", "text": ""}
    ],
}


@pytest.mark.parametrize("options", [{"indent": 1}, {"sort_keys": True}])
def test_telegram_account_gives_every_chat_by_its_id(options):
    account = {"contacts": {"list": [{"id": 1}]}, "chats": {"list": [CHAT]}, "left_chats": {"list": [OLD_CHAT]}}
    save("export/files/attachment.csv", "not,messages\n")
    save("export/result.json", json.dumps(account, **options))
    read = read_files([Path("export")], InputSettings(timezone="Europe/Berlin"))
    (source,) = read.inputs
    assert read.messages().select("channel", "id", "time", "text", "origin", "author").rows() == [
        ("55", "2", WHEN, "see this", "Upland", None),
        ("66", "7", WHEN, None, None, None),
    ]
    assert {(one.label, one.kind) for one in read.channels} == {("Harbour news", "channel"), ("Upland", "chat")}
    assert (source.rows, source.skipped) == (3, {"service entry": 1})


def test_authors_are_kept_only_as_pseudonyms():
    (delivery,) = Reading([save("result.json", CHAT)], pseudonym=lambda platform, author: f"hidden {len(author)}")
    assert delivery.messages["author"].to_list() == ["hidden 1"]


ORIGINAL = {
    "id": "10",
    "author_id": "2",
    "created_at": "2024-06-13T14:00:00.000Z",
    "text": "fish &amp; chips\nall of it",
}
RETWEET = {"id": "11", "author_id": "1", "created_at": "2024-06-13T14:30:00.000Z", "text": "RT @b: fish…"}
REFERENCE = {"type": "retweeted", "id": "10"}
V2 = RETWEET | {"referenced_tweets": [REFERENCE]}
V1 = {
    "id_str": "11",
    "created_at": "Thu Jun 13 14:30:00 +0000 2024",
    "text": "RT @b: fish…",
    "user": {"id_str": "1"},
    "retweeted_status": {
        "id_str": "10",
        "created_at": "Thu Jun 13 14:00:00 +0000 2024",
        "text": "fish…",
        "extended_tweet": {"full_text": ORIGINAL["text"]},
        "user": {"id_str": "2"},
    },
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("page.jsonl", lines({"meta": {"result_count": 0}}, {"data": [V2], "includes": {"tweets": [ORIGINAL]}})),
        ("page.json", {"data": [V2], "includes": {"tweets": [ORIGINAL]}}),
        ("stream.jsonl", lines({"data": V2, "includes": {"tweets": [ORIGINAL]}}) + '{"data": {"id'),
        ("flat.jsonl", lines(RETWEET | {"referenced_tweets": [REFERENCE | ORIGINAL]})),
        ("v1.json", lines({"limit": {"track": 5}}, V1)),
        ("v1.json", [V1]),
        ("search.json", {"statuses": [V1]}),
        (
            "twarc.csv",
            "id,author_id,created_at,text,referenced_tweets.retweeted.id,retweeted_user_id\n"
            "11,1,2024-06-13T14:30:00.000Z,fish &amp; chips\\nall of it,10,2\n",
        ),
    ],
)
def test_retweet_in_each_shape_has_its_whole_text_and_origin(name, content):
    assert essentials(save(name, content), also=["origin"]) == [("1", "11", WHEN, "fish & chips\nall of it", "2")]


def test_archive_takes_its_author_from_the_account_file():
    tweet = {"id_str": "11", "created_at": V1["created_at"], "full_text": "mine"}
    path = save("archive/data/tweets.js", "window.YTD.tweets.part0 = " + json.dumps([{"tweet": tweet}], indent=1))
    with pytest.raises(SpilloverError, match=r"account\.js"):
        read_messages([path])
    save("archive/data/account.js", 'window.YTD.account.part0 = [{"account": {"accountId": "1", "username": "a"}}]')
    save("archive/data/like.js", "window.YTD.like.part0 = []")
    assert essentials(Path("archive")) == [("1", "11", WHEN, "mine")]


def test_later_edit_wins_whatever_the_order():
    edit = RETWEET | {"id": str(2**40), "text": "new", "edit_history_tweet_ids": ["11", str(2**40)]}
    assert read_messages([save("a.jsonl", lines(edit, RETWEET))])[0].select("id", "text").rows() == [("11", "new")]


def test_half_an_emoji_does_not_lose_the_post():
    assert read_messages([save("a.jsonl", lines(RETWEET | {"text": "cut \ud83d"}))])[0]["text"].to_list() == ["cut ?"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "", "is empty"),
        ("a.json", "[1, 2]", "no JSON objects"),
        ("result.json", json.dumps(CHAT)[:-40], "not whole, valid JSON"),
        ("result.json", CHAT | {"messages": [{"type": "message"}]}, "record 1.*'id' is missing"),
        ("a.jsonl", lines(ROW) + "oops\n" + lines(ROW), "line 2 is not JSON"),
        ("a.jsonl", lines(ROW) + '{"chan', "record 2 is cut off"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.jsonl", lines(ROW) + "[" * 100_000, "nested"),
        ("a.jsonl", lines(ROW | {"text": "x" * (limits.TEXT + 1)}), "over 100,000 characters"),
        ("a.xlsx", "channel,time,text\n", "not a workbook"),
        ("a.zip", "", "Unpack"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_file_names_its_cause(name, content, message):
    with pytest.raises(SpilloverError, match=message):
        read_messages([save(name, content)])


@pytest.mark.parametrize(("limit", "name"), [("CHANNELS", "a.jsonl"), ("RECORD", "a.jsonl"), ("RECORD", "a.json")])
def test_input_past_a_limit_is_refused(monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 2)
    rows = [ROW | {"channel": channel} for channel in "abc"]
    with pytest.raises(SpilloverError, match="limit"):
        read_messages([save(name, lines(*rows) if name.endswith("l") else rows)])


def test_date_order_of_the_first_chunk_holds_for_the_rest(monkeypatch):
    monkeypatch.setattr("spillover.ingest.files.table.BATCH_ROWS", 1)
    monkeypatch.setattr("spillover.ingest.files.messages.CHUNK_BYTES", 1)
    path = save("a.csv", "channel,time,text\na,13/06/2024 14:30,x\na,01/07/2024 14:30,y\n")
    assert read_messages([path])[0]["time"].to_list() == [WHEN, WHEN.replace(month=7, day=1)]


words = st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cn", "Z"]), min_size=1, max_size=8)


@given(st.lists(st.tuples(words, st.integers(0, 10**8), words), min_size=1, max_size=6))
def test_every_format_gives_the_same_messages(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("formats")
    table = pl.DataFrame(rows, ["channel", "time", "text"], orient="row").with_columns(pl.col("time") + 1_700_000_000)
    table = table.with_row_index("id")
    table.write_csv(folder / "a.tsv", separator="\t")
    table.write_ndjson(folder / "a.jsonl")
    table.write_json(folder / "a.json")
    table.write_parquet(folder / "a.parquet")
    expected = {(channel, str(id), datetime.fromtimestamp(time, UTC), text) for id, channel, time, text in table.rows()}
    for path in [*folder.iterdir(), folder]:
        assert set(essentials(path)) == expected


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_own_table_with_an_author_is_not_taken_for_posts_from_x(name):
    row = {"id": "1", "chat_id": "77", "author_id": "2", "created_at": ROW["time"], "text": "x", "toxicity": 0.5}
    for left_out, expected in {"toxicity": ("77", None), "chat_id": ("2", 0.5)}.items():
        table = pl.DataFrame(row).drop(left_out)
        path = save(name, table.write_csv() if name == "a.csv" else table.write_ndjson())
        assert read_messages([path])[0].select("channel", "toxicity").rows() == [expected]


def test_nan_in_json_rows_is_an_empty_cell():
    assert essentials(save("a.jsonl", lines(ROW | {"text": float("nan")})))[0][3] is None


def test_export_below_another_is_read_and_attachments_are_not():
    for folder, id in {"all": 1, "all/ChatExport_2": 2, "all/files": 3}.items():
        save(f"{folder}/result.json", CHAT | {"id": id})
    save("all/ChatExport_2/contacts.csv", "name\nsomeone\n")
    assert {row[0] for row in essentials(Path("all"))} == {"1", "2"}
