"""Commands that bring messages in."""

from typer import Typer

from spillover.cli import options
from spillover.cli.summaries import say_inputs
from spillover.cli.terminal import say, show_progress

app = Typer(no_args_is_help=True, help="Bring messages into the store.")


@app.command()
def file(
    files: options.Files,
    column: options.Columns = None,
    date_order: options.DateOrder = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = None,
) -> None:
    """Score and store the messages of files. Safe to interrupt and to repeat."""
    from spillover.runtime.pipeline import ingest_files
    from spillover.settings import load_settings

    settings = load_settings(input=options.reading(column, encoding, date_order, timezone))
    with show_progress() as progress:
        stored, inputs = ingest_files(files, settings, progress)
    say_inputs(inputs)
    say(f"Stored {stored:,} new or changed messages.")
