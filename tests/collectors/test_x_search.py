import polars as pl
import pytest

from tests.collectors.harness import DAY, HOUR, MINUTE, NOW, SECOND, covered, faults, posts_paid, stored, watch
from tests.collectors.x_server import HANG_UP, TOKEN
from tests.support import spillover


def once(*options, code=0):
    return spillover("ingest", "x", "--query", "vote", "--once", *options, code=code)


def posts(x, count, start=NOW - DAY, every=MINUTE):
    return [x.post(f"vote {number}", start + number * every) for number in range(count)]


def test_each_post_is_stored_and_paid_for_once_across_pages_and_runs(x, time):
    first = posts(x, 250)
    x.post("about something else", NOW - HOUR)
    assert "Collected 250 messages" in once()
    time.now += HOUR
    second = posts(x, 130, NOW, SECOND)
    once()
    once()
    assert stored("id") == first + second == sorted(x.served)
    assert {path for _, path, _ in x.requests} == {"/2/tweets/search/recent"}
    assert posts_paid() == 380


def test_half_an_emoji_does_not_stop_the_collector(x):
    x.post("vote \ud83d… 🗳", NOW - HOUR)
    once()
    assert stored("text") == ["vote ?… 🗳"]


def test_texts_are_whole_and_keep_their_origin(x):
    long = x.post("cut…", NOW - 3 * HOUR, author="8", note_tweet={"text": "long &amp; whole " * 30})
    x.post("RT @a: vote cut…", NOW - 2 * HOUR, referenced_tweets=[{"type": "retweeted", "id": long}])
    x.post("vote &lt;3 &amp;lt; a.b/?x&copy=1", NOW - HOUR, referenced_tweets=[{"type": "quoted", "id": long}])
    x.post("vote no", NOW - MINUTE, referenced_tweets=[{"type": "replied_to", "id": "404"}], in_reply_to_user_id="9")
    once()
    assert stored("text", "origin", "origin_id", "reply_channel", "reply_id") == [
        ("long & whole " * 30, "8", long, None, None),
        ("vote <3 &lt; a.b/?x&copy=1", None, None, "8", long),
        ("vote no", None, None, "9", "404"),
    ]


def test_authors_are_pseudonyms_that_depend_on_the_key(x, data, monkeypatch):
    for minutes, author in enumerate(["7001", "7001", "7002"]):
        x.post("vote", NOW - HOUR + minutes * MINUTE, author=author)
    once()
    one, same, other = stored("author")
    assert one == same != other
    assert one != "7001"
    assert (data / "pseudonym.key").stat().st_mode & 0o777 == 0o600
    monkeypatch.setenv("SPILLOVER_PSEUDONYM_KEY", "another key")
    x.post("vote", NOW - MINUTE, author="7001")
    once()
    assert stored("author")[-1] != one


def test_edit_replaces_its_first_version(x, time):
    first = x.post("vote tpyo", NOW - 5 * MINUTE)
    once()
    time.now += HOUR
    x.post("vote typo", NOW + MINUTE, edit_history_tweet_ids=[first])
    once()
    assert stored("id", "time", "text", "edited") == [(first, NOW - 5 * MINUTE, "vote typo", NOW + MINUTE)]


@pytest.mark.parametrize(
    ("setback", "seconds"),
    [
        ((429, {}, {"x-rate-limit-reset": int(NOW.timestamp()) + 600}), 600),
        ((429, {}, {"retry-after": 90}), 90),
        ((429, {}, {"x-rate-limit-reset": "soon"}), 2),
        ((503, "<html>"), 2),
        ((200, "<html>"), 2),
        ((200, {"errors": [{"title": "Internal Error"}]}), 2),
        (HANG_UP, 2),
    ],
)
def test_setback_between_pages_is_waited_out(x, setback, seconds):
    expected = posts(x, 150)
    x.script[2] = setback
    once()
    assert stored("id") == expected
    assert seconds <= (x.searches[2][0] - x.searches[1][0]).total_seconds() <= seconds + 2
    assert posts_paid() == 150


def test_429_without_headers_doubles_its_wait(x):
    x.script = dict.fromkeys(range(1, 5), (429, {}))
    once()
    assert [(time - NOW).total_seconds() for time, _ in x.searches] == [0, 2, 6, 14, 30]


def test_empty_page_with_a_token_is_not_the_end(x):
    expected = posts(x, 5)
    x.script[1] = 200, {"meta": {"result_count": 0, "next_token": str(int(expected[-1]) + 1)}}
    once()
    assert stored("id") == expected


def test_interrupted_search_claims_only_its_pages_and_resumes(x, time):
    expected = posts(x, 250)
    x.script = dict.fromkeys(range(2, 7), HANG_UP)
    assert "did not answer" in once(code=1)
    assert covered("vote") == [(NOW - DAY + 150 * MINUTE + SECOND, NOW - 30 * SECOND)]
    expected += posts(x, 3, time.now, SECOND)
    time.now += HOUR
    once()
    assert stored("id") == expected == sorted(x.served)
    assert len(covered("vote")) == 1


def test_burst_that_was_cut_short_is_finished_before_the_news(x, time):
    expected = posts(x, 130, NOW, 0 * SECOND)
    x.script = dict.fromkeys(range(2, 7), HANG_UP)
    once(code=1)
    expected += posts(x, 2, time.now)
    time.now += HOUR
    once()
    assert stored("id") == expected == sorted(x.served)


