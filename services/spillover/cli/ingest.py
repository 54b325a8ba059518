"""Commands that bring messages in."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Exit, Option, Typer

from spillover.cli import options
from spillover.cli.summaries import say_inputs
from spillover.cli.terminal import say, show_progress

if TYPE_CHECKING:
    from spillover.runtime.collectors.job import Job
    from spillover.runtime.collectors.service import Outcome
    from spillover.settings import Settings, Watch


def _past(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadParameter("write it like 2024-06-01 or 2024-06-01T12:00+02:00") from None
    if not datetime(2006, 1, 1, tzinfo=UTC) <= time < datetime.now(UTC):
        raise BadParameter("give a time from 2006 up to now")
    return time.replace(microsecond=0)


Since = Annotated[
    datetime | None,
    Option(
        parser=_past, metavar="DATE", help="Also read history from this date (UTC). Safe to interrupt and to repeat"
    ),
]
Once = Annotated[bool, Option("--once", help="Catch up and exit")]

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
    say(f"Sent {stored:,} messages to Kafka." if settings.kafka else f"Stored {stored:,} new or changed messages.")


@app.command()
def telegram(since: Since = None, once: Once = False) -> None:
    """Follow the watchlist's Telegram channels and groups."""
    from spillover.runtime.collectors import watchlist
    from spillover.runtime.collectors.telegram import collect

    _collect("telegram", collect, watchlist.telegram_entries, since, once)


@app.command()
def x(
    query: Annotated[list[str] | None, Option(help="Follow this search query in place of the watchlist")] = None,
    since: Since = None,
    once: Once = False,
) -> None:
    """Follow the watchlist's X accounts and queries. X charges for each post that is read."""
    from spillover.runtime.collectors import watchlist
    from spillover.runtime.collectors.x import collect

    _collect("x", collect, lambda: watchlist.x_entries(query or ()), since, once)


def _collect(
    platform: str,
    collect: Callable[["Settings", "Job"], "Outcome"],
    entries: Callable[[], Sequence["Watch"]],
    since: datetime | None,
    once: bool,
) -> None:
    from spillover.runtime.collectors.job import Job, follow
    from spillover.runtime.collectors.service import log
    from spillover.settings import load_settings

    settings = load_settings()
    with show_progress(say if once else log.info) as progress:
        if not once:
            return follow(platform, collect, settings, Job(entries, since, once, progress))
        outcome = collect(settings, Job(entries, since, once, progress))
    say("\n".join([f"Collected {outcome.messages:,} messages.", *outcome.notes]))
    for subject, fault in outcome.faults.items():
        say(f"Error: {subject}: {fault}")
    raise Exit(1 if outcome.faults else 0)
