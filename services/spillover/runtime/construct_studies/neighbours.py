"""`spillover constructs neighbours`."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from spillover.ingest.files import read_table
from spillover.presentation.constructs.neighbours import findings
from spillover.presentation.constructs.study import Study
from spillover.progress import Progress
from spillover.runtime.construct_studies.corpus import load_scorer, provenance
from spillover.scoring.constructs.neighbours import nearest_words, suggestions, top_messages
from spillover.settings import Settings

_MESSAGES = 10
_SUGGESTIONS = 10
FILES = ("neighbours.csv", "top_messages.csv", "suggestions.csv")


def study(
    paths: Sequence[Path], names: Sequence[str], top: int, min_words: int, settings: Settings, progress: Progress
) -> Study:
    rows = read_table(paths, settings.input)
    rows = rows.select(name for name in ("channel", "id", "text") if name in rows.columns)
    scorer = load_scorer(rows["text"], names, settings, progress)
    scores = scorer.score(rows["text"])
    tables = {
        construct.name: (
            nearest_words(scorer.space, construct).head(top),
            top_messages(rows, scores[construct.name], _MESSAGES, min_words),
            suggestions(scorer, construct, rows["text"], scores[construct.name], _SUGGESTIONS),
        )
        for construct in scorer.constructs
    }
    files = {
        file_name: pl.concat(
            parts[number].select(pl.lit(name).alias("construct"), pl.all()) for name, parts in tables.items()
        )
        for number, file_name in enumerate(FILES)
    }
    found = [finding for name, parts in tables.items() for finding in findings(name, *parts)]
    return Study("neighbours", "What the constructs are near", found, files, provenance(paths, scorer, settings))