def test_reply_without_optional_fields_is_enough(x):
    x.script[1] = (
        200,
        {"data": [{"id": "2", "text": "b", "created_at": "2020-01-01T00:00:00Z"}], "meta": {"next_token": "t"}},
    )
    x.script[2] = 200, {"data": [{"id": "1050118621198921728", "text": "a"}]}
    once()
    # X's documentation gives this post's time as 20:19:24 on 10 October 2018.
    assert [time.isoformat() for time in stored("time")] == ["2018-10-10T20:19:24+00:00", "2020-01-01T00:00:00+00:00"]


def test_refused_token_resumes_from_the_oldest_post(x):
    expected = posts(x, 250)
    x.script[2] = 400, {"errors": [{"message": "The next_token is not valid"}]}
    once()
    assert stored("id") == expected == sorted(x.served)


def test_outage_beyond_search_stays_unknown_in_the_export_while_quiet_time_does_not(x, time):
    before = posts(x, 3, NOW - 3 * HOUR)
    once()
    time.now += 7 * DAY + 6 * HOUR
    x.post("vote, never seen", NOW + HOUR)
    after = posts(x, 3, NOW + 8 * HOUR)
    assert "older than the 7 days" in once()
    assert stored("id") == before + after
    spillover("export", "--out", "out")
    starts = set(pl.read_parquet("out/windows.parquet")["start"])
    assert {NOW - HOUR, NOW - 5 * MINUTE, NOW + 7 * HOUR} <= starts
    assert not {start for start in starts if NOW <= start < NOW + 6 * HOUR}
    assert "out of search's reach" in (watch({"query": "vote"}) or spillover("check"))


def test_query_that_is_quiet_for_over_a_week_stays_covered(x, time):
    posts(x, 1)
    for _ in range(4):
        assert "older" not in once()
        time.now += 4 * DAY
    assert len(covered("vote")) == 1
    assert covered("vote")[0][1] == NOW + 12 * DAY - 30 * SECOND


def test_unfinished_stretch_that_ages_out_is_recorded_as_lost(x, time, monkeypatch):
    posts(x, 250)
    monkeypatch.setenv("SPILLOVER_X__DAILY_CAP", "100")
    once("--since", (NOW - 2 * DAY).isoformat())
    time.now += 6.5 * DAY
    assert "2025-03-08 12:00 to 2025-03-09 14:30 UTC is older" in once()
    assert covered("vote")[0][0] == NOW - DAY + 150 * MINUTE + SECOND


def test_backfill_reads_from_its_date_and_is_safe_to_repeat(x):
    expected = posts(x, 96, NOW - 4 * DAY, HOUR)
    once("--since", "2025-03-09")
    assert stored("id") == expected[60:]
    for _ in range(2):
        once("--since", "2025-03-07")
    assert stored("id") == expected[12:] == sorted(x.served)
    assert covered("vote") == [(NOW - 3.5 * DAY, NOW - 30 * SECOND)]


def test_daily_cap_holds_across_runs_and_the_rest_comes_next_day(x, time, monkeypatch):
    expected = posts(x, 200)
    monkeypatch.setenv("SPILLOVER_X__DAILY_CAP", "125")
    for _ in range(2):
        assert "SPILLOVER_X__DAILY_CAP" in once()
    assert (len(x.served), posts_paid()) == (125, 125)
    time.now += DAY
    once()
    assert stored("id") == expected


@pytest.mark.parametrize(
    ("reply", "meaning"),
    [
        ((402, {"title": "CreditsDepleted"}), "no credit left"),
        ((429, {"title": "UsageCapExceeded"}), "no credit left"),
        ((403, {"detail": f"Not enrolled: {TOKEN}"}), "project and its plan"),
    ],
)
def test_refusal_says_what_it_means_and_never_the_token(x, reply, meaning, everything_logged):
    x.script[1] = reply
    said = once(code=1)
    assert meaning in said
    assert TOKEN not in said + everything_logged.text


@pytest.mark.parametrize("token", ["wrong-token", "two\nlines-token", ""])
def test_wrong_token_names_its_setting(x, token, monkeypatch, everything_logged):
    monkeypatch.setenv("SPILLOVER_X__BEARER_TOKEN", token)
    said = once(code=1)
    assert "SPILLOVER_X__BEARER_TOKEN" in said
    assert "-token" not in said + everything_logged.text
    assert len(x.requests) <= 1


def test_bad_entries_do_not_stop_the_others_and_the_check_names_them(x):
    x.users = {"7": {"username": "open"}, "8": {"username": "shy", "protected": True}}
    expected = x.post("hello", NOW - HOUR)
    watch({"account": "@nobody"}, {"query": "(broken"}, {"account": "shy"}, {"account": "https://x.com/open"})
    said = spillover("ingest", "x", "--once", code=1)
    assert stored("channel", "id") == [("7", expected)]
    assert faults(said) == {"@nobody", "(broken", "shy"}
    assert covered("8") == []
    lines = spillover("check", code=1).splitlines()
    assert [line.split()[0] for line in lines] == ["ok", "FAILED", "FAILED", "FAILED", "ok"]
    assert "protected" in lines[3]


def test_renamed_account_stays_its_channel(x, time):
    x.users = {"7": {"username": "old"}}
    watch({"account": "old"})
    spillover("ingest", "x", "--once")
    x.users = {"7": {"username": "new"}, "9": {"username": "old"}}
    time.now += HOUR
    x.post("mine", NOW), x.post("the squatter's", NOW, author="9")
    spillover("ingest", "x", "--once")
    assert stored("channel", "text") == [("7", "mine")]


@pytest.mark.parametrize("since", ["yesterday", "2999-01-01", "0001-01-01"])
def test_bad_date_is_refused(x, since):
    assert "--since" in once("--since", since, code=2)
