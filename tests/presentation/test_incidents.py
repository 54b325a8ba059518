import pytest

from spillover.store import alerts
from tests.presentation.made import MARKUP, at
from tests.presentation.served import alert


def states(system, **query):
    return [(each["alerts"][0]["channel"], each["state"]) for each in system.json("/incidents", **query)["incidents"]]


def test_incident_is_listed_whole_and_named_for_its_gravest_alert(system):
    first = alert(100, end=at(200))
    system.raise_(first, alert(4000, "north", scope="group", severity="critical", incident=first.id))
    (incident,) = system.json("/incidents", days=1)["incidents"]
    assert (incident["title"], incident["severity"]) == ("Surge of toxicity in the group north", "critical")
    assert (len(incident["alerts"]), incident["start"], incident["end"]) == (2, "2024-06-01T01:40:00Z", None)


def test_what_waits_for_somebody_comes_first(system):
    system.raise_(
        alert(10, "old", end=at(20)),
        alert(4000, "grave", severity="critical"),
        alert(4100, "mild"),
        alert(4200, "past", historical=True, severity="critical"),
        alert(4300, "over", end=at(4310), severity="critical"),
    )
    assert states(system, days=1) == [("grave", "open"), ("mild", "open"), ("past", "historical"), ("over", "ended")]
    assert states(system, days=5)[-1] == ("old", "ended")


def test_acknowledgement_keeps_its_first_time_and_the_notes(system):
    path = f"/incidents/{system.raise_(alert(4000)).id}"
    system.client.post(f"/api{path}/notes", json={"text": " Reported. "})
    system.client.put(f"/api{path}/acknowledgement")
    first = system.json(path)["incident"]["acknowledged"]
    system.wait(hours=1)
    system.client.put(f"/api{path}/acknowledgement")
    assert (system.json(path)["incident"]["acknowledged"], states(system)) == (first, [("alpha", "acknowledged")])
    system.client.delete(f"/api{path}/acknowledgement")
    incident = system.json(path)["incident"]
    assert (incident["state"], [note["text"] for note in incident["notes"]]) == ("open", ["Reported."])


def test_mute_stops_paging_until_it_expires_or_is_ended(system):
    def paging():
        with system.store.reading() as connection:
            return len(alerts.paging(connection, system.view.status().now))

    system.raise_(alert(4000))
    system.client.put("/api/mutes", json={"channel": "alpha", "hours": 2})
    assert (paging(), states(system)) == (0, [("alpha", "muted")])
    system.wait(hours=2)
    assert (paging(), system.json("/mutes")["mutes"]) == (1, {})
    system.client.put("/api/mutes", json={"channel": "alpha", "hours": 2})
    system.client.delete("/api/mutes", params={"channel": "alpha"})
    assert (paging(), states(system)) == (1, [("alpha", "open")])


@pytest.mark.parametrize(
    ("method", "path", "body", "code"),
    [
        ("POST", "/incidents/{}/notes", '{"text": "  "}', 422),
        ("POST", "/incidents/{}/notes", '{"text": "\\ud800"}', 422),
        ("POST", "/incidents/{}/notes", "{", 422),
        ("POST", "/incidents/none/notes", '{"text": "a"}', 404),
        ("PUT", "/incidents/none/acknowledgement", "", 404),
        ("PUT", "/mutes", '{"channel": "alpha", "hours": 1e9}', 422),
        ("PUT", "/mutes", '{"channel": "alpha", "hours": NaN}', 422),
    ],
)
def test_bad_action_is_refused_and_changes_nothing(system, method, path, body, code):
    id = system.raise_(alert(4000)).id
    before = system.json("/incidents")
    headers = {"Content-Type": "application/json"}
    assert system.client.request(method, f"/api{path.format(id)}", content=body, headers=headers).status_code == code
    assert system.json("/incidents") == before


def test_evidence_of_many_alerts_leaves_none_of_them_out(system):
    first = alert(4000, evidence=tuple(("alpha", str(id)) for id in range(40)))
    system.raise_(first, alert(4005, "beta", incident=first.id, evidence=(("beta", "41"), ("beta", "gone"))))
    messages = system.json(f"/incidents/{first.id}")["messages"]
    assert [each["text"] for each in messages if each["channel"] == "beta"] == ["text 41 of beta", None]


def test_report_stands_alone_with_messages_and_notes(system):
    path = f"/incidents/{system.raise_(alert(4000)).id}"
    system.client.post(f"/api{path}/notes", json={"text": f"Seen {MARKUP}"})
    response = system.client.get(f"{path}/report")
    assert response.headers["content-disposition"].startswith("attachment")
    body = response.text.partition("<body>")[2].partition("</main>")[0]
    for expected in ("Surge of toxicity in Alpha News", "text 3 of alpha", "Seen &lt;img", "https://t.test/a/3"):
        assert expected in body
    assert 'href="/' not in body
    assert "<form" not in body
