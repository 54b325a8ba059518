import csv
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from tests.support import spillover

pytestmark = pytest.mark.usefixtures("data")
RUDE, CIVIL = "You are a stupid, worthless idiot.", "The library opens at nine on Monday."


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_score_keeps_rows_columns_and_order(monkeypatch):
    monkeypatch.setattr("spillover.runtime.score_file._ROWS", 2)
    texts = [RUDE, None, CIVIL, "https://example.org", RUDE]
    pl.DataFrame({"Ref": ["007", "1.50", None, "-3", "007"], "Message": texts}).write_csv("in.csv")
    spillover("score", "in.csv", "--out", "out.csv")
    scored = rows("out.csv")
    assert [{name: row[name] for name in ("Ref", "Message")} for row in scored] == rows("in.csv")
    assert float(scored[0]["toxicity"]) == float(scored[4]["toxicity"]) > 0.5 > float(scored[2]["toxicity"])
    assert [(row["toxicity"], bool(row["unscored"])) for row in scored[1:4:2]] == [("", True)] * 2


def test_supplied_toxicity_is_replaced_only_on_request():
    pl.DataFrame({"text": [RUDE], "toxicity": [0.01]}).write_csv("in.csv")
    spillover("score", "in.csv", "--out", "kept.csv")
    spillover("score", "in.csv", "--out", "in.csv", "--replace")
    assert rows("kept.csv")[0]["toxicity"] == "0.01"
    assert float(rows("in.csv")[0]["toxicity"]) > 0.5


def test_failure_midway_leaves_the_earlier_result(monkeypatch):
    monkeypatch.setattr("spillover.ingest.files.table.BATCH_ROWS", 2)
    Path("in.csv").write_text('text\none\ntwo\nthree\n"never closed\n')
    Path("out.csv").write_text("earlier")
    assert "line 5" in spillover("score", "in.csv", "--out", "out.csv", code=1)
    assert Path("out.csv").read_text() == "earlier"


def test_empty_toxicity_column_is_filled():
    Path("in.csv").write_text(f"text,toxicity\n{CIVIL},\n{CIVIL},NA\n")
    assert "scored: 2" in spillover("score", "in.csv", "--out", "out.csv")


def test_parquet_columns_that_csv_lacks_become_text():
    columns = {"text": [b"caf\xc3\xa9"], "toxicity": 0.1, "photo": [b"\xff"], "length": timedelta(seconds=90)}
    pl.DataFrame(columns).write_parquet("in.parquet")
    spillover("score", "in.parquet", "--out", "out.csv")
    assert rows("out.csv") == [{"text": "café", "toxicity": "0.1", "photo": "\ufffd", "length": "PT1M30S"}]


def test_export_is_not_scored_in_place():
    export = "id,author_id,created_at,text,lang\n1,2,2024-06-01T00:00:00.000Z,hello,en\n"
    Path("tweets.csv").write_text(export)
    assert "is an export" in spillover("score", "tweets.csv", "--out", "tweets.csv", code=1)
    assert Path("tweets.csv").read_text() == export
