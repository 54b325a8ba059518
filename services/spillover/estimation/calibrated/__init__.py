"""The default method: Gaussian transfer entropy, tested so that data without edges shows none.

For each target, `rows` keeps the bins in which it posted, and `baseline` predicts them from its own habits and from
`news`, which is everyone's or that of one of the `circles`. `screen` looks for sources whose `traces` predict the
rest, and the clearest of them give `lessons`. `selection` tests the likeliest given each other, `priors` weighs the
pairs, and `discovery` draws the line. `others` measures the pairs of the other methods in the same way.
"""

from spillover.estimation.calibrated.steps import find_edges

__all__ = ["find_edges"]
