import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spillover.scoring.toxicity import glossary
from spillover.scoring.toxicity.pieces import cut, join
from spillover.scoring.toxicity.text import clean


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id\u200bi\u00adot", "idiot"),
        ("i\u0336d\u0336i\u0336o\u0336t\u0336", "idiot"),
        ("𝐢𝐝𝐢𝐨𝐭 ｉｄｉｏｔ ɪᴅɪᴏᴛ", "idiot idiot idiot"),
        ("\u0456d\u0456\u043et", "idiot"),
        ("д\u0079р\u0061к", "дурак"),
        ("1d10t, sh1t, 1year", "idiot, shit, 1year"),
        ("an i.d.i.o.t or i d i o t", "an idiot or idiot"),
        ("nooooooo!!!!!! 🤡🤡🤡🤡", "noo!! 🤡🤡"),
        ("RT @one: @two see https://example.org/a?b=1 t.me/news", "see"),
        ("#StopTheCount #go_home", "Stop The Count go home"),
        ("fish &amp; chips \n\n 👍🏽", "fish & chips\n👍"),
    ],
)
def test_disguises_are_undone(text, expected):
    assert clean(text) == expected


@pytest.mark.parametrize(
    "text", ["Zażółć gęślą jaźń", "сор и рост", "Schifffahrt", "10000 votes at 10am", "हिन्दी", "G20"]
)
def test_ordinary_writing_is_left_alone(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("wat een klootzak!", "nl", "wat een klootzak asshole!"),
        ("ihr riesenarschlöcher", None, "ihr riesenarschlöcher asshole"),
        ("filho da puta, sai", "pt", "filho da puta bastard, sai"),
        ("ty złodzieju, ty zlodzieju", "en", "ty złodzieju crook, ty zlodzieju crook"),
        ("que burro", "pt", "que burro stupid"),
        ("pane e burro", "it", "pane e burro"),
        ("nasrallah wore a gown in scunthorpe", "en", "nasrallah wore a gown in scunthorpe"),
    ],
)
def test_glossary_explains_abuse_and_spares_its_look_alikes(text, language, expected):
    assert glossary.explain(text, language) == expected


def test_every_glossary_entry_can_be_found():
    for entry in glossary.entries():
        text = " ".join(entry.words)
        assert glossary.explain(text, entry.language) != text, entry


@given(st.lists(st.integers(1, 120), min_size=1, max_size=6))
def test_pieces_hold_every_token_and_fit_the_limit(lengths):
    numbers = iter(range(sum(lengths)))
    text = ". ".join(" ".join(str(next(numbers)) for _ in range(length)) for length in lengths)
    pieces = cut(text, lambda sentence: [int(word.strip(".")) for word in sentence.split()], 30)
    assert {token for piece in pieces for token in piece} == set(range(sum(lengths)))
    assert all(0 < len(piece) <= 30 for piece in pieces)


def test_one_toxic_piece_decides_and_repetition_changes_nothing():
    assert join(np.array([0.0])) == 0.5
    assert join(np.array([-3.0] * 100 + [2.0])) > 0.8
    assert join(np.array([-3.0, -1.0] * 50)) == pytest.approx(join(np.array([-3.0, -1.0])))
