"""A construct's nearest words, top messages and words worth adding."""

import polars as pl

from spillover.presentation import page
from spillover.presentation.constructs.study import Finding, colour, rows_layout


def findings(name: str, words: pl.DataFrame, messages: pl.DataFrame, suggestions: pl.DataFrame) -> list[Finding]:
    advice = (
        "These are near the construct, and the messages that use them score high even with the word left out "
        "(lift: by at least that many standard deviations). Add only those that mean what you mean."
    )
    return [
        Finding(
            f"Words nearest to {name}",
            "If these are not what you mean, neither are the scores. The construct's own words are left out.",
            words,
            _bars(name, words),
        ),
        Finding(
            f"Top messages for {name}",
            "Repeats are shown once." if len(messages) else "No scored message is long enough. Lower --min-words.",
            messages.with_columns(pl.col("text").str.slice(0, 500)),
            offensive=True,
        ),
        Finding(f"Words worth adding to {name}", advice if len(suggestions) else "None stands out.", suggestions),
    ]


def _bars(name: str, words: pl.DataFrame) -> page.Figure:
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": words["cosine"].to_list(),
        "y": list(range(len(words))),
        "marker": {"color": colour(0)},
        "hovertemplate": "%{y}: %{x:.3f}<extra></extra>",
    }
    return {"data": [bars], "layout": rows_layout(words["word"].to_list(), f"Cosine to {name}")}
