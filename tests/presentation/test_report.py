import html
import re
from dataclasses import replace

import polars as pl
import pytest

from spillover.presentation.report import report
from tests.presentation.made import analysis_of, at, chatter, edge, lead, manifest_of, messages_of, two_periods, usual


def words(analysis, section, changes=None, **manifest):
    page = report(analysis, manifest_of(analysis, **manifest), changes)
    markup = page.partition(f'<section class="card" id="{section}">')[2].partition("</section>")[0]
    return " ".join(
        html.unescape(
            re.sub(r"(?s)<script.*?</script>|</?(?:b|bdi|a)\b[^>]*>|(<[^>]*>)", lambda tag: " " * bool(tag[1]), markup)
        ).split()
    )


@pytest.mark.parametrize(
    ("analysis", "headline"),
    [
        (usual(), "2 edges are established"),
        (usual(leads=[lead("alpha", "beta")]), "No edge is established"),
        (usual(method="paper", shifted_edges=3), "The paper’s recipe reports 2 edges, and 3 in day-shifted data"),
        (analysis_of(chatter(["alone"])), "One channel cannot make a network"),
        (analysis_of(messages_of([("a", 0, 0.1), ("b", 0, 0.9)])), "There is too little data"),
        (analysis_of(messages_of([("a", 0, None), ("b", 9, None)])), "No message has a toxicity score"),
        (analysis_of(messages_of([])), "No message has a toxicity score"),
    ],
)
def test_report_opens_with_what_was_found(analysis, headline):
    assert words(analysis, "findings").startswith(f"What was found {headline}")


def test_edge_explains_itself():
    said = words(usual(), "edges")
    explanation = "Transfer entropy 0.031 bits for each bin Sign Follows Lag 15 minutes Effect +0.052 +0.027 to +0.077"
    assert f"{explanation} (95% interval) q-value 0.004 Copying 25%" in said
    assert said.index("text 3 of alpha") < said.index("text 45 of beta")


def test_edge_mentions_the_relays_that_run_the_same_way():
    assert "relay the source 9 times" in words(usual(leads=[edge("alpha", "gamma")]), "edges")
    assert "relay the source" not in words(usual(leads=[edge("gamma", "alpha")]), "edges")


def test_opposing_edge_is_not_described_as_spreading():
    assert "it tends to fall in beta" in words(usual(leads=[edge("alpha", "beta", sign=-1)]), "edges")


def test_leads_are_shown_as_unproven():
    said = words(usual(leads=[lead("alpha", "beta")]), "edges")
    assert "No edge is established" in said
    assert "alpha → beta Unproven" in said
    assert "Established" not in said


@pytest.mark.parametrize("section", ["findings", "network", "edges"])
def test_papers_edges_are_always_beside_the_count_in_shifted_data(section):
    said = words(usual(method="paper", shifted_edges=17), section)
    assert re.search("17 (edges )?in day-shifted data", said)
    assert "established" not in said.lower()


def test_coverage_gives_the_effect_that_could_show_and_what_is_missing():
    messages = pl.concat([chatter(["a", "b"], each=45).drop("hate"), messages_of([("c", 9, None)] * 10)])
    analysis = analysis_of(messages.sort("time"), [edge("a", "b")])
    said = words(analysis, "coverage", unscored={"only a link": 10}, skipped={"no time": 4})
    for fact in (
        "an effect of 0.040",
        "1 channel: too few bins",
        "10% of the",
        "10 messages: only a link",
        "4 rows: no time",
    ):
        assert fact in said


def test_outages_are_named():
    outages = pl.DataFrame({"channel": "alpha", "start": [at(0), at(90)], "end": [at(30), at(120)]})
    assert "2 outages, across 1 channel" in words(replace(usual(), outages=outages), "coverage")


def test_periods_and_their_changes_are_listed():
    analysis, changes = two_periods()
    said = words(analysis, "periods", changes)
    assert re.search(r"1 Jun 2024 160 \S+ 4 0 – 2 Jun 2024 160 \S+ 4 2 alpha → beta", said)
    assert "alpha → beta 2 Jun 2024 new – 0.052" in said


def test_report_says_what_made_it():
    said = words(usual(), "provenance")
    for fact in ("calibrated", "seed 0", "model-1", "messages.csv", "ab" * 32, "spillover 1.2.3"):
        assert fact in said
