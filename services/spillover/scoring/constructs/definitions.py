"""From a construct's name or its sum of words to the words of a model."""

import difflib
import re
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

# A hyphen inside a word, as in "far-right", subtracts nothing.
_OPERATOR = re.compile(r"(\+|−|(?<!\S)-|-(?!\S))")


@dataclass(frozen=True)
class Construct:
    """A named sum of words."""

    name: str
    terms: tuple[tuple[str, int], ...]
    """Each word, with 1 if it is added and -1 if it is subtracted."""
    source: str
    """What was asked for. Unlike the terms, it does not change with the model."""

    def __str__(self) -> str:
        return " ".join(f"{'+' if sign > 0 else '-'} {word}" for word, sign in self.terms).removeprefix("+ ")


def construct_names(settings: ConstructSettings) -> tuple[str, ...]:
    """The defaults, then the further ones that the settings define."""
    return tuple(dict.fromkeys((*DEFAULTS, *settings.define)))


def resolve(name: str, vectors: Vectors, settings: ConstructSettings) -> Construct:
    """The construct of that name, in words that the model knows well."""
    if name in settings.define:
        return _defined(name, settings.define[name], vectors)
    if name == "political_hate":
        parts = [resolve(part, vectors, settings) for part in ("political", "hate")]
        return Construct(name, parts[0].terms + parts[1].terms, " + ".join(part.source for part in parts))
    if name in DEFAULTS:
        return _default(name, vectors, settings)
    raise SpilloverError(
        f'There is no construct "{name}". Choose from {", ".join(construct_names(settings))}, '
        f'or define it: --define "{name}=word + word".'
    )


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
    return Construct(name, tuple(terms), definition)


def _default(name: str, vectors: Vectors, settings: ConstructSettings) -> Construct:
    code = settings.language or vectors.description.language or "en"
    own_words = f'define it in your own words (constructs.define.{name} = "word + word" in spillover.toml)'
    if code not in LANGUAGES:
        raise SpilloverError(
            f'Construct {name} has no default words in "{code}". Choose from {", ".join(LANGUAGES)}, or {own_words}.'
        )
    forms = getattr(LANGUAGES[code], name).split()
    words = [word for word in forms if _uses(word, vectors) >= RARE_BELOW]
    if not words:
        raise SpilloverError(
            f'Construct {name} (language "{code}"): {_lacking(forms[0], vectors)} '
            f"Train on more text, set constructs.language, or {own_words}."
        )
    if settings.plain_mean:
        words = words[:1]
    elif name == "hate":
        words += [word for word in LANGUAGES[code].hostile.split() if _uses(word, vectors) >= RARE_BELOW]
    return Construct(name, tuple((word, 1) for word in words), f"{code}:{name}")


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
