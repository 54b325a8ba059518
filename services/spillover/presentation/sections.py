"""The parts of a page about one analysis. The report and the console's pages are each a list of them."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from spillover.presentation import charts, page, readiness, roles
from spillover.presentation.digest import RANKED_FROM
from spillover.presentation.drawing import STROKES, Drawing, community_colour
from spillover.presentation.trend import Steps

CONTENTS = {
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
TOOLS: dict[str, Any] = {"chart": page.chart, "charts": charts, "roles": roles, "readiness": readiness}
"""For the templates."""


def contents(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, CONTENTS[name]) for name in names if name in CONTENTS]


def sections(names: Iterable[str], drawing: Drawing, **values: Any) -> Markup:
    digest = drawing.digest
    shared = TOOLS | {
        "digest": digest,
        "network": digest.network,
        "drawing": drawing,
        "names": digest.names,
        "recipe": digest.network.recipe,
        "ranked_from": RANKED_FROM,
        "strokes": STROKES,
        "community_colour": community_colour,
        "coarse_steps": Steps(digest.steps.start, digest.steps.end, 64),
    }
    return Markup().join(page.render(f"sections/{name}.html", **shared, **values) for name in names)
