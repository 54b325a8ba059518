"""The recipe of Kiddle, Törnberg and Trilling (2024), doi:10.1007/s42001-023-00239-2, by our own engine."""

from spillover.estimation.method import Findings, Spread, serially
from spillover.estimation.paper.recipe import follow_recipe
from spillover.estimation.paper.selection import transfers
from spillover.estimation.series import Series
from spillover.settings import EstimationSettings


def find_edges(
    series: Series,
    settings: EstimationSettings,
    spread: Spread = serially,
    standing: frozenset[tuple[str, str]] | None = None,
) -> Findings:
    """The backbone of the slices' transfers. It moves only when a slice ends, so it has no use for `standing`."""
    return follow_recipe(series, settings, spread, transfers)
