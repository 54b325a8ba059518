from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from spillover.estimation.relays import find_relays, trace
from spillover.frames import to_frame
from spillover.records import Relay, ScoredMessage

START = datetime(2024, 6, 1, tzinfo=UTC)
NEWS = "The council voted last night to close the old harbour bridge for two years while engineers replace its cables"
FOOTER = "Join our channel and share it with all of your friends so that they too can hear the news before anyone else"


def post(channel, minute, text=None, **rest):
    time = START + timedelta(minutes=minute)
    return ScoredMessage(platform="file", channel=channel, id=str(minute), time=time, text=text, **rest)


def relays(*posts):
    return find_relays(trace(to_frame(posts, ScoredMessage)))


def counts(*posts):
    return {(relay.source, relay.target): (relay.forwards, relay.copies) for relay in relays(*posts)}


def prose(random, words=30):
    return " ".join("".join(random.choice(list("abcdefghijklmnop"), 7)) for _ in range(words))


def test_relay_counts_forwards_and_copies_with_their_delay_and_toxicity():
    other = prose(np.random.default_rng(0))
    assert relays(
        post("a", 0, NEWS),
        post("b", 10, NEWS, origin="a", toxicity=0.9),
        post("a", 20, other),
        post("b", 50, other, toxicity=0.1),
        post("b", 60, "an original that we never saw", origin="a"),
    ) == (Relay(source="a", target="b", forwards=2, copies=1, delay_minutes=20, toxicity=0.5, toxic=1),)


def test_forward_without_text_or_score_is_counted_and_the_rest_is_unknown():
    assert relays(post("b", 0, origin="unwatched"), post("b", 1, origin="b")) == (
        Relay(source="unwatched", target="b", forwards=1, copies=0, delay_minutes=None, toxicity=None, toxic=0),
    )


def test_forward_that_names_its_original_has_a_delay_without_any_text():
    (relay,) = relays(post("a", 2), post("a", 5), post("c", 2), post("b", 9, origin="a", origin_id="2"))
    assert (relay.forwards, relay.delay_minutes) == (1, 7)


def test_retweet_names_its_source_in_any_case():
    (relay,) = relays(post("@Harbour", 0, NEWS), post("b", 3, f"RT @harbour: {NEWS}"))
    assert (relay.source, relay.forwards, relay.delay_minutes) == ("@Harbour", 1, 3)


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        (NEWS, f"🔥 BREAKING: {NEWS.upper()}!!! https://example.org/a/long/path/with/many/words/in/it/a/b/c/d/e/f/g"),
        (NEWS, NEWS.translate({ord("a") + i: ord("𝐚") + i for i in range(26)})),
        (NEWS, NEWS.replace("cables", "ropes")),
        ("Городской совет вчера вечером решил закрыть старый мост на два года",) * 2,
        ("市议会昨晚投票决定将旧港口大桥关闭两年", "快讯：市议会昨晚投票决定将旧港口大桥关闭两年"),
    ],
)
def test_lightly_changed_text_is_a_copy(original, copy):
    assert counts(post("a", 0, original), post("b", 5, copy)) == {("a", "b"): (0, 1)}


@pytest.mark.parametrize("text", ["thanks", "Good morning everyone, have fun!", "", "🔥" * 30, "https://example.org/x"])
def test_stock_phrase_is_no_relay(text):
    assert counts(post("a", 0, text), post("b", 5, text)) == {}


def test_daily_greeting_is_no_relay_however_long():
    assert counts(*(post(name, day * 1440 + i, FOOTER) for day in range(5) for i, name in enumerate("ab"))) == {}


def test_shared_footer_is_no_relay_and_hides_none():
    random = np.random.default_rng(0)
    posts = [post(name, 10 * n + i, f"{prose(random, 2)} {FOOTER}") for n in range(6) for i, name in enumerate("ab")]
    assert counts(*posts, post("a", 100, f"{NEWS} {FOOTER}"), post("c", 101, NEWS)) == {("a", "c"): (0, 1)}


def test_copy_is_credited_to_whoever_had_it_first():
    posts = post("a", 0, NEWS), post("b", 5, NEWS), post("c", 9, NEWS), post("c", 12, NEWS), post("a", 15, NEWS)
    assert counts(*posts) == {("a", "b"): (0, 1), ("a", "c"): (0, 1)}
    assert counts(post("a", 0, NEWS, origin="x"), post("b", 5, NEWS)) == {("x", "a"): (1, 0), ("x", "b"): (0, 1)}


def test_nobody_is_first_in_a_tie():
    assert counts(post("a", 0, NEWS), post("b", 0, NEWS), post("c", 5, NEWS)) == {}


def test_stories_pair_up_the_copies_among_thousands_in_any_order():
    random = np.random.default_rng(1)
    texts = [prose(random, 12) for _ in range(2500)]
    posts = [post(f"c{i % 7}", i, text) for i, text in enumerate(texts + texts[:100])]
    traced = trace(to_frame(posts, ScoredMessage))
    story = traced["story"]
    assert story[:100].equals(story[2500:])
    assert (story[:100].n_unique(), story.count()) == (100, 200)
    shuffled = trace(traced.drop("story").sample(fraction=1, shuffle=True, seed=0))
    assert shuffled.sort(pl.col("time")).equals(traced)
