"""In any order of posts, waits, polls and pages, a cursor claims only what it has delivered, and ends with it all."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from spillover.ingest.telegram import history
from spillover.ingest.telegram.peers import Peer
from spillover.ingest.x import search
from spillover.ingest.x.api import BadRequestError
from tests.collectors.harness import DAY, HOUR, NOW, SECOND, Time
from tests.collectors.telegram_script import Script
from tests.collectors.x_server import XServer

STEPS = st.lists(
    st.tuples(st.sampled_from([0, 1, 40, 130]), st.sampled_from([0, 1, 60, 3 * 86_400]), st.integers(0, 2)), max_size=8
)
"""Posts, the seconds that they are spread over, and the requests that are then made."""


def play(steps, time, post, read):
    """`read(news)` gives a page's ids and period, or nothing if no stretch is left. Gives the ids never delivered."""
    posted, delivered, periods = {}, set(), []

    def request(news):
        if page := read(news):
            delivered.update(page[0])
            periods.append(page[1])
        return page

    def missing():
        absent = {key: when for key, when in posted.items() if key not in delivered}
        assert not [when for when in absent.values() for start, end in periods if start <= when < end]
        return absent

    for count, seconds, requests in steps:
        posted |= {post(when): when for when in (time.now + n * seconds // count * SECOND for n in range(count))}
        time.sleep(seconds)
        for number in range(requests):
            request(news=number == 0)
        missing()
    time.now += HOUR
    for _ in range(2):  # The first poll may only go on with an overhanging stretch.
        request(news=True)
        while request(news=False):
            pass
    return missing()


@given(STEPS)
def test_telegram_claims_only_what_it_delivered(steps):
    time = Time()
    script = Script(time, wire=False)
    chat = script.add(100, "news")
    cursor = history.HistoryCursor(peer=Peer(id=100, access_hash=700), since=NOW - DAY, reached=NOW - DAY)

    def read(news):
        nonlocal cursor
        if news:
            page = history.read_news(script.answer, cursor, time.now)
        elif cursor.stretches:
            page = history.read_stretch(script.answer, cursor, cursor.stretches[0])
        else:
            return None
        cursor = page.cursor
        return [item.id for item in page.raw], page.covered

    assert play(steps, time, chat.post, read) == {}


@given(STEPS)
def test_x_claims_only_what_it_delivered_and_records_the_rest_as_lost(steps):
    time = Time()
    cursor = search.SearchCursor(query="vote", since=NOW - DAY, reached=NOW - DAY)

    def ask(query, tweet_fields, **options):
        status, reply = x.search(
            {"query": query, "tweet.fields": tweet_fields} | {k: str(v) for k, v in options.items()}
        )
        if status == 400:
            raise BadRequestError
        return reply

    def read(news):
        nonlocal cursor
        if not news and not cursor.stretches:
            return None
        stretch = cursor.news(time.now) if news else cursor.stretches[0]
        page = search.read_page(SimpleNamespace(search_recent_tweets=ask), cursor, stretch, 100, time.now)
        cursor = page.cursor
        return [post["id"] for post in page.posts], page.covered

    with XServer(time) as x:
        x.shutdown()
        missing = play(steps, time, lambda when: x.post("vote", when), read)
    assert all(any(start <= when < end for start, end in cursor.lost) for when in missing.values())
