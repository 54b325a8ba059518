"""The command that erases."""

from typing import Annotated

import typer
from typer import Option, Typer

from spillover.cli.terminal import say

app = Typer()


@app.command()
def forget(
    channel: Annotated[str | None, Option(metavar="ID", help="A whole channel, or the channel of --message")] = None,
    message: Annotated[str | None, Option(metavar="ID", help="One message of --channel")] = None,
    author: Annotated[str | None, Option(metavar="ID", help="An author, by the numeric id on --platform")] = None,
    platform: Annotated[str | None, Option(metavar="NAME", help="The author's: telegram or x")] = None,
    pseudonym: Annotated[str | None, Option(help="An author, as in the `author` column of an export")] = None,
    rewrite: Annotated[bool, Option(help="Then write the database afresh, so that its files keep no trace")] = True,
    yes: Annotated[bool, Option("--yes", help="Do not ask first")] = False,
) -> None:
    """Erase an author, a channel or a message for good. No later copy of it is stored."""
    from spillover.runtime import forgetting
    from spillover.settings import load_settings

    def confirm(count: int) -> None:
        if not yes:
            typer.confirm(
                f"Stored messages that match: {count:,}. Erase them, and refuse later copies?", abort=True, err=True
            )

    settings = load_settings()
    erasure = forgetting.erasure_of(
        settings, channel=channel, message=message, author=author, platform=platform, pseudonym=pseudonym
    )
    count = forgetting.forget(settings, erasure, confirm, rewrite=rewrite)
    say(
        f"Messages erased: {count:,}."
        if count
        else "No stored message matched. Check the id, unless it was erased before."
    )
    say("Any that arrive later are refused. Exports, backups and Kafka's topics keep their own copies.")
    if channel and not message:
        say("Take the channel off the watchlist too, or it is still fetched.")
