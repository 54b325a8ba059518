import pytest

from spillover.errors import SpilloverError
from spillover.ingest.pseudonyms import pseudonyms
from spillover.ingest.x import api
from spillover.runtime.collectors import job as jobs
from spillover.runtime.collectors import watchlist
from spillover.runtime.collectors.x.collector import XCollector
from spillover.settings import load_settings
from tests.collectors.harness import DAY, HOUR, MINUTE, NOW, SECOND, covered, health, run_for, stored, watch
from tests.collectors.x_server import HANG_UP
from tests.support import eventually, spillover


@pytest.fixture
def start(x, ledger):
    def started():
        settings = load_settings()
        job = jobs.Job(watchlist.x_entries)
        return XCollector(api.Client(settings.x), settings.x, ledger, job, pseudonyms(settings))

    watch({"query": "vote"})
    return started


def until(collector, condition):
    """The stream's thread runs in real time."""
    eventually(lambda: all(collector.turn() for _ in range(3)) and condition())


def hear(collector, x, text):
    """Streams a post, and waits for it with the clock stopped, so that no search is due."""
    post = x.post(text)
    eventually(lambda: not collector.step(x.clock()) and post in stored("id"))
    return post


def test_stream_delivers_sooner_and_search_fills_its_break(x, time, start):
    collector = start()
    until(collector, lambda: x.stream)
    expected = [hear(collector, x, "vote 1")]
    assert x.served == []
    x.stream.put(HANG_UP)
    expected.append(x.post("vote 2", streamed=False))
    until(collector, lambda: x.connections == 2)
    expected.append(hear(collector, x, "vote 3"))
    run_for(collector, time, 3 * MINUTE)
    assert stored("id") == expected
    assert (collector.outcome.messages, health("x").read_today) == (3, 3)
    assert len(covered("vote")) == 1
    searches = len(x.searches)
    run_for(collector, time, 10 * MINUTE)
    assert len(x.searches) == searches


@pytest.mark.parametrize("last_line", [HANG_UP, '{"data": {"id": "1', '{"errors": [{}]}', '{"data": {}}'])
def test_stream_alone_covers_only_its_unbroken_time(x, time, start, last_line):
    x.forbidden = {"recent"}
    collector = start()
    until(collector, lambda: x.stream)
    hear(collector, x, "vote 1")
    run_for(collector, time, 5 * MINUTE)
    hear(collector, x, "vote 2")
    broken = time.now
    x.stream.put(last_line)
    until(collector, lambda: x.connections == 2)
    hear(collector, x, "vote 3")
    run_for(collector, time, 5 * MINUTE)
    hear(collector, x, "vote 4")
    first, second = covered("vote")
    assert NOW < first[0] < first[1] < broken < second[0] < second[1] < time.now


def test_new_channel_on_an_old_rule_is_covered_only_from_when_it_was_added(x, time, start):
    x.forbidden = {"recent"}
    collector = start()
    until(collector, lambda: x.stream)
    hear(collector, x, "vote 1")
    run_for(collector, time, 2 * MINUTE)
    added = time.now
    watch({"query": "vote"}, {"query": "vote", "label": "Twin"})
    run_for(collector, time, 2 * MINUTE)
    hear(collector, x, "vote 2")
    assert covered("vote")[0][0] < added < covered("Twin")[0][0]


def test_stalled_stream_reconnects(x, start, monkeypatch):
    collector = start()
    x.forbidden = {"recent", "compliance"}
    monkeypatch.setattr(api, "TIMEOUT_SECONDS", 0.5)
    until(collector, lambda: x.connections >= 2)
    assert [rule["value"] for rule in x.rules] == ["vote"]


@pytest.mark.parametrize("paid", [0, 8])
def test_stream_ends_rather_than_overspend_while_its_posts_cannot_be_stored(x, start, monkeypatch, paid):
    monkeypatch.setenv("SPILLOVER_X__DAILY_CAP", "20")
    collector = start()
    until(collector, lambda: x.stream)
    connection = collector._stream._connection
    for number in range(paid):
        hear(collector, x, f"early vote {number}")
    for number in range(50):
        x.post(f"vote {number}")
    eventually(lambda: not connection.thread.is_alive())
    collector.turn()
    assert 10 <= len(stored("id")) <= 20


def test_changed_watchlist_applies_and_only_our_rules_change(x, time, start, tmp_path):
    foreign = {"id": "1", "value": "cats", "tag": "somebody else's"}
    x.rules = [foreign, {"id": "2", "value": "stale", "tag": "spillover"}]
    collector = start()
    until(collector, lambda: x.stream)
    x.post("cats")
    watch({"query": "poll", "label": "Polls"})
    run_for(collector, time, 20 * SECOND)
    assert x.rules[0] == foreign
    assert [rule["value"] for rule in x.rules] == ["cats", "poll"]
    (tmp_path / "spillover.toml").write_text("[[watch")
    run_for(collector, time, 20 * SECOND)
    post = x.post("poll")
    until(collector, lambda: collector.outcome.messages)
    watch()
    assert stored("channel", "id") == [("Polls", post)]
    assert "last good watchlist" in health("x").faults["watchlist"]


