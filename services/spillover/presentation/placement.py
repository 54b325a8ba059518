"""Where each channel sits in the drawing of a network."""

from collections.abc import Iterable, Mapping

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

Places = Mapping[str, tuple[float, float]]

_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_ASPECT = 1.7
_SPARE = 1.25
"""Seats for each channel. The empty ones part the clusters, and take newcomers."""


def place(links: Iterable[tuple[str, str, float]], previous: Places | None = None) -> Places:
    """Linked channels near each other, and none on top of another, within -1 to 1 on both axes.

    A link is (channel, channel, how hard it pulls). While most channels have a `previous` place, they stay near it.
    """
    graph = nx.Graph()
    for source, target, pull in sorted(links, key=lambda link: (link[2], link)):
        graph.add_edge(source, target, length=1 / pull)
    if not graph:
        return {}
    kept = {name: previous[name] for name in graph if previous and name in previous}
    wanted = _beside_neighbours(graph, kept) if len(kept) >= 0.7 * len(graph) else _from_distances(graph)
    seats = _seats(len(graph))
    # A newcomer takes what is left, rather than push the others along.
    say = np.array([[1.0 if name in kept or not kept else 0.01] for name in graph])
    _, chosen = linear_sum_assignment(cdist(wanted, seats, "sqeuclidean") * say)
    return {name: (x, y) for name, (x, y) in zip(graph, seats[chosen].tolist(), strict=True)}


def _seats(channels: int) -> NDArray[np.float64]:
    """Evenly spaced like a sunflower's seeds, where no three are in line, so an edge seldom crosses a third channel."""
    # Their number moves in steps, so that one more channel seldom moves the rest.
    count = int(np.ceil(_SPARE ** np.ceil(np.log(channels * 1.1) / np.log(_SPARE))))
    turn = np.arange(int(count * _ASPECT))
    radius, angle = np.sqrt((turn + 0.5) / len(turn)), turn * _GOLDEN_ANGLE
    points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle) * _ASPECT])
    seats = points[np.argsort((points**4).sum(axis=1))[:count]]
    return np.asarray(seats / np.abs(seats).max(axis=0))


def _beside_neighbours(graph: nx.Graph, kept: Places) -> NDArray[np.float64]:
    def wish(name: str) -> NDArray[np.float64]:
        near = [kept[name]] if name in kept else [kept[other] for other in graph[name] if other in kept]
        return np.asarray(np.mean(near or [(0.0, 0.0)], axis=0))

    return np.array([wish(name) for name in graph])


def _from_distances(graph: nx.Graph) -> NDArray[np.float64]:
    """Stress majorisation (Gansner, Koren and North, 2004) from a classical scaling, so nothing is random."""
    far = nx.floyd_warshall_numpy(graph, weight="length")
    # Parts that nothing joins lie a little apart, and those with the shortest links come to the middle.
    shortest = np.array([min(link["length"] for link in graph[name].values()) for name in graph])
    outlying = (shortest > shortest.min()).astype(float)
    apart = min(far[np.isfinite(far)].max(), 2 * np.sqrt(len(graph))) + outlying + outlying[:, None]
    far = np.where(np.isinf(far), apart + 0.5, far)
    centred = far**2 - (far**2).mean(axis=0)
    values, vectors = np.linalg.eigh(-0.5 * (centred - centred.mean(axis=1, keepdims=True)))
    turn = np.arange(len(graph)) * _GOLDEN_ANGLE
    # The nudge parts channels that have the same neighbours.
    points = vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1])) + 0.1 * np.column_stack([np.cos(turn), np.sin(turn)])
    weights = np.divide(1, far**2, out=np.zeros_like(far), where=far > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    for _ in range(80):
        push = weights * far / np.maximum(cdist(points, points), 1e-9)
        points = solve @ (push.sum(axis=1, keepdims=True) * points - push @ points)
    return np.asarray(points / np.maximum(np.abs(points).max(axis=0), 1e-9))
