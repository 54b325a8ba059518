"""From a construct's name or its sum of words to the words of a model."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from spillover.errors import SpilloverError
from spillover.scoring.constructs.languages import LANGUAGES
from spillover.scoring.constructs.tokens import tokenise
from spillover.scoring.constructs.vectors import Vectors
from spillover.settings import ConstructSettings

DEFAULTS = ("political", "hate", "political_hate")
RARE_BELOW = 10
"""Uses of a word, under which its vector says more about its spelling than about its meaning."""
_POLITICAL_LENGTH = 0.5
"""Against 1 for `hate`. With equal parts, calm talk of politics outscores abuse of a politician."""
# A hyphen inside a word, as in "far-right", subtracts nothing.
_OPERATOR = re.compile(r"(\+|−|(?<!\S)-|-(?!\S))")


Terms = tuple[tuple[str, int], ...]
"""Each word, with 1 if it is added and -1 if it is subtracted."""


@dataclass(frozen=True)
class Construct:
    """A named sum of words."""

    name: str
    parts: tuple[tuple[float, Terms], ...]
    """Sums of words, each with the length that it is scaled to before they are added."""
    source: str
    """What was asked for. Unlike the words, it does not change with the model."""

    @property
    def terms(self) -> Terms:
        return tuple(term for _, terms in self.parts for term in terms)

    def __str__(self) -> str:
        sums = [
            (length, " ".join(f"{'+' if sign > 0 else '-'} {word}" for word, sign in terms).removeprefix("+ "))
            for length, terms in self.parts
        ]
        return sums[0][1] if len(sums) == 1 else " + ".join(f"{length:g} × ({words})" for length, words in sums)


def construct_names(settings: ConstructSettings) -> tuple[str, ...]:
    """The defaults, then the further ones that the settings define."""
    return tuple(dict.fromkeys((*DEFAULTS, *settings.define)))


def check_name(name: str, settings: ConstructSettings) -> None:
    if name not in construct_names(settings):
        raise SpilloverError(
            f'There is no construct "{name}". Choose from {", ".join(construct_names(settings))}, '
            f'or define it: --define "{name}=word + word".'
        )


def resolve(name: str, vectors: Vectors, settings: ConstructSettings, peers: Sequence[Vectors] = ()) -> Construct:
    """The construct of that name, in words that the model knows well.

    A default construct takes only words that the `peers` in the same language know too, so that they can be compared.
    """
    check_name(name, settings)
    if name in settings.define:
        return _defined(name, settings.define[name], vectors)
    if name == "political_hate":
        political, hate = (resolve(part, vectors, settings, peers) for part in ("political", "hate"))
        source = f"{political.source} + {hate.source}"
        if settings.plain_mean:
            return Construct(name, ((1, political.terms + hate.terms),), source)
        return Construct(name, ((_POLITICAL_LENGTH, political.terms), (1, hate.terms)), source)
    return _default(name, vectors, settings, peers)


def _defined(name: str, definition: str, vectors: Vectors) -> Construct:
    pieces = _OPERATOR.split(definition)
    signed = list(zip(["+", *pieces[1::2]], pieces[::2], strict=True))
    if len(signed) > 1 and not pieces[0].strip():
        del signed[0]
    terms: list[tuple[str, int]] = []
    for operator, piece in signed:
        words = tokenise(pl.Series([piece]))[0]
        if words.is_empty():
            raise SpilloverError(
                f'Construct {name}: "{definition}" is not a sum of words. Write it as "rigged + stolen - theft". '
                "Numbers, links and mentions are not words."
            )
        terms += [(word, 1 if operator == "+" else -1) for word in words]
    for word, _ in terms:
        if _uses(word, vectors) < RARE_BELOW:
            raise SpilloverError(f"Construct {name}: {_lacking(word, vectors)} Change the word, or train on more text.")
    if not any(sum(sign for other, sign in terms if other == word) for word, _ in terms):
        raise SpilloverError(f'Construct {name}: the words of "{definition}" cancel out. Remove one.')
    return Construct(name, ((1, tuple(terms)),), definition)


def _default(name: str, vectors: Vectors, settings: ConstructSettings, peers: Sequence[Vectors]) -> Construct:
    code = language(vectors, settings)
    own_words = f'define it in your own words (constructs.define.{name} = "word + word" in spillover.toml)'
    if code not in LANGUAGES:
        raise SpilloverError(
            f'Construct {name} has no default words in "{code}". Choose from {", ".join(LANGUAGES)}, or {own_words}.'
        )
    models = [vectors, *(peer for peer in peers if language(peer, settings) == code)]
    forms = getattr(LANGUAGES[code], name).split()
    words = _known(forms, models)
    if not words:
        poorest = min(models, key=lambda model: _uses(forms[0], model))
        raise SpilloverError(
            f'Construct {name} (language "{code}"): {_lacking(forms[0], poorest)} '
            f"Train on more text, set constructs.language, or {own_words}."
        )
    if settings.plain_mean:
        words = words[:1]
    elif name == "hate":
        words += _known(LANGUAGES[code].hostile.split(), models)
    return Construct(name, ((1, tuple((word, 1) for word in words)),), f"{code}:{name}")


def language(vectors: Vectors, settings: ConstructSettings) -> str:
    """The language of the default constructs' words."""
    return settings.language or vectors.description.language or "en"


def _known(words: Sequence[str], models: Sequence[Vectors]) -> list[str]:
    return [word for word in words if all(_uses(word, model) >= RARE_BELOW for model in models)]


def _uses(word: str, vectors: Vectors) -> int:
    (row,) = vectors.rows(pl.Series([word]))
    return int(vectors.counts[row]) if row >= 0 else 0


def _lacking(word: str, vectors: Vectors) -> str:
    uses = _uses(word, vectors)
    fault = f"is used only {uses} times in" if uses else "is absent from, or very rare in,"
    frequent = vectors.description.words[: int((vectors.counts >= RARE_BELOW).sum())]
    near = difflib.get_close_matches(word, frequent, n=5, cutoff=0.5)
    advice = f"Near words that it knows: {', '.join(near)}." if near else "It knows no word that is spelt like it."
    return f"\"{word}\" {fault} the model's corpus, and a construct's word needs {RARE_BELOW} uses. {advice}"
