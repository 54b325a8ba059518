import json
import re
from dataclasses import replace
from datetime import date, timedelta
from html import unescape

import numpy as np
import pytest

from spillover.errors import SpilloverError
from spillover.estimation.network import estimate
from spillover.frames import to_frame
from spillover.presentation import snapshots
from spillover.presentation.report import report
from spillover.records import Channel, CollectorHealth, ConstructModel, Coverage, Outage
from spillover.runtime.desk import StoreDesk
from spillover.scoring.constructs import ConstructScorer
from spillover.scoring.constructs.vectors import Description, Vectors
from spillover.settings import Election, EstimationSettings
from tests.presentation.made import MARKUP, analysis_of, at, chatter, edge, manifest_of, messages_of, usual
from tests.presentation.served import DIRECTORY, alert, labelled

END = usual().network.end
PLACES = ["/", "/incidents", "/network", "/channels", "/constructs"]


def figure(html, name):
    return json.loads(re.search(rf'id="{name}".*?<script type="application/json">(.*?)</script>', html, re.DOTALL)[1])


def shapes(html, name):
    return [(shape["name"], shape["x0"], shape["x1"]) for shape in figure(html, name)["layout"]["shapes"]]


def collector(minutes=0, **fields):
    time = END - timedelta(minutes=minutes)
    return (CollectorHealth(**{"platform": "x", "reported": time, "succeeded": time, "watched": 3} | fields),)


@pytest.mark.parametrize(
    ("fields", "state", "words"),
    [
        ({}, "live", "No collector reports"),
        ({"collectors": collector()}, "live", "Every collector is reporting"),
        ({"notices": ("A construct's word is misspelt.",)}, "live", "is misspelt"),
        ({"collectors": collector(40)}, "incomplete", "The X collector has been silent for 40 minutes"),
        ({"collectors": collector(40)}, "incomplete", "spillover retire x"),
        ({"collectors": collector(succeeded=at(0))}, "incomplete", "no answer from its platform for 3 days"),
        ({"collectors": collector(read_today=41, daily_cap=50)}, "incomplete", "cap of 50 posts"),
        ({"collectors": collector(faults={"@a": "It is private."})}, "incomplete", "It is private."),
        ({"latest_message": at(0)}, "stale", "unknown, not low"),
        ({"now": at(9000), "latest_message": at(9000)}, "stale", "The network and the charts end"),
        ({"problems": ("The scorer stopped.",)}, "failing", "The scorer stopped."),
    ],
)
def test_states_are_told_apart_and_only_complete_data_looks_calm(system, fields, state, words):
    system.view.fields = fields
    response, page = system.client.get("/healthz"), system.page("/")
    assert (response.json()["state"], response.status_code) == (state, 200)
    assert words in page
    assert ("that does not show calm" in page) == (state != "live")


def test_empty_system_explains_itself_on_every_page(start):
    system = start()
    assert system.json("/status")["state"] == "waiting"
    for path in ("/", "/network", "/channels", "/constructs"):
        assert "No message has arrived yet" in system.page(path)
    response = system.client.get("/api/network")
    assert (response.status_code, response.json()) == (503, {"detail": "No network has been estimated yet."})


def test_status_that_cannot_be_read_is_a_failure_and_not_a_crash(system, monkeypatch):
    def broken():
        raise RuntimeError("password=secret")

    assert system.page("/readyz") == "ok"
    monkeypatch.setattr(system.view, "status", broken)
    assert system.client.get("/readyz").status_code == 503
    assert system.client.get("/healthz").json()["state"] == "failing"
    assert "spillover_problems 1.0" in system.page("/metrics")
    for page in (system.client.get(path).text for path in PLACES):
        assert "could not be read" in page
        assert "secret" not in page


def test_store_that_fails_does_not_read_as_no_incident(system, monkeypatch):
    def broken(*_):
        raise SpilloverError("The store failed.")

    monkeypatch.setattr(StoreDesk, "alerts", broken)
    page = system.client.get("/")
    assert (page.status_code, system.client.get("/api/incidents").status_code) == (503, 503)
    assert "The store failed." in page.text
    assert "No open incident" not in page.text


