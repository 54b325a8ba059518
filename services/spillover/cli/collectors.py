"""Commands that set the collectors up, and retire them."""

from typing import Annotated, Literal

from typer import Argument, Exit, Typer, prompt

from spillover.cli.terminal import say

TERMS = (
    "Before you collect, check Telegram's API terms (core.telegram.org/api/terms), which restrict the use of its data "
    "with machine-learning models, and your legal basis for processing other people's messages."
)

app = Typer()
telegram = Typer(no_args_is_help=True, help="Set up the Telegram account that collects.")
app.add_typer(telegram, name="telegram")


@telegram.command()
def login() -> None:
    """Log in with a phone number, a code and any two-step password, and save the session."""
    from spillover.ingest.telegram.login import log_in
    from spillover.settings import load_settings

    say(TERMS)
    path = log_in(load_settings(), lambda question, hidden: prompt(question, hide_input=hidden, err=True))
    say(f"Logged in. Whoever has {path} has the account: keep it private, and use it from one machine only.")


@app.command()
def check() -> None:
    """Try the credentials and each entry of the watchlist, and say what is wrong with which."""
    from spillover.runtime.collectors import watchlist
    from spillover.settings import load_settings

    good = True
    for finding in watchlist.check(load_settings()):
        say(f"{'ok    ' if finding.good else 'FAILED'}  {finding.subject}: {finding.text}")
        good &= finding.good
    raise Exit(0 if good else 1)


@app.command()
def retire(platform: Annotated[Literal["telegram", "x"], Argument(help="Whose collector")]) -> None:
    """Stop expecting a collector that you have stopped for good. Its messages and cursors are kept."""
    from spillover.runtime.collectors import retirement
    from spillover.settings import load_settings

    retirement.retire(load_settings(), platform)
    say(f"The {platform} collector is no longer expected. If it is still running, or starts again, it is once more.")
