"""The disparity filter of Serrano, Boguñá and Vespignani (2009)."""

import polars as pl

ALPHA = 0.05


def disparity() -> pl.Expr:
    """For rows of `source`, `target` and `count`: the chance of so large a share of a total split at random.

    It is the smaller of the edge's chances as an out-edge and as an in-edge. A channel's only edge has no disparity.
    """
    count = pl.col("count")
    return pl.min_horizontal(((1 - count / count.sum()) ** (pl.len() - 1)).over(end) for end in ("source", "target"))
