"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

_READING = "Reading files"

Files = Annotated[
    list[Path], Argument(help="Tables, exports from Telegram or X, or folders of them", show_default=False)
]
Out = Annotated[Path, Option(help="The folder for the results", show_default=False)]
Port = Annotated[int | None, Option(help="Of the page and /metrics, on loopback; 0 takes a free one (default: 8750)")]
Method = Annotated[
    Literal["calibrated", "paper", "ksg", "idtxl"] | None, Option(help="How edges are found (default: calibrated)")
]
Signal = Annotated[str | None, Option(help="The score to build the network on: toxicity, a construct or a column")]
ConstructModel = Annotated[
    Path | None, Option("--constructs", metavar="MODEL", help="A model from `spillover constructs train`")
]
NoConstructs = Annotated[bool, Option("--no-constructs", help="Neither train nor score constructs")]

Columns = Annotated[
    list[str] | None,
    Option(
        "--column", metavar="ROLE=NAME", help="Which column holds what, as in text=caption", rich_help_panel=_READING
    ),
]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="Of dates like 03/04/2024", rich_help_panel=_READING)]
Timezone = Annotated[str | None, Option(help="Of times without an offset (default: UTC)", rich_help_panel=_READING)]
Encoding = Annotated[str | None, Option(help="Of CSV and JSON files (default: UTF-8)", rich_help_panel=_READING)]


def reading(
    columns: list[str] | None, encoding: str | None, date_order: str | None = None, timezone: str | None = None
) -> dict[str, Any]:
    """The options above as the `input` section of the settings."""
    if any("=" not in column for column in columns or ()):
        raise BadParameter("write it as ROLE=NAME, such as text=caption", param_hint="--column")
    named = dict(column.split("=", 1) for column in columns or ())
    return {"columns": named, "encoding": encoding, "date_order": date_order, "timezone": timezone}


def constructing(model: Path | None, off: bool) -> dict[str, Any]:
    """The options above as the `constructs` section of the settings."""
    return {"model": model, "enabled": False if off else None}
