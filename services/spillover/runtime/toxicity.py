"""Measuring and fitting the toxicity model on an operator's labelled file."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import Table, expand
from spillover.presentation.files import replacing
from spillover.progress import Progress
from spillover.scoring.toxicity import load_scorer
from spillover.scoring.toxicity.evaluation import labelled, measure, measure_by_language
from spillover.scoring.toxicity.files import fingerprint
from spillover.scoring.toxicity.fitting import FOLDS, fit_head
from spillover.settings import Settings

_LANGUAGE_COLUMNS = ("language", "lang")


def evaluate(paths: Sequence[Path], labels: str, settings: Settings, progress: Progress) -> tuple[str, pl.DataFrame]:
    """The model's version, and its figures by language: the file's own, where it has a column for that."""
    rows = _read(paths, labels, settings)
    scorer = load_scorer(settings, progress)
    scores = scorer.score(rows["text"], progress)
    given = [rows[name] for name in _LANGUAGE_COLUMNS if name in rows.columns]
    scores = scores.with_columns(rows["label"], language=pl.coalesce(*given, "language"))
    return scorer.version, measure_by_language(scores)


def fit(
    paths: Sequence[Path], labels: str, out: Path | None, settings: Settings, progress: Progress
) -> tuple[Path, pl.DataFrame, str]:
    """Writes a head. Returns its path, the figures before and after, and what they come to."""
    if out and out.resolve() in [path.resolve() for path in expand(paths)]:
        raise SpilloverError(f"--out {out} is the labelled file itself. Give the head a file of its own.")
    rows = _read(paths, labels, settings)
    unfitted = settings.model_copy(update={"toxicity": settings.toxicity.model_copy(update={"head": None})})
    result = fit_head(load_scorer(unfitted, progress), rows, progress)
    out = out or settings.models / f"head-{fingerprint(result.head.weights.tobytes())}.safetensors"
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as partial:
        result.head.save(partial)
    figures = pl.DataFrame(
        [{"head": name, **measure(result.rows.rename({name: "toxicity"}))} for name in ("before", "after")]
    ).with_columns(rows=len(rows), unscored=len(rows) - len(result.rows))
    verdict = "closer to" if figures["brier"][1] < figures["brier"][0] else "NO closer to"
    return out.resolve(), figures, f"On unseen rows ({FOLDS} folds), the new head's scores are {verdict} your labels."


def as_text(figures: pl.DataFrame) -> str:
    cells = [[name.replace("_", " ") for name in figures.columns], *([*map(_cell, row)] for row in figures.rows())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else "".join(filter(str.isprintable, str(value)))


def _read(paths: Sequence[Path], labels: str, settings: Settings) -> pl.DataFrame:
    return pl.concat((_read_one(path, labels, settings) for path in expand(paths)), how="diagonal_relaxed")


def _read_one(path: Path, labels: str, settings: Settings) -> pl.DataFrame:
    table = Table(path, settings.input)
    table.require("text")
    rows = pl.concat(table.batches)
    if labels not in rows.columns:
        raise SpilloverError(f"{path} has no column {labels!r}. Name its column of labels with --label-column.")
    languages = [table.text(rows[name]) for name in _LANGUAGE_COLUMNS if name in rows.columns]
    text = table.text(rows[table.roles["text"]])
    return labelled(pl.DataFrame([text.alias("text"), rows[labels].alias("label"), *languages]), str(path))
