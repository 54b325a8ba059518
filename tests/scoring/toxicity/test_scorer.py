from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from spillover.scoring.toxicity import Scorer
from spillover.scoring.toxicity import scorer as module
from spillover.scoring.toxicity.builtin import STAGES

# None of these sentences is in the training data.
PAIRS = {
    "en": ("You are a pathetic moron and your mother hates you.", "The library will stay open longer during exams."),
    "de": (
        "Was bist du bloß für ein dämliches Arschloch.",
        "Die Bibliothek bleibt während der Prüfungen länger offen.",
    ),
    "nl": ("Jij bent echt een achterlijke hufter.", "De bibliotheek blijft tijdens de examens langer open."),
    "pt": ("Você é um escroto nojento e ninguém te aguenta.", "A biblioteca fica aberta até mais tarde nas provas."),
    "it": ("Sei una testa di cazzo e fai schifo.", "La biblioteca resterà aperta più a lungo durante gli esami."),
    "pl": ("Jesteś żałosnym, głupim dupkiem.", "Biblioteka będzie dłużej otwarta podczas egzaminów."),
}
CALM = [
    f"{who} {what} on {day}."
    for who in ("The council", "Our local school", "The harbour authority", "A group of residents")
    for what in ("published its yearly accounts", "opened a new reading room", "asked for comments on the bus plan")
    for day in ("Monday", "Wednesday", "Friday")
]


def scores(scorer, *texts):
    return scorer.score(pl.Series(texts))["toxicity"].to_list()


class Counting:
    def __init__(self, model):
        self.version, self.languages, self.split = model.version, model.languages, model.split
        self.model, self.pieces = model, 0

    def read(self, pieces, whole):
        self.pieces += len(pieces)
        return self.model.read(pieces, whole)


@pytest.mark.parametrize("language", PAIRS)
def test_insults_score_high_and_ordinary_text_low(scorer, language):
    result = scorer.score(pl.Series(PAIRS[language]))
    assert result["language"].to_list() == [language] * 2
    assert result["toxicity"][0] > 0.7
    assert result["toxicity"][1] < 0.15


def test_short_slang_is_scored_whatever_language_it_looks_like(scorer):
    assert min(scores(scorer, "stfu", "ty debilu", "vtnc", "kutwijf", "vaffanculo", "🖕")) > 0.5


@pytest.mark.parametrize("name", ["gay", "Muslim", "Jewish", "black", "transgender", "Russian", "disabled"])
def test_naming_a_group_is_not_toxic(scorer, name):
    assert scores(scorer, f"Our new {name} colleague starts on Monday.")[0] < 0.3


@pytest.mark.parametrize(
    "text",
    ["Die Katze ist hier", "Dick Advocaat stopt ermee", "OCA programmer", "Ho perso le chiavi", "Zupa jest gotowa"],
)
def test_short_harmless_text_is_not_taken_for_what_it_resembles(scorer, text):
    assert scores(scorer, text)[0] < 0.3


@pytest.mark.parametrize("place", range(6))
def test_insult_outlasts_the_thinning_of_a_full_piece_wherever_it_stands(scorer, place):
    sentences = CALM[::8]
    sentences.insert(place, "The mayor is a moron.")
    text = " ".join(sentences)
    (piece,) = scorer.model.split(text, "en")
    assert len(piece) > STAGES[0].kept
    assert scores(scorer, text)[0] > 0.5


def test_emoji_neither_excuse_an_insult_nor_condemn_the_news(scorer):
    assert min(scores(scorer, *(f"you are an idiot {emoji}" for emoji in "🤡🖕💩😂"))) > 0.5
    assert scores(scorer, "🇷🇺🇺🇦⚡ Artillery hit the harbour overnight")[0] < 0.3


def test_disguises_links_and_mentions_leave_the_score_as_it_is(scorer):
    texts = "you idiot", "YOU IDIOT", "you \u0456d\u200b\u0456\u043et", "@anna you 1d10t https://example.org/x"
    assert len(set(scores(scorer, *texts))) == 1


def test_insult_in_a_long_posts_last_line_counts_and_length_does_not(scorer):
    post = " ".join(CALM * 3)
    calm, insulting = scores(scorer, post, f"{post}\n{PAIRS['en'][0]}")
    assert insulting > 0.5
    assert calm < max(scores(scorer, *CALM)) + 0.03


def test_what_cannot_be_judged_is_unscored_with_its_reason(scorer):
    texts = [None, "", " \u200b ", "12:30", "@anna", "https://example.org/a", "நாளை மாலை நகர சபை கூடுகிறது"]
    result = scorer.score(pl.Series(texts))
    assert result["toxicity"].null_count() == len(texts)
    assert result["unscored"].to_list() == [*["no text"] * 5, "only a link", "unsupported language"]
    assert result["language"][-1] == "ta"


def test_no_texts_give_no_rows(scorer):
    assert scorer.score(pl.Series([])).schema == scorer.score(pl.Series(["hello"])).schema


def test_score_is_exactly_the_same_alone_in_any_batch_and_on_any_threads(scorer):
    texts = [*CALM[:6], " ".join(CALM), *(text for pair in PAIRS.values() for text in pair)]
    alone = [scores(Scorer(scorer.model), text)[0] for text in texts]
    assert scores(Scorer(scorer.model, threads=3), *reversed(texts)) == alone[::-1]
    shared = Scorer(scorer.model)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: scores(shared, *texts), range(3))) == [alone] * 3


def test_equal_lengths_are_read_together_on_a_gpu(scorer, monkeypatch):
    texts = [f"you are {word}" for word in ("kind", "stupid", "late", "an idiot", "welcome", "wrong")]
    alone = scores(scorer, *texts)
    monkeypatch.setattr("spillover.scoring.toxicity.model.gpus", lambda: ["CUDAExecutionProvider"])
    assert scores(Scorer(scorer.model), *texts) == pytest.approx(alone, abs=0.08)


def test_identical_texts_are_read_once_until_the_cache_forgets(scorer, monkeypatch):
    monkeypatch.setattr(module, "_REMEMBERED", 2)
    model = Counting(scorer.model)
    counted = Scorer(model)
    first = scores(counted, "good morning", "good night", "good morning")
    assert scores(counted, "good night", "good morning") == first[1:]
    assert model.pieces == 2
    scores(counted, "good day")
    scores(counted, "good night")
    assert model.pieces == 4


def test_limiting_the_languages_changes_the_version(scorer):
    english = Scorer(scorer.model, languages=["en"])
    assert english.version != scorer.version
    assert english.score(pl.Series([PAIRS["de"][1]]))["unscored"][0] == "unsupported language"
