"""How well scores agree with labels."""

import numpy as np
import polars as pl

from spillover.errors import SpilloverError
from spillover.scoring.toxicity.model import Array

THRESHOLD = 0.5
_ANSWERS = {"true": "1", "yes": "1", "toxic": "1", "false": "0", "no": "0", "not toxic": "0", "non-toxic": "0"}
_BINS = 10


def labelled(rows: pl.DataFrame, source: str) -> pl.DataFrame:
    """The rows that have a `label`, with it as a Boolean. A share of raters counts as toxic from one half."""
    given = rows["label"].cast(pl.String).str.strip_chars().str.to_lowercase().fill_null("")
    shares = given.replace(_ANSWERS).cast(pl.Float64, strict=False)
    for row in ((given != "") & ~shares.is_between(0, 1).fill_null(False)).arg_true().head(1):
        raise SpilloverError(
            f"{source}, row {row + 1}: {given[row]!r} is not a label. Use 1 and 0, true and false, or a share."
        )
    rows = rows.with_columns(label=shares >= THRESHOLD).drop_nulls("label")
    if rows["label"].n_unique() < 2:
        raise SpilloverError(f"{source} needs both toxic and harmless rows. Check which column holds the labels.")
    return rows


def auc(labels: Array, scores: Array) -> float | None:
    """The chance that a toxic text outscores a harmless one, a tie counting half. `None` without both kinds."""
    toxic = labels.astype(bool)
    pairs = int(toxic.sum()) * int((~toxic).sum())
    ranks = pl.Series(scores).rank().to_numpy()
    return float((ranks[toxic].sum() - toxic.sum() * (toxic.sum() + 1) / 2) / pairs) if pairs else None


def measure(rows: pl.DataFrame) -> dict[str, float | None]:
    """Figures for rows with `label` and `toxicity`. Unscored rows are counted, and left out of the other figures."""
    scored = rows.drop_nulls("toxicity")
    labels, scores = scored["label"].cast(pl.Boolean).to_numpy(), scored["toxicity"].to_numpy()
    called = scores > THRESHOLD
    gaps = np.bincount(np.minimum(scores * _BINS, _BINS - 1).astype(int), scores - labels)
    return {
        "rows": len(rows),
        "unscored": len(rows) - len(scored),
        "toxic": _mean(labels),
        "auc": auc(labels, scores),
        "precision": _mean(labels[called]),
        "recall": _mean(called[labels]),
        "false_alarms": _mean(called[~labels]),
        "brier": _mean((scores - labels) ** 2),
        "calibration_error": float(np.abs(gaps).sum() / len(scored)) if len(scored) else None,
    }


def measure_by_language(rows: pl.DataFrame, fewest: int = 50) -> pl.DataFrame:
    """`measure` of all the rows, then of each language with at least `fewest` of them."""
    parts = sorted(rows.drop_nulls("language").partition_by("language"), key=lambda part: -len(part))
    groups = [("all", rows), *((part["language"][0], part) for part in parts if fewest <= len(part) < len(rows))]
    return pl.DataFrame([{"language": name, **measure(part)} for name, part in groups])


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None
