"""An established edge. `news` keeps those that are new."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial

from spillover.alerting.hits import MOST_EVIDENCE, Account, Hit, Subject, shown
from spillover.records import Channel, Edge, Network

CALM = timedelta(hours=6)
"""How long a change in the network stays open."""
_VERBS = {1: "follows", -1: "moves against", 0: "depends on"}


def edges(network: Network, directory: Mapping[str, Channel]) -> Iterator[Hit]:
    for edge in network.edges:
        subject = Subject("edge", "channel", edge.source, network.signal, edge.target)
        account = partial(_account, edge, network.signal, directory)
        yield Hit(subject, network.end, network.end, CALM, "normal", 0, account)


def _account(edge: Edge, signal: str, directory: Mapping[str, Channel]) -> Account:
    pairs = (((edge.source, pair.source_id), (edge.target, pair.target_id)) for pair in edge.evidence)
    return Account(
        reason=(
            f"A new edge: {signal} in {shown(edge.target, directory)} {_VERBS[edge.sign]} that in "
            f"{shown(edge.source, directory)} after about {edge.lag_minutes} minutes (q = {edge.q_value:.1g})."
        ),
        others=(edge.target,),
        value=edge.strength,
        evidence=tuple(dict.fromkeys(message for pair in pairs for message in pair))[:MOST_EVIDENCE],
    )
