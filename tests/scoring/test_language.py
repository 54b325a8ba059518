import pytest

from spillover.scoring.language import guess_language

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
