"""The cluster's services, and its dead letters."""

from typing import Annotated

from typer import Option, Typer

from spillover.cli import options
from spillover.cli.terminal import say

app = Typer()
worker = Typer(no_args_is_help=True, help="Run one of the cluster's workers. Start several to share its work.")
letters = Typer(no_args_is_help=True, help="Deal with the Kafka records that a worker could not use.")
app.add_typer(worker, name="worker")
app.add_typer(letters, name="dead-letters")

KeepGoing = Annotated[
    bool, Option("--keep-going", help="Move failing records to the dead letters even when most of them fail")
]


def _stream(name: str, keep_going: bool) -> None:
    from spillover.runtime.cluster import workers
    from spillover.settings import load_settings

    workers.stream(name, load_settings(), keep_going=keep_going)


@worker.command()
def scoring(keep_going: KeepGoing = False) -> None:
    """Attach toxicity and construct scores to the messages in Kafka."""
    _stream("scoring", keep_going)


@worker.command()
def windowing(keep_going: KeepGoing = False) -> None:
    """Store scored messages, and send the 5-minute windows that they touch."""
    _stream("windowing", keep_going)


@worker.command()
def estimator(method: options.Method = None, signal: options.Signal = None) -> None:
    """Keep the rolling network, the alerts and the constructs up to date. A second one stands by."""
    from spillover.runtime.cluster import workers
    from spillover.settings import load_settings

    workers.estimator(load_settings(estimation={"method": method, "signal": signal}))


@worker.command()
def simulation() -> None:
    """Feed in a simulated election, to try a cluster out. Refuses a store that holds real messages."""
    from spillover.runtime.cluster.simulation import run_simulation
    from spillover.settings import load_settings

    run_simulation(load_settings())


@app.command()
def serve(port: options.Port = None) -> None:
    """Serve the console and /metrics from the store, without estimating."""
    from spillover.runtime.cluster import workers
    from spillover.settings import load_settings

    workers.serve(load_settings(port=port))


@letters.command("list")
def list_letters() -> None:
    """Print each one's origin and reason as a line of JSON, oldest first."""
    import json

    from spillover.runtime.cluster import dead_letters
    from spillover.settings import load_settings

    found = dead_letters.waiting(load_settings())
    for letter in found:
        print(json.dumps(vars(letter), default=lambda time: time.isoformat()))
    say(f"Dead letters: {len(found):,}.")


@letters.command()
def replay() -> None:
    """Send them back to their topics, once the cause is mended."""
    from spillover.runtime.cluster import dead_letters
    from spillover.settings import load_settings

    sent, kept = dead_letters.replay(load_settings())
    say(f"Sent back: {sent:,}. Still unreadable, and kept: {kept:,}.")


@letters.command()
def discard() -> None:
    """Give them all up."""
    from spillover.runtime.cluster import dead_letters
    from spillover.settings import load_settings

    say(f"Discarded: {dead_letters.discard(load_settings()):,}.")
