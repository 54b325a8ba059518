"""The command that tries the alerts on the past."""

from typing import Annotated, Literal

from typer import Option, Typer

from spillover.cli import options
from spillover.cli.summaries import say_inputs
from spillover.cli.terminal import say, show_progress

app = Typer()


@app.command()
def backtest(
    files: options.Files,
    out: options.Out,
    sensitivity: Annotated[
        Literal["low", "normal", "high"] | None, Option(help="Of alerts.csv (default: normal)")
    ] = None,
    every: Annotated[
        int, Option(min=0, metavar="DAYS", help="Days between networks, for edges and influence; 0 leaves them out")
    ] = 7,
    constructs: options.ConstructModel = None,
    column: options.Columns = None,
    date_order: options.DateOrder = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = None,
) -> None:
    """Write the alerts that would have been raised, and how many a day at each sensitivity."""
    from spillover.runtime.backtest import backtest_files
    from spillover.settings import load_settings

    settings = load_settings(
        alerts={"sensitivity": sensitivity},
        constructs={"model": constructs},
        input=options.reading(column, encoding, date_order, timezone),
    )
    with show_progress() as progress:
        result, inputs, notes = backtest_files(files, out, every, settings, progress)
    say_inputs(inputs)
    for note in notes:
        say(note)
    network = f"The network was estimated every {every} days." if every else "Edges and influence were left out."
    say(f"Days: {result.days:,.1f}. Channels: {result.channels:,}. {network}")
    for row in result.rates().iter_rows(named=True):
        say(
            f"At {row['sensitivity']} sensitivity, alerts: {row['alerts']:,} ({row['alerts_a_day']:.2f} a day). "
            f"Critical: {row['critical']:,}. Incidents: {row['incidents']:,} ({row['incidents_a_day']:.2f} a day)."
        )
    say(f"Alerts at {settings.alerts.sensitivity} sensitivity: {out / 'alerts.csv'}")
