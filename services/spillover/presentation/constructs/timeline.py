"""A construct's level over time, with election days marked."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from spillover.presentation import page, wording
from spillover.presentation.constructs.study import Finding, colour

_TIME = "%Y-%m-%d %H:%M"


def finding(name: str, periods: pl.DataFrame, length: timedelta, elections: Sequence[datetime], least: int) -> Finding:
    """Periods are ranked only if they hold at least `least` messages."""
    groups = periods.partition_by("group", maintain_order=True)
    table = pl.DataFrame([_summary(group, length, elections) for group in groups], infer_schema_length=None)
    text = (
        f"The mean score in each period of {wording.duration(length)} (UTC). Periods with "
        f"{least} or more scored messages have a 95% interval and a rank, where 1 is the peak. "
        "A gap means no scored message."
    )
    return Finding(f"{name} over time", text, table, _lines(name, groups, elections))


def _summary(periods: pl.DataFrame, length: timedelta, elections: Sequence[datetime]) -> dict[str, object]:
    peak = next(periods.filter(rank=1).iter_rows(named=True), None)
    when = wording.moment if length < timedelta(days=1) else wording.day
    row: dict[str, object] = {
        "group": periods["group"][0],
        "messages": periods["messages"].sum(),
        "mean": periods.select(
            ((pl.col("mean") * pl.col("messages")).sum() / pl.col("messages").sum()).fill_nan(None)
        ).item(),
        "peak": peak and when(peak["start"]),
        "mean at peak": peak and peak["mean"],
        "ranked periods": periods["rank"].count(),
    }
    for day in elections:
        within = periods.filter(pl.col("start").is_between(day - length, day + timedelta(days=1), closed="none"))
        row[f"rank of {wording.day(day)}"] = within["rank"].min()
    return row


def _lines(name: str, groups: list[pl.DataFrame], elections: Sequence[datetime]) -> page.Figure:
    data = [trace for number, group in enumerate(groups) for trace in _traces(group, colour(number))]
    marks = [
        {
            "type": "line",
            "x0": f"{day:{_TIME}}",
            "x1": f"{day:{_TIME}}",
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": {"color": page.TOXICITY, "dash": "dash", "width": 1.5},
            "label": {
                "text": "Election day",
                "textposition": "end",
                "textangle": 0,
                "xanchor": "right",
                "yanchor": "top",
            },
        }
        for day in elections
    ]
    axis = {"title": {"text": page.label(f"Mean {name}")}}
    layout = {"height": 440, "shapes": marks, "yaxis": axis, "xaxis": {"type": "date"}, "hovermode": "x unified"}
    return {"data": data, "layout": layout | {"showlegend": len(groups) > 1}}


def _traces(periods: pl.DataFrame, shade: str) -> list[page.Figure]:
    group = page.label(periods["group"][0])
    periods = periods.with_columns(pl.col("start").dt.to_string(_TIME))
    # A handful of messages has an interval so wide that it would flatten the chart.
    runs = periods.with_columns(run=pl.col("rank").is_null().cum_sum()).drop_nulls("rank").partition_by("run")
    band = {
        "x": [time for run in runs for time in (*run["start"], *run["start"].reverse(), None)],
        "y": [value for run in runs for value in (*run["low"], *run["high"].reverse(), None)],
        "mode": "none",
        "fill": "toself",
        "fillcolor": shade + "30",
        "hoverinfo": "skip",
        "showlegend": False,
    }
    line = {
        "x": periods["start"].to_list(),
        "y": periods["mean"].to_list(),
        "text": periods["messages"].to_list(),
        "name": group,
        "mode": "lines+markers",
        "line": {"color": shade, "width": 1.5},
        "marker": {"size": [10 if rank == 1 else 3 for rank in periods["rank"]], "opacity": 1, "line": {"width": 0}},
        "hovertemplate": "%{y:.3f} from %{text:,} messages",
    }
    return [trace | {"legendgroup": group} for trace in (band, line)]
