"""The `spillover` command. Commands import what they need when they run, so that `--help` is quick."""

import importlib.util
import logging
import sys

import typer

from spillover.errors import SpilloverError

GROUPS = ("toxicity", "constructs")


def build() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for group in GROUPS:
        if importlib.util.find_spec(f"spillover.cli.{group}"):
            app.add_typer(importlib.import_module(f"spillover.cli.{group}").app, name=group)
    return app


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        build()()
    except (SpilloverError, OSError) as error:
        sys.exit(f"Error: {error}")
