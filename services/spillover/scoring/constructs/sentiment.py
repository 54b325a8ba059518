"""AFINN sentiment (Nielsen 2011): the sum of the valences, from -5 to 5, of a text's English words and phrases."""

from importlib.metadata import distribution
from pathlib import Path

import polars as pl

from spillover.scoring.constructs.tokens import tokenise


def sentiment(texts: pl.Series) -> pl.Series:
    """Each text's sum, which is 0 if none of its words is in the list."""
    # Only the package's word list is used: its own scorer is too slow for a corpus.
    path = Path(str(distribution("afinn").locate_file("afinn/data/AFINN-en-165.txt")))
    entries = pl.read_csv(path, separator="\t", has_header=False, new_columns=["phrase", "valence"], quote_char=None)
    entries = entries.with_columns(phrase=_padded(entries["phrase"])).unique("phrase", keep="first")
    entries = entries.sort(pl.col("phrase").str.len_bytes(), descending=True)
    found = _padded(texts).str.extract_many(entries["phrase"].to_list(), leftmost=True)
    valences = found.list.eval(pl.element().replace_strict(entries["phrase"], entries["valence"]))
    return valences.list.sum().cast(pl.Float64)


def _padded(texts: pl.Series) -> pl.Series:
    """A space on each side of each word, so that only whole words match."""
    return " " + tokenise(texts).list.join("  ") + " "
