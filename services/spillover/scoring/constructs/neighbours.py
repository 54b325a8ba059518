"""Face validity: the words and messages that lie nearest to a construct."""

import numpy as np
import polars as pl

from spillover.scoring.constructs.definitions import RARE_BELOW, Construct
from spillover.scoring.constructs.scorer import ConstructScorer
from spillover.scoring.constructs.space import Space
from spillover.scoring.constructs.tokens import tokenise

_LISTED_SHARE = 1e-5
"""Of the corpus's words. Rarer ones huddle together, and would crowd out the words that decide most scores."""
_SUGGESTED_SHARE = 2e-5
_CANDIDATES = 60
_CONTEXTS = 300
_STEM = 5


def nearest_words(space: Space, construct: Construct, least_share: float = _LISTED_SHARE) -> pl.DataFrame:
    """`word`, `cosine` and `uses` for each word that is neither rare nor the construct's own, nearest first."""
    counts = space.vectors.counts
    counts = counts[counts >= max(RARE_BELOW, least_share * counts.sum())]
    words = pl.DataFrame(
        {
            "word": space.vectors.description.words[: len(counts)],
            "cosine": (space.words(len(counts)) @ space.construct(construct)).astype(np.float64),
            "uses": counts,
        }
    )
    own = [word for word, _ in construct.terms]
    return words.filter(~pl.col("word").is_in(own)).sort("cosine", descending=True, maintain_order=True)


def top_messages(messages: pl.DataFrame, scores: pl.Series, count: int, min_words: int) -> pl.DataFrame:
    """The highest-scoring rows, with `score` in front. Of texts with the same words, one is shown."""
    words = tokenise(messages["text"])
    rows = messages.select(scores.alias("score"), pl.all(), words=words.list.join(" "))
    rows = rows.filter(words.list.n_unique() >= min_words, pl.col("score").is_not_null())
    return (
        rows.unique("words", keep="first", maintain_order=True)
        .top_k(count, by="score")
        .sort("score", descending=True)
        .drop("words")
    )


def suggestions(
    scorer: ConstructScorer, construct: Construct, texts: pl.Series, scores: pl.Series, count: int
) -> pl.DataFrame:
    """Words worth adding: near the construct, and used in messages that score high even without them.

    Subwords put look-alikes near each other ("pathetic", "sympathetic"); the second test tells them apart. `lift` is
    how far those messages lie above the mean of `scores`, in standard deviations, less two standard errors.
    """
    candidates = _distinct(nearest_words(scorer.space, construct, _SUGGESTED_SHARE).head(_CANDIDATES), construct)
    words = tokenise(texts.unique(maintain_order=True))
    rest = _contexts(words, candidates["word"])
    lift = (pl.col("score") - scores.mean()) / scores.std()
    lifts = (
        rest.with_columns(score=scorer.score(rest["text"])[construct.name])
        .drop_nulls()
        .group_by("word")
        .agg(lift=lift.mean() - 2 * lift.std() / pl.len().sqrt(), messages=pl.len())
        .filter(pl.col("messages") >= RARE_BELOW, pl.col("lift").fill_nan(None) > 0)
    )
    found = candidates.join(lifts.drop("messages"), "word")
    return found.sort(-pl.col("cosine") * pl.col("lift"), "word").head(count)


def _distinct(words: pl.DataFrame, construct: Construct) -> pl.DataFrame:
    """One form of each word, and none of the construct's own."""
    stems = [word[:_STEM] for word, _ in construct.terms]
    keep = []
    for word in words["word"]:
        keep.append(not any(word.lstrip("#").startswith(stem) for stem in stems if len(stem) > 3))
        stems.append(word[:_STEM])
    return words.filter(pl.Series(keep, dtype=pl.Boolean))


def _contexts(words: pl.Series, candidates: pl.Series) -> pl.DataFrame:
    """For each candidate `word`, the `text` of some messages that use it, with the word taken out."""
    wanted = pl.element().is_in(candidates.implode())
    uses = words.to_frame("words").with_columns(word=pl.col("words").list.filter(wanted).list.unique())
    uses = uses.explode("word", empty_as_null=False).sort(pl.col("words").list.join(" ").hash())
    rows = uses.group_by("word").head(_CONTEXTS).select("word", "words").rows()
    rest = [(word, " ".join(other for other in message if other != word)) for word, message in rows]
    return pl.DataFrame(rest, {"word": pl.String, "text": pl.String}, orient="row")
