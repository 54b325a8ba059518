"""The parts of a page about one analysis. The report and the live page are each a list of them."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from spillover.presentation import charts, page
from spillover.presentation.digest import RANKED_FROM
from spillover.presentation.drawing import STROKES, Drawing
from spillover.presentation.trend import Steps

CONTENTS = {
    "now": "Now",
    "findings": "Findings",
    "network": "Network",
    "edges": "Edges",
    "trend": "Over time",
    "channels": "Channels",
    "relays": "Relays",
    "periods": "Periods",
    "coverage": "Coverage",
    "meaning": "Meaning",
    "provenance": "Provenance",
}
"""Each part's id, which names its file in templates/sections/, and its name in the page's contents."""


def contents(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, CONTENTS[name]) for name in names]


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