def test_every_link_leads_to_a_page_in_which_names_stay_text(system):
    first = alert(4000, MARKUP, reason=MARKUP, others=("gamma",))
    system.raise_(
        first,
        alert(4010, kind="edge", others=("beta",), incident=first.id),
        alert(3000, "north", scope="group", signal="hate", end=at(3100)),
        alert(3500, "test", scope="platform", kind="surge", historical=True),
        alert(3600, "unwatched", kind="relay", others=("beta", "gamma")),
        alert(3700, kind="influence", evidence=()),
    )
    system.client.post(f"/api/incidents/{first.id}/notes", json={"text": MARKUP})
    waiting, pages = ["/"], {}
    while waiting:
        if (address := waiting.pop()) not in pages and not address.endswith("/report"):
            pages[address] = system.client.get(address)
            waiting += [unescape(link).partition("#")[0] for link in re.findall('href="(/[^"]*)"', pages[address].text)]
    assert {address for address, page in pages.items() if page.status_code != 200} == {"/channel?id=unwatched"}
    assert {re.match("/[a-z]*", address)[0] for address in pages} > {*PLACES, "/channel", "/edge", "/alerts"}
    html = [page.text for page in pages.values() if page.headers["content-type"].startswith("text/html")]
    assert not [page for page in html if "<img" in page or "javascript:" in page]


@pytest.mark.parametrize(
    "path",
    [
        *("/channel?id=nobody", "/channel?id=%00", "/edge?source=alpha&target=nobody", "/network?day=2020-01-01"),
        *("/incidents/none", "/alerts/none", "/incidents/none/report", "/constructs?name=text"),
    ],
)
def test_what_does_not_exist_is_not_found(system, path):
    assert system.client.get(path).status_code == 404


def test_labels_are_shown_and_a_borrowed_one_comes_with_its_id(system):
    assert any(
        "Alpha News" in trace.get("text", ()) for trace in figure(system.page("/network"), "network-chart")["data"]
    )
    assert system.page("/channels", find="alpha NEWS").count('id="channel-') == 4  # search, region, table, one row
    twin = Channel(platform="test", channel="beta", label="Alpha News")
    system.show(replace(usual(), directory=DIRECTORY | {"beta": twin}))
    assert system.json("/channel", id="beta")["label"] == "Alpha News (beta)"


def test_edge_leads_to_its_messages_and_only_web_addresses_are_linked(system):
    ((first, then),) = system.json("/edge", source="alpha", target="beta")["pairs"]
    assert (first["text"], first["link"]) == ("text 3 of alpha", "https://t.test/a/3")
    assert (then["text"], then["link"]) == ("text 45 of beta", None)
    assert system.json("/edge", source="beta", target="gamma")["edge"] is None


def test_api_gives_the_network_and_its_trend(start):
    system = start(usual(simulated=True))
    network = system.json("/network")
    assert (network["simulated"], len(network["edges"]), len(network["leads"])) == (True, 2, 3)
    assert sum(step["scored"] for step in system.json("/trend")["span"]) == 160


