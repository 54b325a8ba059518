"""The `spillover` command. Commands import what they need when they run, so that `--help` is quick."""

import logging
import signal
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from spillover.cli import backtest, batch, cluster, collectors, constructs, forget, ingest, live, toxicity
from spillover.cli.terminal import say
from spillover.errors import SpilloverError

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _group in (batch, backtest, live, forget, cluster, collectors):
    app.add_typer(_group.app)
app.add_typer(ingest.app, name="ingest")
app.add_typer(toxicity.app, name="toxicity")
app.add_typer(constructs.app, name="constructs")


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
    # So that a terminated command clears up its half-written files, as an interrupted one does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="spillover")
    except (SpilloverError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
