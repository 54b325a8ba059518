"""The messages behind each edge."""

from collections.abc import Iterable, Sequence

import polars as pl

from spillover.records import Edge

_PAIRS = pl.Schema(
    {
        "source": pl.String(),
        "target": pl.String(),
        "established": pl.Boolean(),
        "weight": pl.Float64(),
        "source_id": pl.String(),
        "target_id": pl.String(),
    }
)


def message_pairs(edges: Sequence[Edge], parts: Iterable[pl.DataFrame], signal: str) -> pl.DataFrame:
    """One row a pair, in the edges' order, with each side's time, score and text. Those are null if it is gone."""
    rows = [
        (edge.source, edge.target, edge.established, pair.weight, pair.source_id, pair.target_id)
        for edge in edges
        for pair in edge.evidence
    ]
    pairs = pl.DataFrame(rows, _PAIRS, orient="row")
    ids = pl.concat([pairs["source_id"], pairs["target_id"]]).implode()
    found = (
        part.select("channel", "id", "time", "text", score=signal).filter(pl.col("id").is_in(ids)) for part in parts
    )
    # Through rows, because a filtered frame keeps all of its part's text in memory.
    cited = pl.concat(pl.DataFrame(part.rows(), part.schema, orient="row") for part in found)
    for side in ("source", "target"):
        details = cited.unique(["channel", "id"], keep="first").select(
            pl.col("channel").alias(side), pl.col("id", "time", "score", "text").name.prefix(f"{side}_")
        )
        pairs = pairs.join(details, on=[side, f"{side}_id"], how="left", maintain_order="left")
    return pairs
