from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from tests.scoring.constructs import planted
from tests.support import START, spillover

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def stream(data, planted_corpus, planted_vectors):
    """messages.csv and its model. Over 20 days, channel a turns hateful on 13 June, and nobody posts on 5 June."""
    rng = np.random.default_rng(0)
    rows = planted_corpus.with_columns(
        channel=pl.Series(rng.choice(["a", MARKUP], 4_000)), day=pl.Series(rng.integers(0, 20, 4_000))
    )
    surge = rows.filter(topic="hate").head(60).with_columns(channel=pl.lit("a"), day=pl.lit(12, pl.Int64))
    rows = pl.concat([rows.filter(pl.col("day") != 4), surge]).with_row_index("id")
    rows.with_columns(
        time=pl.lit(START + timedelta(hours=9)) + pl.duration(days="day"),
        rated=pl.when(topic="hate").then(pl.lit("uncivil")).otherwise(pl.lit("civil")),
        side=pl.when(channel="a").then(pl.lit("left")).otherwise(pl.lit("right")),
    ).write_csv("messages.csv")
    planted_vectors.save(Path("model"))


def run(command, *options, code=0):
    model = () if command == "compare" else ("--model", "model")
    return spillover("constructs", command, "messages.csv", "--out", "out", *model, *options, code=code)


def test_training_needs_only_text_and_warns_of_a_small_corpus(data, planted_corpus, planted_vectors):
    planted_corpus.select("text").write_csv("texts.csv")
    said = spillover("constructs", "train", "texts.csv", "--out", "model", "--seed", 0)
    assert "has 4,000 messages" in said
    assert Path("model", f"vectors-{planted_vectors.version}.npy").exists()


def test_training_names_a_missing_text_column(data):
    Path("texts.csv").write_text("caption,likes\nhello,1\n")
    assert "no text column" in spillover("constructs", "train", "texts.csv", "--out", "model", code=1)


def test_neighbours_are_the_planted_words_and_messages(stream):
    run("neighbours", "--define", "sport=football", "--top", 11)
    own = set(planted.TOPICS["football"][1:])
    assert set(pl.read_csv("out/neighbours.csv")["word"]) == own
    assert set(pl.read_csv("out/suggestions.csv")["word"]) <= own
    assert len(pl.read_csv("out/suggestions.csv")) == 10
    top = pl.read_csv("out/top_messages.csv").join(pl.read_csv("messages.csv"), "id")
    assert top["topic"].to_list() == ["football"] * 10


def test_validation_puts_the_right_construct_above_length(stream):
    said = run("validate", "--label", "rated", "--toxicity-sample", 0)
    auc = pl.read_csv("out/validation.csv").filter(criterion="rated", measure="auc")
    assert auc.filter(score="hate")["low"].item() > 0.95
    assert auc.filter(score="message length")["value"].item() == pytest.approx(0.5, abs=0.05)
    assert '"uncivil" counts as 1' in said


def test_validation_scores_a_sample_for_toxicity_if_the_file_has_none(stream):
    run("validate", "--toxicity-sample", 60)
    assert pl.read_csv("out/validation.csv").filter(criterion="toxicity")["messages"].unique().to_list() == [60]


@pytest.mark.parametrize(
    "grouping", [("--by", "side"), ("--by", "group"), ("--group", "left=a", "--group", f"right={MARKUP}")]
)
def test_the_timeline_finds_a_planted_peak_and_keeps_a_gap(stream, grouping):
    Path("spillover.toml").write_text(f'channels = {{a.group = "left", "{MARKUP}".group = "right"}}')
    said = run("timeline", "--construct", "hate", "--election", "2024-06-13", *grouping)
    days = pl.read_csv("out/timeline.csv").with_columns(pl.col("start").str.head(10))
    assert days.filter(group="left", rank=1)["start"].item() == "2024-06-13"
    assert days.filter(start="2024-06-13", group="right")["high"].item() < days.filter(rank=1)["low"].max()
    assert days.filter(start="2024-06-05").select("messages", "mean").rows() == [(0, None)] * 2
    assert "rank of 13 Jun 2024" in said