def test_paging_gives_each_message_once_though_times_are_equal(start):
    system = start(analysis_of(messages_of([("a", id // 30, id / 100) for id in range(50)])))
    seen, cursor = [], {}
    while page := system.json("/messages", channel="a", **cursor)["messages"]:
        seen += [int(message["id"]) for message in page]
        cursor = {"before": page[-1]["time"], "before_id": page[-1]["id"]}
    assert sorted(seen) == list(range(50))
    assert set(seen[:20]) == set(range(30, 50))
    assert [each["id"] for each in system.json("/messages", channel="a", order="toxic")["messages"][:2]] == ["49", "48"]


def test_constructs_top_messages_are_the_highest(start):
    system = start(analysis_of(messages_of([("a", 0, 0.9), ("a", 1, 0.1), ("b", 2, 0.5)], hate=[0.1, 0.7, None])))
    (hate,) = system.json("/constructs")["constructs"]
    assert [message["text"] for message in hate["messages"]] == ["text 1 of a", "text 0 of a"]


def test_slider_shows_an_earlier_days_network_and_its_messages(system):
    system.put(usual(leads=[edge("gamma", "beta", (81, 41))], end=at(1440)).network, "2024-06-01")
    system.put(usual().network, "2024-06-03")
    assert system.json("/network")["days"] == ["2024-06-01"]
    assert [each["source"] for each in system.json("/network", day="2024-06-01")["edges"]] == ["gamma"]
    assert "/edge?source=gamma&amp;target=beta&amp;day=2024-06-01" in system.page("/network", day="2024-06-01")
    assert "text 81 of gamma" in system.page("/edge", source="gamma", target="beta", day="2024-06-01")


def test_elections_and_outages_are_marked_on_every_chart_of_time(start):
    election = Election(name="Runoff", start=date(2024, 6, 3), end=date(2024, 6, 3), timezone="America/New_York")
    down = [Outage(channel=name, start=at(3600), end=at(3720)) for name in ("alpha", "beta")]
    lagging = Outage(channel="alpha", start=END - timedelta(minutes=16), end=END)
    system = start(replace(labelled(), outages=to_frame([*down, lagging], Outage)), elections=[election])
    charts = {
        "/": ("day-chart", "Partly collected"),
        "/channels": ("heat-chart", "Partly collected"),
        "/channels?find=": ("trend-chart", "Partly collected"),
        "/constructs": ("construct-chart", "Partly collected"),
        "/channel?id=alpha": ("timeline-chart", "Not collected"),
        "/edge?source=alpha&target=beta": ("pair-chart", "Not collected"),
    }
    for path, (chart, name) in charts.items():
        marked, outage = shapes(system.client.get(path).text, chart)
        assert marked[:2] == ("Runoff", "2024-06-03 04:00")
        assert outage == (name, "2024-06-03 12:00", "2024-06-03 14:00")
    assert len(shapes(system.page("/channel", id="gamma"), "timeline-chart")) == 1


def test_old_alert_finds_its_messages_trend_and_outage_in_the_store(system):
    old = system.raise_(alert(400, end=at(460)))
    system.put(Coverage(platform="test", channel="alpha", periods=((at(0), at(100)), (at(200), at(9000)))), "alpha")
    expected = usual().messages.filter(channel="alpha")["time"].is_between(at(30), at(640)).sum()
    system.view.latest = analysis_of(messages_of([("alpha", 90_000, 0.1)]))
    case = system.json(f"/alerts/{old.id}")
    assert [message["text"] for message in case["messages"]] == ["text 3 of alpha"]
    assert sum(step["scored"] for step in case["timeline"]["steps"]) == expected > 0
    assert [band["name"] for band in case["timeline"]["bands"]] == ["Not collected", "Alert"]


def test_empty_states_say_how_many_days_are_needed(start):
    # 10 bins in 4 days, of the 40 that a test takes.
    young = analysis_of(messages_of([(name, minute, minute / 6000) for name in "ab" for minute in range(0, 5760, 639)]))
    span = at(0), at(5760)
    network = estimate(young.messages, young.windows["toxicity"], *span, EstimationSettings(), labels={}, models=())
    system = start(replace(young, network=network))
    system.view.fields["construct_readiness"] = 0.5
    for path in ("/", "/network", "/channel?id=a"):
        assert "12 more days of data needed" in system.client.get(path).text
    assert "4 more days of data needed" in system.page("/constructs")


def test_sections_are_made_once_for_each_analysis_and_sent_only_when_changed(start, monkeypatch):
    made = []
    monkeypatch.setattr(snapshots, "sections", lambda *_, **__: made.append(1) or f"sections {len(made)}")
    system = start(analysis_of(chatter("ab")))

    def update(version):
        return system.client.get("/channels", headers={"Spillover-Have": version}).json()

    system.page("/metrics")
    assert made == []
    version = update("")["version"]
    system.wait(days=1)
    assert (update(version)["content"], update(version)["state"], len(made)) == (None, "stale", 2)
    system.view.latest = usual()
    assert "sections 4" in update(version)["content"]


def test_construct_shows_its_words_and_the_nearest_others(start, tmp_path):
    system = start(usual(), constructs={"define": {"hate": "rage"}})
    words = Description(messages=1, seed=0, language="en", words=("rage", "picnic", "fury", "tea"), counts=(20,) * 4)
    vectors = Vectors(np.array([[1, 0, 0], [0, 1, 0], [0.9, 0, 0.1], [-1, 0, 1]], np.float32), words)
    scorer = ConstructScorer(vectors, system.settings.constructs, ["hate"])
    model = {"version": scorer.version, "vectors": vectors.version, "definitions": scorer.keys}
    system.put(ConstructModel(**model, names=("hate",), trained_to=END), "")
    vectors.save(tmp_path / "constructs" / vectors.version)
    shown = system.json("/constructs")["constructs"][0]["words"]
    assert (shown["definition"], shown["nearest"][0][0]) == ("rage", "fury")


def test_report_has_labels_links_and_elections():
    analysis, election = labelled(), Election(name="Runoff", start=date(2024, 6, 2), end=date(2024, 6, 2))
    html = report(analysis, manifest_of(analysis), elections=[election])
    assert "Alpha News" in html
    assert 'href="https://t.test/a/3"' in html
    for chart in ("trend-chart", "heat-chart"):
        assert shapes(html, chart) == [("Runoff", "2024-06-02 00:00", "2024-06-03 00:00")]
