from itertools import pairwise

import polars as pl
import pytest
from telethon import errors, types

from spillover.ingest.pseudonyms import pseudonyms
from spillover.ingest.telegram.api import Telegram, saved_login
from spillover.runtime.collectors import job as jobs
from spillover.runtime.collectors import watchlist
from spillover.runtime.collectors.telegram.collector import TelegramCollector
from spillover.settings import load_settings
from spillover.store import channels
from tests.collectors.harness import (
    DAY,
    HOUR,
    MINUTE,
    NOW,
    SECOND,
    covered,
    faults,
    health,
    read,
    run_for,
    stored,
    watch,
)
from tests.support import spillover


def once(*options, code=0):
    return spillover("ingest", "telegram", "--once", *options, code=code)


def posts(chat, count, start=NOW - 12 * HOUR, every=MINUTE):
    return [str(chat.post(start + number * every, f"text {number}")) for number in range(count)]


@pytest.fixture
def news(telegram):
    chat = telegram.add(100, "news")
    chat.post(NOW - 30 * DAY, action=types.MessageActionChannelCreate("News"))
    watch({"telegram": "https://t.me/News"})
    return chat


@pytest.fixture
def start(telegram, ledger, closing):
    def started():
        settings = load_settings()
        call = closing(Telegram(settings, saved_login(settings))).call
        job = jobs.Job(watchlist.telegram_entries)
        return TelegramCollector(call, settings.telegram, ledger, job, pseudonyms(settings))

    return started


def test_each_message_is_stored_once_across_pages_and_runs(telegram, news, time):
    expected = posts(news, 250)
    assert "Collected 250 messages" in once()
    expected += posts(news, 230, time.now, SECOND)
    time.now += HOUR
    assert "Collected 230 messages" in once()
    assert "Collected 0 messages" in once()
    assert stored("id") == expected
    assert len(telegram.times("ResolveUsername")) == 1
    assert [start for start, _ in covered("100")] == [NOW - DAY]


def test_burst_that_was_cut_short_is_finished_before_the_news(telegram, news, time):
    expected = posts(news, 130, NOW + MINUTE, 0 * SECOND)
    telegram.interruptions["GetHistory", 2] = errors.ChannelPrivateError(None)
    once(code=1)
    expected += posts(news, 2, NOW + 2 * MINUTE)
    time.now += HOUR
    once()
    assert stored("id") == expected


def test_short_page_is_not_taken_for_the_end(news):
    expected = posts(news, 250)
    news.withheld = set(range(160, 240))
    once()
    assert stored("id") == [number for number in expected if int(number) not in news.withheld]


@pytest.mark.parametrize("after", [0, 92, 95, 99])
def test_album_counts_once_even_across_a_page_boundary(news, after):
    for caption in ("", "the caption", "", "", "", "", "", "", "", ""):
        news.post(NOW - 13 * HOUR, caption, grouped_id=5)
    posts(news, after)
    once()
    assert (len(stored("id")), stored("id", "text")[0]) == (after + 1, ("3", "the caption"))


def test_forwards_and_replies_keep_their_origin_and_people_are_pseudonyms(news):
    forward = types.MessageFwdHeader(NOW - DAY, from_id=types.PeerChannel(555), channel_post=9)
    news.post(NOW - 3 * HOUR, "passed on", fwd_from=forward)
    news.post(
        NOW - 2 * HOUR, "answer", reply_to=types.MessageReplyHeader(reply_to_msg_id=2), from_id=types.PeerUser(77)
    )
    news.post(NOW - HOUR, "a person's", fwd_from=types.MessageFwdHeader(NOW - DAY, from_id=types.PeerUser(77)))
    news.post(NOW - MINUTE, action=types.MessageActionPinMessage())
    once()
    person = stored("author")[1]
    assert person not in (None, "77")
    assert stored("origin", "origin_id", "reply_channel", "reply_id") == [
        ("555", "9", None, None),
        (None, None, "100", "2"),
        (person, None, None, None),
    ]


def test_comment_group_is_a_chat_without_the_mirrored_posts(telegram, news):
    news.linked, group = 200, telegram.add(200, None, group=True)
    watch({"telegram": "@news", "label": "News", "group": "press", "topic": "politics", "language": "en"})
    news.post(NOW - HOUR, "post")
    mirror = types.MessageFwdHeader(
        NOW, from_id=news.peer, channel_post=2, saved_from_peer=news.peer, saved_from_msg_id=2
    )
    group.post(NOW - HOUR, "post", from_id=news.peer, fwd_from=mirror)
    group.post(NOW - MINUTE, "comment", from_id=types.PeerUser(5))
    once()
    assert stored("channel", "text") == [("100", "post"), ("200", "comment")]
    assert [(c.label, c.kind, c.group, c.link) for c in read(channels.directory)] == [
        ("News", "channel", "press", "https://t.me/news/"),
        ("News (comments)", "chat", "press", "https://t.me/c/200/"),
    ]


