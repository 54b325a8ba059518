import polars as pl

from spillover.scoring.usual_language import settle_languages, usual_languages
from tests.scoring.test_language import DUTCH, ENGLISH


def test_short_messages_take_their_channels_usual_language():
    rows = [
        ("a", DUTCH, "nl", "nl"),
        ("a", DUTCH, "nl", "nl"),
        ("a", ENGLISH, "en", "en"),
        *[("a", "haha", "de", "nl")] * 4,
        ("a", "ok https://example.org/a/very/long/address", "pl", "nl"),
        ("a", "👍", None, None),
        ("a", None, None, None),
        ("b", "ciao", "it", "it"),
    ]
    messages = pl.DataFrame(rows, ["channel", "text", "language", "expected"], orient="row")
    usual = usual_languages(messages.iter_slices(2))
    assert settle_languages(messages, usual).equals(messages.with_columns(language="expected"))
