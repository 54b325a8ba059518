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
    if any(path.resolve() == out.resolve() and Table(path, settings.input).exported for path in files):
        raise SpilloverError(f"{out} is an export, most of whose columns the result would lack. Choose another --out.")
    keeping = not replace and any(_has_toxicity(Table(path, settings.input)) for path in files)
    with replacing(out) as partial, partial.open("wb") as file:
        for table, rows in _batches(files, settings, outcomes):
            texts = table.text(rows[table.roles["text"]])
            if keeping:
                outcomes[KEPT] += len(rows)
            else:
                scores = scoring.texts(texts)
                outcomes.update(scores["unscored"].fill_null("scored"))
                rows = _with_scores(rows.drop(table.roles.get("toxicity", [])), scores)
            if constructs:
                rows = (rows if replace else _set_aside(rows, constructs.names)).with_columns(constructs.score(texts))
            write_csv(rows, file, header=not file.tell())
            progress(TASK, outcomes.total(), None)
    return outcomes


def _has_toxicity(table: Table) -> bool:
    """A column without a number in it is waiting to be filled."""
    name = table.roles.get("toxicity")
    return name is not None and any(table.text(batch[name]).str.contains(r"\d").any() for batch in table.batches)


def _set_aside(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The user's own `hate` column may hold labels, so it becomes `input_hate`."""
    for name in set(names).intersection(rows.columns):
        aside = name
        while aside in rows.columns:
            aside = f"input_{aside}"
        rows = rows.rename({name: aside})
    return rows


def _batches(files: Sequence[Path], settings: Settings, outcomes: Counter[str]) -> Iterator[tuple[Table, pl.DataFrame]]:
    header = None
    for table in (Table(file, settings.input) for file in files):
        table.require("text")
        header = header or table.header
        if set(table.header) != set(header):
            raise SpilloverError(f"{table.path} and {files[0]} have different columns. Score them one at a time.")
        for batch in table.batches:
            rows = pl.DataFrame(
                table.text(column) if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration) else column
                for column in batch[header]
            )
            yield from ((table, rows.slice(at, _ROWS)) for at in range(0, len(rows) or 1, _ROWS))
        outcomes.update({f"left out, {reason}": count for reason, count in table.skipped.items()})


def _with_scores(rows: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    """The user's own `language` column is not written over."""
    language = "detected_language" if "language" in rows.columns else "language"
    return rows.with_columns(scores["toxicity"], scores["language"].alias(language), scores["unscored"])
