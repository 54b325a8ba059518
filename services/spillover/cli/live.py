"""Commands that keep a live system."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from spillover.cli import options
from spillover.cli.summaries import say_inputs
from spillover.cli.terminal import say, show_progress

if TYPE_CHECKING:
    from spillover.records import Input

app = Typer()


@app.command()
def demo(
    port: options.Port = None,
    browser: Annotated[bool, Option(help="Open the page")] = True,
    speed: Annotated[float, Option(min=1, max=3600, help="Simulated seconds each second")] = 120,
) -> None:
    """Run the whole system on a simulated election. Your own store is not touched."""
    import webbrowser
    from threading import Thread

    from spillover.runtime.demo import run_demo
    from spillover.settings import load_settings

    def started(address: str) -> None:
        say(f"Simulated election at {address} (metrics at /metrics). Ctrl+C stops it.")
        if browser:
            # A text browser would not return until it is closed.
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with show_progress() as progress:
        run_demo(load_settings(port=port), speed, progress, started)


@app.command()
def run(
    replay: Annotated[list[Path] | None, Option(metavar="FILE", help="Feed in a file's messages, in order")] = None,
    speed: Annotated[
        float | None, Option(min=0.001, max=1e6, help="Replayed seconds each second (default: as fast as it goes)")
    ] = None,
    once: Annotated[
        bool, Option("--once", help="Exit when the replay is stored and the network is up to date")
    ] = False,
    port: options.Port = None,
    method: options.Method = None,
    signal: options.Signal = None,
    column: options.Columns = None,
    date_order: options.DateOrder = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = None,
) -> None:
    """Keep the store's rolling network up to date, and serve the console and /metrics."""
    from spillover.runtime import live
    from spillover.settings import load_settings

    def started(address: str, inputs: tuple["Input", ...]) -> None:
        say_inputs(inputs)
        say(f"Live at {address} (metrics at /metrics). Ctrl+C stops it.")

    settings = load_settings(
        port=port,
        estimation={"method": method, "signal": signal},
        input=options.reading(column, encoding, date_order, timezone),
    )
    with show_progress() as progress:
        live.run(settings, replay or [], speed, progress, started, once=once)


@app.command()
def rescore() -> None:
    """Bring the store's scores up to date after a change of toxicity model. Safe to interrupt."""
    from spillover.runtime import pipeline
    from spillover.settings import load_settings

    with show_progress() as progress:
        count = pipeline.rescore(load_settings(), progress)
    say(f"Rescored {count:,} messages.")
