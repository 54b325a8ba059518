"""Constructs beside other measures of the same messages."""

import polars as pl

from spillover.presentation import page, wording
from spillover.presentation.constructs.study import Finding, colour, rows_layout

_CHARTED = {"auc": "AUC", "accuracy": "Accuracy", "correlation": "Correlation"}
_NAMES = {"auc": "AUC", "accuracy": "accuracy at the mean"}


def finding(results: pl.DataFrame, baseline: str) -> Finding:
    """For one criterion. `baseline` names the score to beat."""
    criterion, messages, share_above = results.select("criterion", "messages", "share_above_mean").row(0)
    cells = pl.Series([_with_interval(*row) for row in results["value", "low", "high"].rows()])
    table = results.select(pl.col("measure").replace(_NAMES), "score", cell=cells).pivot("score", index="measure")
    text = (
        f"{wording.counted(messages, 'message')}, {wording.percent(share_above)} of them above the mean of "
        f"{criterion}, so one answer for all would have an accuracy of {max(share_above, 1 - share_above):.3f}. "
        f"A construct that does not beat {baseline} tells you little. In brackets: 95% intervals."
    )
    return Finding(f"Agreement with {criterion}", text, table.fill_null(wording.UNKNOWN), _dots(results, baseline))


def _with_interval(value: float | None, low: float | None, high: float | None) -> str:
    interval = "" if low is None else f" ({wording.number(low, 2)} to {wording.number(high, 2)})"
    return wording.number(value, 3) + interval


def _dots(results: pl.DataFrame, baseline: str) -> page.Figure:
    scores = results["score"].unique(maintain_order=True).to_list()
    layout = rows_layout(scores, "", row_height=32) | {"showlegend": False}
    layout["grid"] = {"rows": 1, "columns": len(_CHARTED), "pattern": "coupled", "xgap": 0.15}
    data = []
    for number, (measure, title) in enumerate(_CHARTED.items(), 1):
        rows, suffix = results.filter(measure=measure), str(number) if number > 1 else ""
        layout[f"xaxis{suffix}"] = {"title": {"text": title}, "nticks": 4}
        data.append(
            {
                "mode": "markers",
                "xaxis": f"x{suffix}",
                "x": rows["value"].to_list(),
                "y": list(range(len(rows))),
                "error_x": {
                    "array": (rows["high"] - rows["value"]).to_list(),
                    "arrayminus": (rows["value"] - rows["low"]).to_list(),
                    "color": page.MUTED,
                },
                "marker": {"size": 10, "color": [page.MUTED if name == baseline else colour(0) for name in scores]},
                "hovertemplate": "%{y}: %{x:.3f}<extra></extra>",
            }
        )
    return {"data": data, "layout": layout}
