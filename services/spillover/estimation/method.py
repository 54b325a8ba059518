"""What every method of finding edges takes and gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from spillover.estimation.series import Series
from spillover.records import Edge
from spillover.settings import EstimationSettings

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Spread(Protocol):
    """Gives `work(shared, item)` for each item, in order, on whatever threads or machines the driver has.

    `work` is a module-level function that changes nothing in `shared`. Items do not depend on the number of workers,
    so neither does the result.
    """

    def __call__(
        self, work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> list[Result]: ...


def serially(work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]) -> list[Result]:
    """Spread over nothing but the calling thread."""
    return [work(shared, item) for item in items]


@dataclass(frozen=True)
class Findings:
    leads: Sequence[Edge]
    """Every established edge, then up to `settings.leads` other pairs, best first."""
    not_tested: Mapping[str, str]
    """For each channel that was not tested as a target, why."""
    detectable_effects: Mapping[str, float] = field(default_factory=dict)
    shifted_edges: int | None = None


class FindEdges(Protocol):
    """A method. It accepts any series, even one with no channel, and its result depends on nothing else.

    `standing` is `None` in batch. Live, it holds the (source, target) edges of the previous tick.
    """

    def __call__(
        self,
        series: Series,
        settings: EstimationSettings,
        spread: Spread = serially,
        standing: frozenset[tuple[str, str]] | None = None,
    ) -> Findings: ...
