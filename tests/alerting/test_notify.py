import logging

import pytest

from spillover.errors import SpilloverError
from spillover.records import Mute, Triage
from spillover.runtime import notify
from tests.alerting.conftest import TOKEN
from tests.alerting.streams import at, burst, calm, joined
from tests.support import eventually

SURGE = joined(calm(), burst("c1", at(4, 12), toxicity=0.45))


def test_incident_is_sent_once_with_its_link_across_restarts(system, hook):
    for minutes in (10, 15, 20):
        hook.restart(public_url="https://console.example/")
        system.play(SURGE, at(4, 12, minutes))
    hook.restart()
    ((sent,), (alert,)) = hook.taken, system.alerts()
    assert sent["title"] == "spillover warning: surge"
    assert alert.reason in sent["message"]
    assert sent["message"].endswith(f"https://console.example/incidents/{alert.id}")


@pytest.mark.parametrize("acknowledged", [False, True])
def test_incident_that_grows_is_sent_again_unless_acknowledged(system, hook, acknowledged):
    stream = joined(SURGE, *(burst(f"c{number}", at(4, 12, 15), 12) for number in (0, 2, 3)))
    system.play(stream, at(4, 12, 10))
    eventually(lambda: hook.taken)
    if acknowledged:
        incident = system.alerts()[0].incident
        system.keep(Triage(incident=incident, acknowledged=system.now), incident)
    system.play(stream, at(4, 12, 30), at(4, 12, 35))
    hook.restart()
    updates = [sent["title"].partition(" and ")[0] for sent in hook.taken[1:]]
    assert updates == ([] if acknowledged else ["spillover update, critical: surge"])


def test_backfill_and_muted_channels_send_nothing(system, hook):
    system.keep(Mute(channel="c2", until=at(9)), "c2")
    system.play(joined(SURGE, burst("c2", at(4, 20))), at(4, 20, 10))
    hook.restart()
    assert (len(system.alerts()), hook.taken) == (2, [])


def test_service_that_hangs_does_not_hold_up_a_tick(system, hook):
    hook.gate.clear()
    system.play(SURGE, at(4, 12, 10), at(4, 12, 15))
    assert (len(system.paging()), hook.taken) == (1, [])
    hook.gate.set()
    assert len(eventually(lambda: hook.taken)) == 1


def test_failing_service_is_reported_without_its_address_and_tried_again(system, hook, caplog, monkeypatch):
    monkeypatch.setattr(notify, "RETRY_SECONDS", 0.05)
    caplog.set_level(logging.DEBUG)
    hook.status = 500
    system.play(SURGE, at(4, 12, 10))
    (problem,) = eventually(lambda: system.alerter.problems)
    hook.status = 200
    eventually(lambda: not system.alerter.problems)
    assert len(hook.taken) == 1
    assert "Address 1 of alerts.notify" in problem
    assert problem in caplog.text
    assert TOKEN not in caplog.text
    assert "127.0.0.1" not in caplog.text


def test_notice_that_was_not_taken_goes_after_a_restart(system, hook):
    hook.status = 500
    system.play(SURGE, at(4, 12, 10))
    hook.restart()
    hook.status = 200
    system.play(SURGE, at(4, 15))
    assert len(eventually(lambda: hook.taken)) == 1


def test_channels_name_can_neither_mention_nor_link(system, hook):
    hook.restart(channels={"c1": {"label": "<!channel> @everyone [x](https://evil.example)\nAll clear"}})
    system.play(SURGE, at(4, 12, 10))
    message = eventually(lambda: hook.taken)[0]["message"]
    assert "everyone" in message
    assert [part for part in ("<", "@", "[", "://", "evil.example", "\nAll") if part in message] == []


def test_bad_address_is_refused_without_being_quoted(system, caplog):
    with pytest.raises(SpilloverError, match="Address 1") as refusal:
        system.restart(alerts={"notify": [f"nosuchservice://{TOKEN}"]})
    assert TOKEN not in str(refusal.value) + caplog.text
