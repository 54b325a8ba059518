"""Grafana's dashboards, as code. `make generated` writes them, and a test fails when they are out of date."""

from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from tools.dashboards.boards import BOARDS

FOLDER = Path(__file__).parents[2] / "deploy" / "grafana" / "dashboards"


def dashboards() -> dict[Path, str]:
    """What each file should hold."""
    return {FOLDER / f"{build.__name__}.json": _encoded(build()) for build in BOARDS}


def _encoded(builder: Dashboard) -> str:
    board = builder.build()
    # The SDK's default would fold the links away into a menu.
    for control in (*board.links, *board.annotations.list_val):
        control.placement = None
    # It also writes fields that the schema of Grafana 12.2 lacks.
    for variable in board.templating.list_val:
        variable.auto = variable.auto_count = variable.auto_min = None
    for panel in board.panels:
        if panel.type_val == "table":
            panel.options.footer = None
            for link in panel.field_config.defaults.links:
                link.placement = None
    return JSONEncoder(sort_keys=True, indent=2, ensure_ascii=False).encode(board) + "\n"
