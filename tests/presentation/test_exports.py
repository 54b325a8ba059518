import csv
import json
import resource
from contextlib import contextmanager

import msgspec
import networkx as nx
import polars as pl
import pytest

from spillover.errors import SpilloverError
from spillover.presentation import exports
from spillover.presentation.gexf import write_gexf
from spillover.records import Manifest
from tests.presentation.made import MARKUP, analysis_of, at, chatter, edge, manifest_of, messages_of, two_periods, usual
from tests.presentation.served import labelled

FILES = {"edges.csv", "leads.csv", "evidence.csv", "channels.csv", "relays.csv", "windows.parquet"}
FILES |= {"messages.parquet", "network.gexf", "report.html", "manifest.json"}


def write(analysis, out, changes=None):
    exports.write_results(analysis, manifest_of(analysis), out, changes)
    return contents(out)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def rows(path, *columns):
    with path.open(newline="", encoding="utf-8") as file:
        return [tuple(row[name] for name in columns) for row in csv.DictReader(file)]


def test_every_file_of_the_contract_is_written(tmp_path):
    analysis = usual()
    assert set(write(analysis, tmp_path)) == FILES
    figures = ("beta", "0.031", "1", "15", "0.004")
    edges = rows(tmp_path / "edges.csv", "source", "target", "strength", "sign", "lag_minutes", "q_value")
    assert edges == [("alpha", *figures), (MARKUP, *figures)]
    assert rows(tmp_path / "leads.csv", "established") == [("true",), ("true",), ("false",)]
    assert rows(tmp_path / "relays.csv", "source", "target", "forwards") == [("alpha", "gamma", "7")]
    messages = pl.read_parquet(tmp_path / "messages.parquet")
    assert (messages.columns[:5], messages["hate"].count()) == (["channel", "id", "time", "text", "toxicity"], 160)
    assert msgspec.json.decode((tmp_path / "manifest.json").read_bytes(), type=Manifest) == manifest_of(analysis)


def test_lone_message_fills_a_day_of_windows(tmp_path):
    write(analysis_of(messages_of([("a", 2, 0.25)], hate=[0.5]), end=at(3000)), tmp_path)
    expected = [("a", at(minute), 0.25, int(minute == 0), 0.5) for minute in range(0, 1440, 5)]
    assert pl.read_parquet(tmp_path / "windows.parquet").rows() == expected


def test_message_pairs_are_found_with_their_text_even_when_channels_share_ids(tmp_path):
    messages = messages_of([("a", 0, 0.9), ("b", 10, 0.8)]).with_columns(id=pl.lit("7"))
    write(analysis_of(messages, [edge("a", "b", (7, 7)), edge("b", "a", (7, "deleted"))]), tmp_path)
    assert rows(tmp_path / "evidence.csv", "source_text", "target_text", "target_time", "target_score") == [
        ("text 0 of a", "text 1 of b", "2024-06-01T00:10:00Z", "0.8"),
        ("text 1 of b", "", "", ""),
    ]


def test_periods_are_written_and_go_when_a_later_run_has_none(tmp_path):
    analysis, changes = two_periods()
    assert set(write(analysis, tmp_path, changes)) == FILES | {"periods.csv", "changes.csv"}
    assert rows(tmp_path / "periods.csv", "start", "target") == [("2024-06-02T00:00:00Z", "beta")] * 2
    assert rows(tmp_path / "changes.csv", "change") == [("new",)]
    assert set(write(usual(), tmp_path)) == FILES


def test_users_own_files_stay_even_with_a_name_of_ours(tmp_path):
    mine = {"notes.txt": b"mine", "periods.csv": b"mine too"}
    for name, text in mine.items():
        (tmp_path / name).write_bytes(text)
    write(usual(), tmp_path)
    assert mine.items() <= write(usual(), tmp_path).items()


@contextmanager
def room_for(size):
    """No file can grow past this many bytes meanwhile."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("size", [100, 4_000, 1_000_000], ids=["csv", "parquet", "report"])
def test_full_disk_leaves_the_earlier_results_whole(tmp_path, size):
    before, later = write(usual(), tmp_path), usual(leads=[])
    with pytest.raises(SpilloverError, match=r"File too large.*free space"), room_for(size):
        write(later, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("simulated", [False, True])
def test_each_file_says_if_it_is_simulated(tmp_path, simulated):
    files = write(usual(simulated=simulated), tmp_path)
    marks = [files[name].splitlines()[0].endswith(b",simulated") for name in files if name.endswith(".csv")]
    marks += ["simulated" in pl.read_parquet_metadata(path) for path in tmp_path.glob("*.parquet")]
    marks += [b"Simulated" in files["network.gexf"], b"Simulated data" in files["report.html"]]
    marks += [json.loads(files["manifest.json"])["simulated"]]
    assert marks == [simulated] * len(FILES)


def test_papers_count_in_shifted_data_is_in_the_manifest(tmp_path):
    network = json.loads(write(usual(method="paper", shifted_edges=5), tmp_path)["manifest.json"])["network"]
    assert (network["edges"], network["shifted_edges"]) == (2, 5)


def test_gexf_loads_whatever_the_names_and_missing_values(tmp_path):
    names = ["a\x00b", "a\x01b", MARKUP, "line\nbreak", "😀 ёж\uffff"]
    messages = pl.concat([chatter(names).drop("hate"), messages_of([("unscored", 5, None)])])
    edges = [edge(names[0], names[1], q_value=None, copying=0), edge(MARKUP, names[4], copying=0.5)]
    write_gexf(analysis_of(messages, edges).network, tmp_path / "n.gexf", simulated=False)
    graph = nx.read_gexf(tmp_path / "n.gexf")
    assert set(graph) == {"a\\u0000b", "a\\u0001b", MARKUP, "line\nbreak", "😀 ёж\\uffff", "unscored"}
    assert "toxicity" not in graph.nodes["unscored"]
    assert sorted((data["weight"], data["copying"]) for *_, data in graph.edges(data=True)) == [
        (0.031, 0),
        (0.031, 0.5),
    ]


def test_channels_keep_their_ids_and_gain_their_labels(tmp_path):
    write(labelled(), tmp_path)
    labels = dict(pl.read_csv(tmp_path / "channels.csv").select("channel", "label").rows())
    assert (labels["alpha"], labels["beta"], len(labels)) == ("Alpha News", None, 4)
    assert nx.read_gexf(tmp_path / "network.gexf").nodes["alpha"]["label"] == "Alpha News"
