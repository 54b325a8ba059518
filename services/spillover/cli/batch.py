"""Commands that turn files, or the store, into files."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from spillover.cli import options
from spillover.cli.summaries import by_reason, say_results
from spillover.cli.terminal import say, show_progress

app = Typer()

Every = Annotated[int | None, Option(min=1, metavar="DAYS", help="Also estimate each period of this many days")]
Split = Annotated[
    list[datetime] | None,
    Option(formats=["%Y-%m-%d", "%Y-%m-%dT%H:%M"], metavar="DATE", help="Also compare before and after this (UTC)"),
]


@app.command()
def analyze(
    files: options.Files,
    out: options.Out,
    method: options.Method = None,
    signal: options.Signal = None,
    constructs: options.ConstructModel = None,
    no_constructs: options.NoConstructs = False,
    every: Every = None,
    split: Split = None,
    column: options.Columns = None,
    date_order: options.DateOrder = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = None,
) -> None:
    """Score files of messages, and write their network and report."""
    from spillover.runtime import batch
    from spillover.runtime.periods import Periods
    from spillover.settings import load_settings

    settings = load_settings(
        estimation={"method": method, "signal": signal},
        constructs=options.constructing(constructs, no_constructs),
        input=options.reading(column, encoding, date_order, timezone),
    )
    with show_progress() as progress:
        analysis, manifest = batch.analyze(files, out, Periods(every, _utc(split)), settings, progress)
    say_results(analysis.network, manifest, out)


@app.command()
def export(
    out: options.Out,
    method: options.Method = None,
    signal: options.Signal = None,
    constructs: options.ConstructModel = None,
    no_constructs: options.NoConstructs = False,
    every: Every = None,
    split: Split = None,
) -> None:
    """Write what `analyze` writes, from all the messages in the store."""
    from spillover.runtime import batch
    from spillover.runtime.periods import Periods
    from spillover.settings import load_settings

    settings = load_settings(
        estimation={"method": method, "signal": signal}, constructs=options.constructing(constructs, no_constructs)
    )
    with show_progress() as progress:
        analysis, manifest = batch.export(out, Periods(every, _utc(split)), settings, progress)
    say_results(analysis.network, manifest, out)


@app.command()
def score(
    files: options.Files,
    out: Annotated[Path, Option(help="The CSV file to write", show_default=False)],
    constructs: options.ConstructModel = None,
    replace: Annotated[bool, Option("--replace", help="Score even if the file has a toxicity column")] = False,
    column: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Add toxicity, and construct scores, to each row of a table."""
    from spillover.runtime.score_file import score_files
    from spillover.settings import load_settings

    settings = load_settings(constructs={"model": constructs}, input=options.reading(column, encoding))
    with show_progress() as progress:
        outcomes = score_files(files, out, settings, progress, replace=replace)
    say(f"{out}: {outcomes.total():,} rows ({by_reason(outcomes) or 'only a header'}).")


def _utc(times: list[datetime] | None) -> list[datetime]:
    return [time.replace(tzinfo=UTC) for time in times or ()]
