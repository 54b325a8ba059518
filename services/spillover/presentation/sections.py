"""The parts of a page about one analysis. The report and the live page are each a list of them."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from spillover.presentation import charts, page
from spillover.presentation.digest import RANKED_FROM
from spillover.presentation.drawing import STROKES, Drawing
from spillover.presentation.trend import Steps

CONTENTS = {
    "day": "Last day",
    "findings": "Findings",
    "network": "Network",
    "edges": "Edges",
    "trend": "Over time",
    "channels": "Channels",
    "relays": "Relays",
    "periods": "Periods",
    "coverage": "About",
}
"""The parts that a page's contents link to. A part's id names its file in templates/sections/."""
CLOSING = ("coverage", "meaning", "provenance")


def contents(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, CONTENTS[name]) for name in names if name in CONTENTS]


def sections(names: Iterable[str], drawing: Drawing, **values: Any) -> Markup:
    digest = drawing.digest
    shared = {
        "digest": digest,
        "network": digest.network,
        "drawing": drawing,
        # The paper's recipe has no false-discovery control, so its edges are never called established.
        "recipe": digest.network.method in ("paper", "idtxl"),
        "ranked_from": RANKED_FROM,
        "strokes": STROKES,
        "chart": page.chart,
        "charts": charts,
        "coarse_steps": Steps(digest.steps.start, digest.steps.end, 64),
    }
    return Markup().join(page.render(f"sections/{name}.html", **shared, **values) for name in names)
