"""The shape of a weighted, directed graph. Nodes are numbers, and only those with an edge belong to it."""

from collections.abc import Hashable, Mapping, Sequence

import networkx as nx
import numpy as np

Link = tuple[int, int, float]
"""Source, target and weight."""

_TRIALS = 10


def to_graph(links: Sequence[Link]) -> nx.DiGraph:
    """Built in the order of the nodes' numbers, since Infomap's answer and a sum's last digits follow that order."""
    graph = nx.DiGraph()
    graph.add_nodes_from(sorted({node for link in links for node in link[:2]}))
    graph.add_weighted_edges_from(sorted(links))
    return graph


def pagerank(graph: nx.DiGraph) -> dict[int, float]:
    """Ranks the nodes that the edges lead to."""
    return dict(nx.pagerank(graph, tol=1e-10, max_iter=1000))


def communities(graph: nx.DiGraph, seed: int) -> dict[int, int]:
    """Each node's Infomap module (Rosvall and Bergstrom 2008), numbered from 1 by falling flow."""
    import infomap

    # Infomap takes seeds from 1, in 31 bits.
    found = infomap.run(
        list(graph.edges(data="weight")), directed=True, two_level=True, num_trials=_TRIALS, seed=seed % 2**30 + 1
    )
    return dict(found.modules())


def modularity(graph: nx.DiGraph, community: Mapping[int, int]) -> float:
    """Leicht and Newman's (2008), with weights."""
    groups = [members for _, members in sorted(nx.utils.groups(community).items())]
    return float(nx.community.modularity(graph, groups)) if len(groups) > 1 else 0.0


def assortativity(
    graph: nx.DiGraph, of_source: Mapping[int, float | None], of_target: Mapping[int, float | None] | None = None
) -> float | None:
    """The correlation, over the edges, of a figure at their two ends. `None` if either end's does not vary."""
    of_target = of_source if of_target is None else of_target
    pairs = [(of_source[source], of_target[target]) for source, target in graph.edges]
    ends = np.array([pair for pair in pairs if None not in pair], float).T
    if not ends.size or np.any(np.ptp(ends, axis=1) <= 1e-9 * np.abs(ends).max()):
        return None
    return float(np.corrcoef(ends)[0, 1])


def label_assortativity(graph: nx.DiGraph, label: Mapping[int, Hashable | None]) -> float | None:
    """Newman's (2003), over the edges whose two ends have a label. `None` unless the labels differ somewhere."""
    pairs = [(label[source], label[target]) for source, target in graph.edges]
    pairs = [pair for pair in pairs if None not in pair]
    if len({name for pair in pairs for name in pair}) < 2:
        return None
    sources, targets = zip(*pairs, strict=True)
    alike = sum(source == target for source, target in pairs) / len(pairs)
    by_chance = sum(sources.count(name) * targets.count(name) for name in set(sources)) / len(pairs) ** 2
    return (alike - by_chance) / (1 - by_chance)
