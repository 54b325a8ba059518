"""Adding scores to a table, batch by batch, so that memory does not grow with the file."""

from collections import Counter
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import Table
from spillover.ingest.files.columns import LINE
from spillover.presentation.files import replacing
from spillover.presentation.tables import write_csv
from spillover.progress import Progress
from spillover.runtime.scoring import TASK, Scoring
from spillover.settings import Settings

KEPT = "kept the input's toxicity"
_ROWS = 5_000


def score_file(path: Path, out: Path, settings: Settings, progress: Progress, *, replace: bool) -> Counter[str]:
    """Writes every row, in order, and counts them: `scored`, `KEPT`, or why they are unscored."""
    if out.suffix.lower() != ".csv":
        raise SpilloverError(f"--out {out} must end in .csv.")
    table = Table(path, settings.input)
    table.require("text")
    scoring, constructs, outcomes = Scoring(settings, progress), None, Counter[str]()
    if settings.constructs.model:
        from spillover.scoring.constructs import ConstructScorer, Vectors

        constructs = ConstructScorer(Vectors.load(settings.constructs.model), settings.constructs)
    batches = (batch.slice(at, _ROWS) for batch in table.batches for at in range(0, len(batch) or 1, _ROWS))
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as partial, partial.open("wb") as file:
        for batch in batches:
            texts = table.text(batch[table.roles["text"]])
            rows = batch.drop(LINE)
            rows = rows.with_columns(table.text(column) for column in rows if column.dtype.is_nested())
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


def _with_scores(rows: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """The user's own `language` column is not written over."""
    language = "detected_language" if "language" in rows.columns else "language"
    return rows.with_columns(scores["toxicity"], scores["language"].alias(language), scores["unscored"])