def test_forum_is_read_whole_or_by_topic(telegram):
    forum = telegram.add(300, "forum", group=True, forum=True)
    forum.post(NOW - 3 * HOUR, "general")
    forum.post(NOW - 2 * HOUR, "in topic", reply_to=types.MessageReplyHeader(forum_topic=True, reply_to_msg_id=40))
    answer = types.MessageReplyHeader(forum_topic=True, reply_to_msg_id=2, reply_to_top_id=40)
    forum.post(NOW - HOUR, "answer", reply_to=answer)
    watch({"telegram": "forum"}, {"telegram": "t.me/forum/40"})
    once()
    assert set(stored("channel", "text", "reply_id")) == {
        ("300", "general", None),
        *((channel, *rest) for channel in ("300", "300/40") for rest in [("in topic", None), ("answer", "2")]),
    }


def test_group_that_becomes_a_supergroup_stays_one_channel(telegram, time):
    old = telegram.add(400, None, basic=True, group=True)
    watch({"telegram": "-400"})
    old.post(NOW - HOUR, "first")
    once()
    old.post(NOW + MINUTE, "second")
    old.post(NOW + 2 * MINUTE, action=types.MessageActionChatMigrateTo(500))
    old.migrated_to, new = 500, telegram.add(500, "public", group=True, migrated_from=400)
    new.post(NOW + 2 * MINUTE, action=types.MessageActionChannelMigrateFrom("Group", 400))
    new.post(NOW + 3 * MINUTE, "third")
    time.now += HOUR
    once()
    watch({"telegram": "public"})
    new.post(time.now, "fourth")
    time.now += HOUR
    once()
    assert stored("channel", "text") == [("400", text) for text in ("first", "second", "third", "fourth")]
    assert len(covered("400")) == 1


@pytest.mark.parametrize("log_is_lost", [False, True])
def test_edits_replace_and_deletions_remove(news, time, log_is_lost):
    posts(news, 3)
    for caption in ("one", "", "two"):
        news.post(NOW - HOUR, caption, grouped_id=5)
    once()
    later = posts(news, 120, time.now, SECOND)
    time.now += HOUR
    news.edit(2, time.now, "changed"), news.delete(3), news.edit(7, time.now, "three")
    news.log.append(("edit", 4))  # A reaction.
    news.log_from = len(news.log) if log_is_lost else 0
    once()
    assert stored("id", "text", "edited")[:3] == [
        ("2", "changed", news.find(2).edit_date.replace(microsecond=0)),
        ("4", "text 2", None),
        ("5", "one\nthree", news.find(7).edit_date.replace(microsecond=0)),
    ]
    assert stored("id")[3:] == later


def test_backfill_resumes_shows_progress_and_is_safe_to_repeat(telegram, news):
    expected = posts(news, 480, NOW - 20 * DAY, HOUR)
    telegram.interruptions["GetHistory", 3] = errors.ChannelPrivateError(None)
    once("--since", "2025-02-23", code=1)
    assert covered("100")[0][0] > NOW - 15 * DAY
    assert min(stored("time")) <= covered("100")[0][0]
    assert "Hours of history" in once("--since", "2025-02-23")
    assert "Collected 0" in once("--since", "2025-02-23")
    assert stored("id") == expected[108:]
    assert [start for start, _ in covered("100")] == [NOW - 15.5 * DAY]


def test_time_before_a_channel_began_or_in_a_cleared_history_is_not_claimed(news, time):
    once("--since", "2024-01-01")
    posts(news, 5, time.now + HOUR)
    time.now += DAY
    news.messages.clear()
    news.post(NOW + 20 * HOUR, "after the clearing")
    once()
    (began, left), (resumed, _) = covered("100")
    assert (began, resumed) == (NOW - 30 * DAY, NOW + 20 * HOUR + SECOND)
    assert left < NOW + MINUTE


def test_outage_is_unknown_in_the_export_until_it_is_filled(telegram, news, time):
    def windows():
        spillover("export", "--out", "out")
        return set(pl.read_parquet("out/windows.parquet").filter(channel="100")["start"])

    other = telegram.add(101, "other")
    watch({"telegram": "news"}, {"telegram": "other"})
    posts(news, 3, NOW - 2 * HOUR)
    once()
    time.now += 3 * HOUR
    other.post(time.now - MINUTE, "the others go on")
    news.error = errors.ChannelPrivateError
    once(code=1)
    assert NOW - HOUR in windows()
    assert max(windows()) <= NOW
    news.error = None
    once()
    assert {NOW + HOUR, NOW + 2 * HOUR} <= windows()


