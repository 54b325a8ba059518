"""What a network's clear edges teach about how to look for its faint ones: empirical Bayes.

Data without edges has no clear ones, so it is tested as if this step did not exist.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from spillover.estimation.calibrated.baseline import Baseline
from spillover.estimation.calibrated.loops import Floats, Singles
from spillover.estimation.calibrated.rows import Rows, Scores
from spillover.estimation.calibrated.screen import Screened
from spillover.estimation.calibrated.significance import squares
from spillover.estimation.calibrated.traces import Trace

FEWEST = 3
"""Clear edges from which anything is learnt. One or two would mostly teach the test to favour themselves."""
CHANCE = 0.05
"""How many pairs in a run may look clear by chance, for each trace."""
HABIT, KEPT = 5, 0.25
"""How many clear edges the traces' usual budgets count for, and the share of its own that each always keeps."""
BEND_SD = 0.2
"""Of the bend, before any edge is seen."""
MOST_BEND = 0.25
"""Up to this, scores within 2 SDs keep their order. Those beyond are bent no further."""


class Clear(NamedTuple):
    base: Baseline
    source: int
    trace: int
    lag: int


def clear_edges(bases: Sequence[Baseline], screened: Screened, shares: Floats) -> list[Clear]:
    """Each target's best source, where the screen leaves little doubt of it."""
    found, needed = [], -ndtri(CHANCE / max(int(np.count_nonzero(shares)), 1))
    for place, base in enumerate(bases):
        z = screened.z[:, place] * (shares[place] > 0)
        trace, source = map(int, np.unravel_index(z.argmax(), z.shape))
        if z[trace, source] > needed:
            found.append(Clear(base, source, trace, int(screened.lag[trace, place, source])))
    return found if len(found) >= FEWEST else []


def rebudgeted(traces: Sequence[Trace], clear: Sequence[Clear]) -> list[Trace]:
    """The traces, with more of the chance of error for those in which the clear edges show."""
    trust = min(len(clear) / (len(clear) + HABIT), 1 - KEPT)
    shown = np.bincount([edge.trace for edge in clear], minlength=len(traces)) / max(len(clear), 1)
    return [
        replace(trace, form=replace(trace.form, budget=(1 - trust) * trace.form.budget + trust * share))
        for trace, share in zip(traces, shown, strict=True)
    ]


def bent(
    clear: Sequence[Clear], traces: Sequence[Trace], rows: Rows, rest: Rows, scores: Scores, bases: list[Baseline]
) -> list[Baseline]:
    """The baselines with more say for the high scores or for the low ones, whichever the clear edges move.

    `rest` is the rows less the news, which would otherwise come back in through its square.
    """
    if not clear:
        return bases
    square = np.minimum((scores.normal - (rows.level - rest.level)[scores.row]) ** 2, (0.5 / MOST_BEND) ** 2)
    square = np.bincount(scores.row, square) / np.diff(scores.firsts)
    square = (square - (rows.total(square) / rows.counts)[rows.channel]).astype(np.float32)
    curves = {base.target: base.controls.clear(square[rows.of(base.target)] * base.root) for base in bases}
    bend = _bend(clear, traces, curves)
    return [replace(base, error=base.error + bend * curves[base.target]) for base in bases]


def _bend(clear: Sequence[Clear], traces: Sequence[Trace], curves: Mapping[int, Singles]) -> float:
    """How much of its square to add to a score for the clear edges to show best.

    If a source moves a normal score by m and its square by s, that is s / m over the square's variance.
    """
    evidence, precision = 0.0, BEND_SD**-2
    for base, source, trace, lag in clear:
        noise = float(squares(base.error))
        x = base.controls.clear(traces[trace].lagged(source, lag, base.bins) * base.root)
        square = curves[base.target] - base.error * (curves[base.target] @ base.error / noise)
        slope = float(x @ base.error / squares(x)) / (noise / len(x))
        evidence += slope * float(x @ square)
        precision += slope**2 * float(squares(x) * squares(square)) / len(x)
    return min(max(evidence / precision, -MOST_BEND), MOST_BEND)
