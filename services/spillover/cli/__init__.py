"""The `spillover` command. Commands import what they need when they run, so that `--help` is quick."""

import importlib.util
import logging
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from spillover.cli import batch, ingest, live
from spillover.cli.terminal import say
from spillover.errors import SpilloverError

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(batch.app)
app.add_typer(live.app)
app.add_typer(ingest.app, name="ingest")
for group in ("backtest", "forget", "cluster", "collectors", "toxicity", "constructs"):
    if importlib.util.find_spec(f"spillover.cli.{group}"):
        app.add_typer(
            importlib.import_module(f"spillover.cli.{group}").app,
            name=group if group in ("toxicity", "constructs") else None,
        )


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"spillover {version('spillover')}")
        raise Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version and exit")] = False,
) -> None:
    """Find where toxicity is rising, and which channels drive it in others."""


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        app(prog_name="spillover")
    except (SpilloverError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
