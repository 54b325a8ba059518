import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spillover.scoring.constructs.languages import LANGUAGES, commonest
from spillover.scoring.constructs.tokens import tokenise


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ódio, NIENAWIŚĆ!", ["ódio", "nienawiść"]),
        ("cafe\u0301", ["café"]),
        ("#StopTheSteal now#2", ["#stopthesteal", "now"]),
        ("Ненависть и كراهية", ["ненависть", "и", "كراهية"]),
        ("नफ़रत", ["नफ़रत"]),
        ("政治abc", ["政", "治", "abc"]),
        ("𝐁𝐨𝐥𝐝🤡🤡", ["bold", "🤡", "🤡"]),
        ("see https://example.org/a?b=c, @some_one &amp; t.me/x 2024 covid19", ["see", "covid19"]),
        ("...", []),
        (None, []),
    ],
)
def test_words_keep_accents_hashtags_and_scripts(text, words):
    assert tokenise(pl.Series([text], dtype=pl.String)).to_list() == [words]


def test_every_character_reads_as_its_normal_form():
    texts = [f"e{chr(code)}" for code in (*range(0xD800), *range(0xE000, 0x20000)) if chr(code).isprintable()]
    normal = [unicodedata.normalize("NFKC", text) for text in texts]
    assert tokenise(pl.Series(texts)).equals(tokenise(pl.Series(normal)))


@given(st.lists(st.text()))
def test_no_word_can_break_a_line_of_the_spooled_corpus(texts):
    for words in tokenise(pl.Series(texts, dtype=pl.String)).to_list():
        assert " ".join(words).split() == words
        assert len(" ".join(words).splitlines()) <= 1


@pytest.mark.parametrize("code", LANGUAGES)
def test_each_default_word_is_one_that_a_model_can_hold(code):
    words = " ".join(LANGUAGES[code])
    assert tokenise(pl.Series([words])).to_list() == [words.split()]


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("en", "I know that you and the others agree"),
        ("nl", "Ik weet het niet, dat is een zaak van de gemeente"),
        ("de", "Ich weiß es nicht, und der Rest ist egal"),
        ("fr", "Ce n'est pas pour les enfants et les vieux"),
        ("es", "Los niños y el perro comen, pero no las niñas"),
        ("pt", "Você não é uma pessoa que mora em casa"),
        ("it", "Sono sicuro che è la casa di Maria"),
        ("pl", "Myślę, że to jest w domu, jak się okazało"),
        ("ru", "Я знаю, что это в доме, как и раньше"),
        (None, "Tämä on suomea"),
    ],
)
def test_the_corpus_tells_its_language(code, text):
    assert commonest(dict(tokenise(pl.Series([text]))[0].value_counts().rows())) == code
