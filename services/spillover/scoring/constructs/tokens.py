"""Text to words, the same way for training, scoring and a construct's definition."""

import polars as pl

# Normalising is slow, and changes no common Latin or Cyrillic letter, dash, quotation mark or emoji.
_MAYBE_NOT_NORMAL = r"[^\x00-\x7fÀ-ıЀ-џ‒-―‘-‟\x{2600}-\x{27bf}\x{fe0f}\x{1f1e6}-\x{1f1ff}\x{1f300}-\x{1faff}]"
_LINK_OR_MENTION = r"(?:https?://|www\.|t\.me/)\S+|@[a-z0-9_]+|&(?:amp|lt|gt|quot);"
# These scripts put no space between words, so each character stands as one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_FIRST = rf"[\p{{L}}--[{_UNSPACED}]]"
_LATER = rf"[\p{{L}}\p{{M}}\p{{N}}_--[\x{{fe0f}}{_UNSPACED}]]"
_WORD = rf"#?{_FIRST}{_LATER}*|[{_UNSPACED}]\p{{M}}*|\p{{Extended_Pictographic}}"


def tokenise(texts: pl.Series) -> pl.Series:
    """Each text's words in lower case, with accents, hashtags and emoji, and without links, mentions and numbers."""
    text = pl.col("text").cast(pl.String).fill_null("")
    normal = pl.when(text.str.contains(_MAYBE_NOT_NORMAL)).then(text).str.normalize("NFKC")
    plain = normal.fill_null(text).str.to_lowercase()
    words = plain.str.replace_all(_LINK_OR_MENTION, " ").str.extract_all(_WORD)
    return texts.to_frame("text").select(words).to_series()
