"""The words that one group alone ties to a construct."""

import polars as pl

from spillover.presentation import page, wording
from spillover.presentation.constructs.study import Finding, colour, rows_layout


def findings(name: str, words: pl.DataFrame, groups: list[str], shared: list[str], top: int) -> list[Finding]:
    parts = []
    for number, group in enumerate(groups):
        own = words.filter(group=group)
        text = (
            f"{wording.counted(len(own), 'word')} in this group's top {top} only. Holding with every seed: "
            f"{own['holds'].sum()}. A dash means that the other groups hardly use the word. Same use is the cosine "
            "between its two aligned vectors: the lower, the more its meaning differs."
        )
        table = own.drop("group", "seeds", *(["other"] if len(groups) == 2 else [])).with_columns(
            holds=pl.when("holds").then(pl.lit("yes")).otherwise(pl.lit("no"))
        )
        figure = _dots(name, group, own, colour(number)) if len(own) else None
        parts.append(Finding(f"Near {name} for {group} only", text, table.rename(_spaced), figure))
    return [*parts, Finding(f"In every group's top {top}", ", ".join(shared) or "No word.", pl.DataFrame())]


def _spaced(column: str) -> str:
    return column.replace("_", " ")


def _dots(name: str, group: str, words: pl.DataFrame, shade: str) -> page.Figure:
    rows = words.with_row_index()
    series = [
        (f"{group}, with every seed", rows.filter("holds"), "cosine", {"color": shade}),
        (
            f"{group}, not with every seed",
            rows.filter(holds=False),
            "cosine",
            {"color": shade, "symbol": "circle-open"},
        ),
        ("in another group", rows, "other_cosine", {"color": page.MUTED, "symbol": "diamond"}),
    ]
    data = [
        {
            "mode": "markers",
            "name": page.label(label),
            "x": part[column].to_list(),
            "y": part["index"].to_list(),
            "marker": {"size": 9, **marker},
            "hovertemplate": "%{y}: %{x:.3f}<extra></extra>",
        }
        for label, part, column, marker in series
    ]
    return {"data": data, "layout": rows_layout(words["word"].to_list(), f"Cosine to {name}", row_height=17)}
