"""Writes the files that are derived from the code: `make generated`. A test fails when they are out of date."""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec
from pydantic import BaseModel
from typer.main import get_command

from spillover import records
from spillover.cli import app
from spillover.runtime.cluster import wire
from spillover.settings import ChannelLabels, Election, Settings, Watch
from tools.dashboards import dashboards

ROOT = Path(__file__).parent.parent
_RECORDS = (
    records.Message,
    records.ScoredMessage,
    records.Deletion,
    records.Channel,
    records.Coverage,
    records.Window,
    records.Alert,
    records.Network,
    records.Manifest,
    records.Status,
    wire.Parcel,
    wire.ScoredParcel,
    wire.WindowRevision,
)
_TABLES = {
    "channels": (ChannelLabels, "channels.NAME."),
    "watch": (Watch, "watch[]."),
    "elections": (Election, "elections[]."),
}
_COMMANDS = "# Commands\n\nA command that fails names the cause and exits with 1. Wrong usage exits with 2.\n"
_TABLE = "| Setting | Default | Meaning |\n|---|---|---|\n"


def _schema(record: type[records.Record]) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(record)}
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


def _rows(section: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from _rows(type(field.default), f"{prefix}{name}.")
        elif name in _TABLES:
            yield from _rows(*_TABLES[name])
        else:
            unset = field.default_factory or field.is_required() or field.default in (None, {}, ())
            default = str(field.default).lower() if isinstance(field.default, bool) else field.default
            yield f"| `{prefix}{name}` | {'' if unset else f'`{default}`'} | {field.description} |\n"


def _commands(command: Any, name: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, member in command.commands.items():
            yield from _commands(member, f"{name} {word}")
        return
    arguments = [
        part.name.upper() + "…" * (part.nargs < 0) for part in command.params if part.param_type_name == "argument"
    ]
    yield f"\n## `{' '.join([name, *arguments])}`\n\n{inspect.cleandoc(command.help)}\n"
    if command.params:
        yield "\n| | |\n|---|---|\n"
    for part in command.params:
        spelled = (
            part.name.upper() if part.param_type_name == "argument" else " / ".join(part.opts + part.secondary_opts)
        )
        kind = part.type_descriptor.annotation
        choices = f" One of {', '.join(get_args(kind))}." if get_origin(kind) is Literal else ""
        default = "" if part.default in (None, False, True) else f" Default: `{part.default}`."
        yield f"| `{spelled}` | {(part.help or '').rstrip('.')}.{choices}{' Required.' * part.required}{default} |\n"


def generated() -> dict[Path, str]:
    """What each derived file should hold."""
    files = {
        ROOT / "schemas" / f"{re.sub('(?<=.)(?=[A-Z])', '_', record.__name__).lower()}.json": _schema(record)
        for record in _RECORDS
    }
    page = ROOT / "docs" / "settings.md"
    files |= dashboards() | {
        ROOT / "docs" / "commands.md": _COMMANDS + "".join(_commands(get_command(app), "spillover"))
    }
    return files | {page: page.read_text("utf-8").partition(_TABLE)[0] + _TABLE + "".join(_rows(Settings))}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
