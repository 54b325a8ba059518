"""`spillover constructs compare`."""

from collections.abc import Sequence
from pathlib import Path

from spillover.errors import SpilloverError
from spillover.ingest.files import read_table
from spillover.presentation.constructs.comparison import findings
from spillover.presentation.constructs.study import Study
from spillover.progress import Progress
from spillover.runtime.construct_studies.corpus import named, small_corpus
from spillover.runtime.construct_studies.groups import Grouping
from spillover.scoring.constructs.comparison import DRAWN_SHARE, compare, train_groups
from spillover.scoring.constructs.definitions import check_name
from spillover.settings import Settings

FILE = "comparison.csv"


def study(
    paths: Sequence[Path], name: str, grouping: Grouping, top: int, seeds: int, settings: Settings, progress: Progress
) -> Study:
    if not grouping:
        raise SpilloverError('Say which groups to compare: --by COLUMN, or --group "NAME=channel,channel" for each.')
    check_name(name, settings.constructs)
    rows = read_table(paths, settings.input)
    groups, left_out = grouping.assign(rows, settings)
    texts = {group: rows["text"].filter(groups == group) for group in groups.drop_nulls().unique().sort()}
    if len(texts) < 2:
        raise SpilloverError(f"There is only one group, {next(iter(texts))}. A comparison needs two or more.")
    models = train_groups(texts, name, settings.constructs, range(seeds), progress)
    result = compare(models, name, settings.constructs, top)
    notes = [
        f"Messages: {named(paths)}. Each group has a model for each of {seeds} seeds, each from a random "
        f"{DRAWN_SHARE:.0%} of its messages.",
        *left_out,
    ]
    for group, messages in texts.items():
        notes.append(f"{group}: {messages.count():,} messages; {name} = {result.constructs[group]}")
        notes += small_corpus(f"the group {group}", messages.count(), settings)
    notes.append("Some words hold by chance, even between two random halves of one group. Read the list as a whole.")
    found = findings(name, result.words, list(models), result.shared, top)
    return Study("compare", f"What {name} means to each group", found, {FILE: result.words}, notes)
