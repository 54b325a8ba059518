"""Which channels can be targets, and what everything but a source predicts of them."""

import numpy as np

from spillover.estimation.calibrated.baseline import Baseline, baselines
from spillover.estimation.calibrated.circles import circles
from spillover.estimation.calibrated.loops import Ints
from spillover.estimation.calibrated.news import news
from spillover.estimation.calibrated.rows import Rows, Scores
from spillover.estimation.calibrated.screen import screen, to_blocks
from spillover.estimation.calibrated.traces import HALF_HOUR, surprise_traces
from spillover.estimation.method import Spread

MIN_ROWS = 40
"""Bins in which a target must have posted."""


def targets_among(rows: Rows, scores: Scores) -> Ints:
    """The channels with enough rows and a score that varies."""
    return np.flatnonzero((rows.counts >= MIN_ROWS) & (scores.scale > 0))


def without_news(rows: Rows, targets: Ints, spread: Spread) -> tuple[list[Baseline], Rows]:
    """The targets' baselines, and the rows less everyone's news and their circle's."""
    everyone = news(rows)
    rest = rows.less(everyone.drive)
    bases = baselines(rows, rest, everyone.signs, {target: target for target in targets.tolist()})
    traces = surprise_traces(rest, [HALF_HOUR], 1)
    links = screen(traces, to_blocks(list(bases.values()), len(rows.counts)), spread).z[0][:, targets]
    drive = everyone.drive.copy()
    for circle in circles(links):
        members, places = rows.among(targets[circle])
        own = news(members.less(drive[places]))
        drive[places] += own.drive
        signs = [*(some[:, places] for some in everyone.signs), *own.signs]
        numbers = {target: number for number, target in enumerate(targets[circle].tolist())}
        # The old ones go first, to save memory.
        bases = {target: base for target, base in bases.items() if target not in numbers}
        bases |= baselines(members, members.less(drive[places]), signs, numbers)
    return [bases[target] for target in targets.tolist()], rows.less(drive)