def test_plan_without_a_stream_is_searched_and_one_with_neither_ends(x, time, start):
    x.forbidden = {"stream"}
    collector = start()
    run_for(collector, time, MINUTE)
    post = x.post("vote")
    run_for(collector, time, 2 * MINUTE)
    assert stored("id") == [post]
    assert sum("stream" in path for _, path, _ in x.requests) == 1
    x.forbidden.add("recent")
    with pytest.raises(SpilloverError, match="SPILLOVER_X__BEARER_TOKEN"):
        run_for(collector, time, 2 * MINUTE)


def test_daily_cap_ends_the_stream_until_midnight(x, time, start, monkeypatch):
    monkeypatch.setenv("SPILLOVER_X__DAILY_CAP", "20")
    collector = start()
    until(collector, lambda: x.stream)
    expected = [x.post(f"vote {number}") for number in range(12)]
    until(collector, lambda: not x.rules)
    expected.append(x.post("vote while capped"))
    run_for(collector, time, MINUTE)
    assert "daily cap" in health("x").faults
    assert expected[-1] not in stored("id")
    monkeypatch.setattr(collector._spend, "cap", 40)
    time.now += 12 * HOUR
    until(collector, lambda: x.connections == 2 and stored("id") == expected)


def test_health_keeps_the_first_start_across_a_restart(x, time, start):
    x.forbidden = {"stream"}
    start().turn()
    time.now += HOUR
    start().turn()
    assert (health("x").began, health("x").reported) == (NOW, NOW + HOUR)


def test_health_is_reported_through_a_long_wait_for_credit(x, time, start):
    x.forbidden = {"stream"}
    x.script[1] = 402, {"title": "CreditsDepleted"}
    collector = start()
    run_for(collector, time, 10 * MINUTE)
    assert time.now - health("x").reported < MINUTE
    assert "no credit" in health("x").faults["x"]
    assert (health("x").succeeded, covered("vote")) == (None, [])
    run_for(collector, time, 6 * MINUTE)
    assert health("x").faults == {}


def test_a_single_run_leaves_no_health_and_hides_no_live_collectors_fault(x, time, start):
    spillover("ingest", "x", "--once")
    assert health("x") is None
    x.forbidden = {"stream"}
    watch({"query": "(broken"})
    run_for(start(), time, MINUTE)
    live = health("x")
    time.now += HOUR
    spillover("ingest", "x", "--query", "vote", "--once")
    assert (health("x"), list(live.faults)) == (live, ["(broken"])


def test_retired_collector_is_not_expected_until_it_runs_again(x, time, start):
    x.forbidden = {"stream"}
    expected = [x.post("vote", NOW - MINUTE)]
    run_for(collector := start(), time, MINUTE)
    periods = covered("vote")
    assert "none to retire" in spillover("retire", "telegram", code=1)
    spillover("retire", "x")
    assert (health("x"), stored("id"), covered("vote")) == (None, expected, periods)
    run_for(collector, time, 20 * SECOND)
    assert health("x").watched == 1


def test_failed_compliance_job_is_a_fault_until_another_succeeds(x, time, start):
    x.forbidden, x.job_status = {"stream"}, "failed"
    x.post("vote", NOW - MINUTE)
    run_for(collector := start(), time, 11 * MINUTE)
    assert "not being erased" in health("x").faults["deletions"]
    x.job_status = "complete"
    time.now += DAY
    run_for(collector, time, 6 * MINUTE)
    assert health("x").faults == {}


def test_deleted_post_is_erased(x, time, start):
    x.forbidden = {"stream"}
    kept, suspended, deleted = (x.post("vote", NOW - MINUTE) for _ in range(3))
    collector = start()
    run_for(collector, time, 11 * MINUTE)
    x.deleted = {deleted: "deleted", suspended: "suspended"}
    time.now += DAY
    run_for(collector, time, 6 * MINUTE)
    assert stored("id") == [kept, suspended]
    assert "authorization" not in x.upload_headers


def test_backfill_leaves_half_of_the_cap_to_news(x, time, ledger):
    x.forbidden = {"stream"}
    for number in range(600):
        x.post("vote", NOW - DAY + number * MINUTE)
    watch({"query": "vote"})
    settings = load_settings(x={"daily_cap": 400})
    job = jobs.Job(watchlist.x_entries, NOW - 2 * DAY)
    collector = XCollector(api.Client(settings.x), settings.x, ledger, job, pseudonyms(settings))
    run_for(collector, time, MINUTE)
    news = x.post("vote")
    run_for(collector, time, 2 * MINUTE)
    assert (len(stored("id")), stored("id")[-1]) == (201, news)