def test_bad_entries_do_not_stop_the_others_and_the_check_names_them(telegram, news):
    telegram.add(101, "closed", error=errors.ChannelPrivateError)
    watch(*({"telegram": name} for name in ("closed", "nobody", "t.me/+invite", "-1000000000999", "news")))
    telegram.add(999, None)
    expected = posts(news, 2)
    said = once(code=1)
    assert stored("id") == expected
    assert faults(said) == {"closed", "nobody", "t.me/+invite", "-1000000000999"}
    news.name = "renamed"
    lines = spillover("check", code=1).splitlines()
    meanings = ["Watcher", "private", "Nothing on Telegram", "joining", "public name", "@renamed"]
    assert [meaning in line for meaning, line in zip(meanings, lines, strict=True)] == [True] * 6
    assert [line.split()[0] for line in lines] == ["ok", *["FAILED"] * 4, "ok"]


@pytest.mark.parametrize("setback", [ConnectionResetError(), errors.RpcCallFailError(None), TimeoutError()])
def test_broken_request_is_made_again(telegram, news, setback):
    expected = posts(news, 150)
    telegram.interruptions["GetHistory", 2] = setback
    if isinstance(setback, errors.RPCError):
        telegram.interruptions["GetHistory", 3] = setback
    once()
    assert stored("id") == expected


def test_flood_wait_is_honoured_across_a_restart(telegram, news, time, start):
    expected = posts(news, 150)
    telegram.interruptions["GetHistory", 2] = errors.FloodWaitError(None, capture=600)
    run_for(start(), time, 3 * MINUTE)
    assert time.now - health("telegram").reported < MINUTE
    once()
    flooded, resumed = telegram.times("GetHistory")[1:3]
    assert not [name for when, name in telegram.requests if flooded < when < flooded + 600 * SECOND]
    assert resumed - flooded < 620 * SECOND
    assert stored("id") == expected


def test_wait_for_names_does_not_hold_up_known_channels(telegram, news, time, start):
    late = telegram.add(101, "late")
    late.post(NOW, "late")
    watch({"telegram": "news"}, {"telegram": "late"})
    telegram.interruptions["ResolveUsername", 2] = errors.FloodWaitError(None, capture=3600)
    collector = start()
    news.post(NOW, "known")
    run_for(collector, time, MINUTE)
    assert stored("text") == ["known"]
    assert "look-ups" in health("telegram").faults["late"]
    time.now += HOUR
    run_for(collector, time, MINUTE)
    assert (set(stored("text")), health("telegram").faults) == ({"known", "late"}, {})


def test_long_outage_is_caught_up_and_a_changed_watchlist_applies(telegram, news, time, start):
    collector = start()
    run_for(collector, time, MINUTE)
    telegram.offline = True
    run_for(collector, time, 20 * MINUTE)
    assert "did not answer" in health("telegram").faults["telegram"]
    assert covered("100")[0][1] < NOW + MINUTE
    expected = posts(news, 500, time.now, 5 * MINUTE)
    time.now += 2 * DAY
    telegram.offline = False
    telegram.add(101, "added").post(time.now, "added")
    watch({"telegram": "news"}, {"telegram": "added"})
    run_for(collector, time, MINUTE)
    assert stored("channel", "id") == [*(("100", number) for number in expected), ("101", "1")]
    assert (len(covered("100")), health("telegram").faults) == (1, {})


def test_busy_channel_is_polled_sooner_inside_the_budget(telegram, news, time, start, monkeypatch):
    monkeypatch.setenv("SPILLOVER_TELEGRAM__REQUESTS_PER_MINUTE", "4")
    quiet = [telegram.add(200 + number, f"quiet{number}") for number in range(5)]
    watch(*({"telegram": chat.name} for chat in [news, *quiet]))
    polled, answer = [], telegram.GetHistory
    telegram.GetHistory = lambda request: polled.append(request.peer.channel_id) or answer(request)
    collector = start()
    for _ in range(90):
        posts(news, 2, time.now, 0 * SECOND)
        run_for(collector, time, 20 * SECOND)
    assert all(2 <= polled.count(chat.id) < polled.count(100) / 3 for chat in quiet)
    assert min(later - earlier for earlier, later in pairwise(telegram.times("GetHistory"))) >= 15 * SECOND
