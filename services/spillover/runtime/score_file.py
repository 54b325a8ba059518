"""Adding scores to a table, batch by batch, so that memory does not grow with the file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import Table, expand
from spillover.presentation.files import replacing
from spillover.presentation.tables import write_csv
from spillover.progress import Progress
from spillover.runtime.scoring import TASK, Scoring
from spillover.settings import Settings

KEPT = "kept the input's toxicity"
_ROWS = 5_000


def score_files(
    paths: Sequence[Path], out: Path, settings: Settings, progress: Progress, *, replace: bool
) -> Counter[str]:
    """Writes every row, in order, and counts them: `scored`, `KEPT`, or why they are unscored or left out."""
    if out.suffix.lower() != ".csv":
        raise SpilloverError(f"--out {out} must end in .csv.")
    scoring, constructs, outcomes = Scoring(settings, progress), None, Counter[str]()
    if settings.constructs.model:
        from spillover.scoring.constructs import ConstructScorer, Vectors

        constructs = ConstructScorer(Vectors.load(settings.constructs.model), settings.constructs)
    files = expand(paths)
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as partial, partial.open("wb") as file:
        for table, rows in _batches(files, settings, outcomes):
            texts = table.text(rows[table.roles["text"]])
            if "toxicity" in table.roles and not replace:
                outcomes[KEPT] += len(rows)
            else:
                scores = scoring.texts(texts)
                outcomes.update(scores["unscored"].fill_null("scored"))
                rows = _with_scores(rows.drop(table.roles.get("toxicity", [])), scores)
            if constructs:
                rows = rows.with_columns(constructs.score(texts))
            write_csv(rows, file, header=not file.tell())
            progress(TASK, outcomes.total(), None)
    return outcomes


def _batches(files: Sequence[Path], settings: Settings, outcomes: Counter[str]) -> Iterator[tuple[Table, pl.DataFrame]]:
    header = None
    for table in (Table(file, settings.input) for file in files):
        table.require("text")
        header = header or table.header
        if set(table.header) != set(header):
            raise SpilloverError(f"{table.path} and {files[0]} have different columns. Score them one at a time.")
        for batch in table.batches:
            rows = batch.select(
                table.text(batch[name]) if batch[name].dtype.is_nested() else batch[name] for name in header
            )
            yield from ((table, rows.slice(at, _ROWS)) for at in range(0, len(rows) or 1, _ROWS))
        outcomes.update({f"left out, {reason}": count for reason, count in table.skipped.items()})


def _with_scores(rows: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """The user's own `language` column is not written over."""
    language = "detected_language" if "language" in rows.columns else "language"
    return rows.with_columns(scores["toxicity"], scores["language"].alias(language), scores["unscored"])
