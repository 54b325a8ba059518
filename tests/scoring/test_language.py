import polars as pl
import pytest

from spillover.scoring.language import guess_language, settle_languages

DUTCH = "De gemeenteraad vergadert morgenavond over de nieuwe begroting."
ENGLISH = "The council meets tomorrow evening to discuss the new budget."


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (DUTCH, "nl"),
        (ENGLISH.upper(), "en"),
        ("Rada miasta zbierze się jutro\nw sprawie budżetu.", "pl"),
        ("👍 12", None),
    ],
)
def test_language_is_named(text, language):
    assert guess_language(text).language == language


def test_only_a_text_that_shows_its_language_is_foreign():
    assert guess_language(DUTCH, {"en"}).foreign
    assert guess_language("привет", {"en"}).foreign
    assert guess_language("வணக்கம் நண்பர்களே BBC", {"en"}).foreign
    assert not guess_language(DUTCH, {"en", "nl"}).foreign
    assert not guess_language(DUTCH).foreign
    assert not guess_language("ik weet het niet", {"en"}).foreign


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
    assert settle_languages(messages).equals(messages.with_columns(language="expected"))
