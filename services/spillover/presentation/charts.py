"""The figures of scores over time, and of what the data could have shown."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from spillover.presentation.bands import Band
from spillover.presentation.names import Names
from spillover.presentation.page import HEAT, MUTED, PALETTE, TOXICITY, Figure, label
from spillover.records import BIN, TOXIC_ABOVE

_UNSCORED = "#d9a441"
_BANDS = {"election": ("91,110,225", 0.12), "outage": ("125,135,150", 0.3), "alert": ("214,69,44", 0.1)}
"""Red, green and blue, and the opacity of the fill."""
_MOST_BANDS = 100
_MINUTE = "%Y-%m-%d %H:%M"


def _times(starts: pl.Series) -> list[str]:
    return starts.dt.to_string(_MINUTE).to_list()


def _line(times: list[str], values: pl.Series, name: str, colour: str, axis: str) -> Figure:
    """Broken where there is no value. A value between two gaps is a dot, since a line of one point cannot be seen."""
    alone = values.is_not_null() & values.shift(1).is_null() & values.shift(-1).is_null()
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": label(name),
        "x": times,
        "y": values.round(4).to_list(),
        "yaxis": axis,
        "connectgaps": False,
        "line": {"color": colour, "width": 1.8},
        "marker": {"size": (alone.cast(pl.Int8) * 6).to_list(), "opacity": 1, "line": {"width": 0}},
    }


def _bars(times: list[str], counts: pl.Series, colour: str) -> Figure:
    bars = {"type": "bar", "name": counts.name, "x": times, "y": counts.to_list(), "marker": {"color": colour}}
    return bars | {"showlegend": counts.name == "unscored" and counts.sum() > 0}


def _shapes(bands: Sequence[Band], start: datetime, end: datetime) -> list[Figure]:
    """Those that show between these times, each name once in the legend."""
    visible = (band for band in bands if band.start < end and band.end > start)
    longest = sorted(visible, key=lambda band: (band.kind == "outage", band.start - band.end))[:_MOST_BANDS]
    names = [band.name for band in longest]
    return [
        {
            "type": "rect",
            "x0": f"{max(band.start, start):{_MINUTE}}",
            "x1": f"{min(band.end, end):{_MINUTE}}",
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "fillcolor": "rgba({},{})".format(*_BANDS[band.kind]),
            "line": {"width": 0, "color": f"rgb({_BANDS[band.kind][0]})"},
            "name": label(band.name, 30),
            "legendgroup": str(names.index(band.name)),
            "showlegend": names.index(band.name) == place,
        }
        for place, band in enumerate(longest)
    ]


def _over_time(starts: pl.Series, bands: Sequence[Band]) -> Figure:
    """The layout that every chart of time shares. A step is drawn at its start."""
    half = (starts[1] - starts[0] if len(starts) > 1 else BIN) / 2
    start, end = starts[0] - half, starts[-1] + half
    extent = _times(pl.Series([start, end]))
    return {
        "margin": {"l": 8, "r": 8, "t": 30, "b": 8},
        "xaxis": {"type": "date", "range": extent, "showgrid": False, "hoverformat": "%e %b %Y, %H:%M UTC"},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
        "shapes": _shapes(bands, start, end),
    }


def lines_figure(starts: pl.Series, lines: Sequence[pl.Series], title: str, bands: Sequence[Band]) -> Figure:
    times = _times(starts)
    data = [_line(times, line, line.name, PALETTE[at % len(PALETTE)], "y") for at, line in enumerate(lines)]
    axis = {"title": {"text": label(title), "standoff": 8}, "fixedrange": True, "nticks": 5}
    layout = {"height": 300, "yaxis": axis, "hovermode": "x unified", "showlegend": True}
    return {"data": data, "layout": _over_time(starts, bands) | layout}


def pair_figure(trends: pl.DataFrame, names: Names, bands: Sequence[Band]) -> Figure:
    """A line for each channel."""
    channels = trends.partition_by("channel")
    lines = [own["toxicity"].alias(names.label(own["channel"][0])) for own in channels]
    return lines_figure(channels[0]["start"], lines, "Mean toxicity", bands)


def trend_figure(trend: pl.DataFrame, bands: Sequence[Band]) -> Figure:
    """Toxicity, the constructs and the number of messages, one above the other on one time axis."""
    times, counts = _times(trend["start"]), trend["messages"].struct.unnest()
    toxicity, *constructs = trend["means"].struct.unnest()
    panels = [("Messages", 80), *[("Constructs", 130)] * bool(constructs), ("Mean toxicity", 190)]
    gap = 26
    height = sum(size + gap for _, size in panels) - gap
    axes, bottom = {}, 0
    for number, (title, size) in enumerate(panels, 1):
        axes[f"yaxis{number}" if number > 1 else "yaxis"] = {
            "domain": [bottom / height, (bottom + size) / height],
            "title": {"text": title, "standoff": 8},
            "rangemode": "normal" if title == "Constructs" else "tozero",
            "fixedrange": True,
            "nticks": 5,
        }
        bottom += size + gap
    if not toxicity.count():
        axes[f"yaxis{len(panels)}"]["range"] = [0, 1]
    data = [
        _line(times, toxicity, "toxicity", TOXICITY, f"y{len(panels)}"),
        *(_line(times, line, line.name, PALETTE[at % len(PALETTE)], "y2") for at, line in enumerate(constructs)),
        _bars(times, counts["scored"], MUTED),
        _bars(times, counts["unscored"], _UNSCORED),
    ]
    layout = _over_time(trend["start"], bands) | {
        "height": height + 90,
        "showlegend": True,
        "barmode": "stack",
        "bargap": 0.1,
        "hovermode": "x unified",
        "hoversubplots": "axis",
    }
    return {"data": data, "layout": layout | axes}


def heat_figure(trends: pl.DataFrame, names: Names, bands: Sequence[Band]) -> Figure:
    """A row for each channel, blank where it has no scored message."""
    rows = trends.group_by("channel", maintain_order=True).agg(pl.col("toxicity").round(3), "scored", "start")
    # Rows are numbered, because two names can look the same once they are shortened.
    places = list(range(len(rows)))
    heat = {
        "type": "heatmap",
        "x": _times(rows["start"][0]),
        "y": places,
        "z": rows["toxicity"].to_list(),
        "customdata": rows["scored"].to_list(),
        "zmin": 0,
        "zmax": max(trends["toxicity"].quantile(0.99) or 0, TOXIC_ABOVE),
        "colorscale": HEAT,
        "colorbar": {"thickness": 10, "outlinewidth": 0, "xpad": 4, "nticks": 4},
        "ygap": 2,
        "hoverongaps": False,
        "hovertemplate": "%{x|%e %b %Y, %H:%M UTC}<br>Mean toxicity %{z} in %{customdata} messages<extra></extra>",
    }
    labels = [label(names.label(name), 22) for name in rows["channel"]]
    ticks = {"tickvals": places, "ticktext": labels, "autorange": "reversed"}
    layout: Figure = _over_time(rows["start"][0], bands) | {
        "height": 100 + 20 * len(rows),
        "showlegend": True,
        "yaxis": {**ticks, "showgrid": False, "zeroline": False, "fixedrange": True, "ticklabelstandoff": 4},
    }
    for shape in layout["shapes"]:
        # A tint would pass for a toxicity, also in a blank.
        shape |= {"line": {"width": 2, "dash": "dot", "color": shape["line"]["color"]}, "fillcolor": "rgba(0,0,0,0)"}
    return {"data": [heat], "layout": layout}


def sensitivity_figure(effects: list[float]) -> Figure:
    """For each size of effect, in how many channels it would have shown. `effects` are in order."""
    curve = {
        "type": "scatter",
        "mode": "lines" if len(effects) > 1 else "markers",
        "x": [round(effect, 5) for effect in effects],
        "y": list(range(1, len(effects) + 1)),
        "line": {"shape": "hv", "color": PALETTE[0]},
        "fill": "tozeroy",
        "fillcolor": "rgba(47,126,216,0.12)",
        "hovertemplate": "An effect of %{x:.2r} would show in %{y} channels<extra></extra>",
    }
    layout = {
        "height": 230,
        "xaxis": {"title": {"text": "Size of the effect"}, "rangemode": "tozero", "fixedrange": True},
        "yaxis": {"title": {"text": "Channels"}, "rangemode": "tozero", "fixedrange": True},
    }
    return {"data": [curve], "layout": layout}
