import pytest

from spillover.scoring.language import Guess, guess_language

DUTCH = "De gemeenteraad vergadert morgenavond over de nieuwe begroting."
ENGLISH = "The council meets tomorrow evening to discuss the new budget."
EXPECTED = {"de", "en", "es", "fr", "id", "it", "nl", "pl", "pt"}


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


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Serikali imetangaza kwamba shule zote zitafunguliwa wiki ijayo.", "sw"),
        ("Dowladda ayaa sheegtay in dugsiyada la furi doono toddobaadka soo socda.", "so"),
        ("Sabi ng gobyerno magbubukas na ang mga paaralan sa susunod na linggo.", "tl"),
        ("Gwamnati ta ce za a bude makarantu a mako mai zuwa.", "ha"),
        ("Uhulumeni uthe izikole zizovulwa ngoba abantu bayafuna.", "zu"),
    ],
)
def test_unexpected_language_in_latin_script_is_foreign(text, language):
    assert guess_language(text, EXPECTED) == Guess(language, True)
    assert not guess_language(text, {*EXPECTED, language}).foreign


@pytest.mark.parametrize(
    "text",
    [
        "aint nobody talkin bout u bruh, sit yo goofy ass down",
        "wollah die gozer is kaulo skeer, ewa drerrie",
        "mds q mlk chato pqp vsf kkkkk slk mano",
        "aò ma che stai a dì, nun ce capisci gnente",
        "ej ziomek nie pierdziel, serio xd masakra",
        "digga was laberst du, wallah ich schwör",
    ],
)
def test_slang_is_not_foreign(text):
    assert not guess_language(text, EXPECTED).foreign