def test_comparison_finds_the_word_that_two_groups_use_differently(data):
    groups = [
        planted.messages(2_500, seed, planted.TOPICS | {topic: [*planted.TOPICS[topic], "snowflake"]}).with_columns(
            side=pl.lit(side)
        )
        for seed, (side, topic) in enumerate([("skiers", "weather"), ("trolls", "hate")])
    ]
    pl.concat(groups).write_csv("messages.csv")
    run("compare", "--by", "side", "--construct", "hate", "--top", 12, "--seeds", 2)
    (word,) = pl.read_csv("out/comparison.csv").filter(group="trolls").to_dicts()
    assert (word["word"], word["holds"], word["other"]) == ("snowflake", True, "skiers")
    assert word["other_cosine"] < 0.5 < word["cosine"]
    assert word["same_use"] < 0.7


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("neighbours", "--define", "x=footbal"), "knows: football"),
        (("neighbours", "--construct", "anger"), 'no construct "anger"'),
        (("validate", "--label", "missing"), "no column missing"),
        (("validate", "--label", "topic"), "has 5 values"),
        (("compare",), "Say which groups"),
        (("compare", "--group", "one=a"), "only one group"),
        (("compare", "--group", "one=a", "--group", "two=a"), "in the groups one and two"),
        (("compare", "--group", "one=a", "--group", "two=z"), 'no channel "z"'),
        (("compare", "--by", "topic"), "Group "),
        (("timeline", "--by", "missing"), "no column missing"),
        (("timeline", "--by", "topic"), "more than one topic"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(stream, arguments, complaint):
    assert complaint in run(*arguments, code=1)
    assert not Path("out").exists()


def test_pages_draw_their_charts_and_show_names_as_text(stream, chromium):
    run("neighbours")
    run("validate", "--label", "rated", "--toxicity-sample", 0, "--construct", "hate")
    run("timeline", "--by", "channel", "--construct", "hate", "--election", "2024-06-13")
    faults = []
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        for name, marks in (("neighbours", 60), ("validate", 12), ("timeline", 38)):
            tab.goto(Path(f"out/{name}.html").resolve().as_uri())
            assert tab.locator(".plot .trace .point").count() == marks
            assert tab.locator("main img").count() == 0
        assert MARKUP in tab.locator(".legendtext").all_text_contents()
        assert "Election day" in tab.locator(".plot").text_content()
    assert not faults


def test_score_keeps_a_label_column_that_has_a_construct_s_name(stream):
    Path("rated.csv").write_text("text,toxicity,hate\nhate,0.5,yes\n")
    spillover("score", "rated.csv", "--out", "scored.csv", "--constructs", "model")
    scored = pl.read_csv("scored.csv").row(0, named=True)
    assert (scored["input_hate"], scored["hate"] > 0.5) == ("yes", True)


def test_unwritable_model_folder_is_refused_before_training(stream):
    said = spillover("constructs", "train", "messages.csv", "--out", "messages.csv/model", code=1)
    assert "Could not write" in said
    assert "Training" not in said


@pytest.mark.parametrize(
    ("command", "name"),
    [("neighbours", "suggestions"), ("validate", "validation"), ("compare", "comparison"), ("timeline", "timeline")],
)
def test_study_neither_overwrites_its_input_nor_works_towards_an_unusable_folder(data, command, name):
    (rows := Path(f"{name}.csv")).write_text("text\nmine\n")
    assert "is an input" in spillover("constructs", command, rows, "--out", ".", code=1)
    assert "Could not write" in spillover("constructs", command, rows, "--out", rows / "study", code=1)
    assert rows.read_text() == "text\nmine\n"
