"""network.gexf: every channel and the established edges, for Gephi."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import networkx as nx

from spillover.records import Network, Record

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def _xml(text: str) -> str:
    """XML has no way to write most control characters. Spelling them out keeps two such names apart."""
    return _NOT_XML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _attributes(record: Record, *without: str) -> dict[str, Any]:
    """GEXF has no null, and a column keeps the type of its first value, so 0 must be 0.0 where a float is declared."""
    declared = msgspec.convert(msgspec.to_builtins(record), type(record))
    known = {name: value for name, value in msgspec.structs.asdict(declared).items() if value is not None}
    return {
        name: _xml(value) if isinstance(value, str) else value for name, value in known.items() if name not in without
    }


def write_gexf(network: Network, path: Path, simulated: bool, label: Callable[[str], str] = str) -> None:
    title = f"{'Simulated ' * simulated}{network.signal} network ({network.method})"
    graph = nx.DiGraph(name=title)
    mark = {"simulated": True} if simulated else {}
    for channel in network.channels:
        graph.add_node(
            _xml(channel.channel), label=_xml(label(channel.channel)), **_attributes(channel, "channel"), **mark
        )
    for edge in network.edges:
        figures = _attributes(edge, "source", "target", "established", "evidence")
        graph.add_edge(_xml(edge.source), _xml(edge.target), weight=edge.strength, **figures, **mark)
    nx.write_gexf(graph, path)
