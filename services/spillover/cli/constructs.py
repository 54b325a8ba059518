"""`spillover constructs`: train word vectors, and study the constructs that they give."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option, Typer

from spillover.cli import options
from spillover.cli.terminal import say, show_progress

if TYPE_CHECKING:
    from spillover.presentation.constructs.study import Study
    from spillover.runtime.construct_studies.groups import Grouping
    from spillover.settings import Settings

app = Typer(no_args_is_help=True, help="Name a concept in a few words, and score every message for it.")

_DEFINING = "Defining constructs"

Model = Annotated[
    Path | None,
    Option("--model", "--constructs", help="A model from `spillover constructs train` (default: train on the file)"),
]
Names = Annotated[list[str] | None, Option("--construct", metavar="NAME", help="Which construct; may be repeated")]
Define = Annotated[
    list[str] | None,
    Option(metavar="NAME=WORDS", help='Such as "fraud=rigged + stolen - theft"', rich_help_panel=_DEFINING),
]
Language = Annotated[
    str | None,
    Option(help="Of the default constructs' words, such as nl (default: the corpus's)", rich_help_panel=_DEFINING),
]
PlainMean = Annotated[
    bool, Option("--plain-mean", help="The paper's recipe: two words, and no weights", rich_help_panel=_DEFINING)
]
By = Annotated[
    str | None,
    Option(
        metavar="COLUMN", help="Group by this column, or by the channels' `group`, `topic` or `kind` in the settings"
    ),
]
Groups = Annotated[
    list[str] | None, Option("--group", metavar="NAME=CHANNEL,CHANNEL", help="A group of channels; repeat it for each")
]


@app.command()
def train(
    files: options.Files,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder for the model", show_default=False)],
    seed: Annotated[
        int | None, Option(min=0, max=2**32 - 1, help="Give the same model each time, using one core")
    ] = None,
    previous: Annotated[
        Path | None, Option(metavar="MODEL", help="Keep the level and spread of this model's scores")
    ] = None,
    column: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Train word vectors on the text column of files."""
    from spillover.runtime.construct_studies.corpus import train_model

    settings = _settings(options.reading(column, encoding))
    with show_progress() as progress:
        vectors, notes = train_model(files, out, seed, previous, settings, progress)
    for note in notes:
        say(note)
    about = vectors.description
    say(f"Model {vectors.version}: {len(about.words):,} words from {about.messages:,} messages, in {out}")


@app.command()
def neighbours(
    files: options.Files,
    out: options.Out,
    model: Model = None,
    construct: Names = None,
    top: Annotated[int, Option(min=1, max=500, help="How many words")] = 20,
    min_words: Annotated[int, Option(min=1, help="The fewest different words of a top message")] = 5,
    define: Define = None,
    language: Language = None,
    plain_mean: PlainMean = False,
    column: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Show a construct's nearest words, its top messages, and words worth adding to it."""
    from spillover.runtime.construct_studies.neighbours import FILES, study
    from spillover.runtime.destination import check_destination

    check_destination(out, FILES, files)
    settings = _settings(options.reading(column, encoding), model, define, language, plain_mean)
    with show_progress() as progress:
        result = study(files, construct or [*_defined(define)], top, min_words, settings, progress)
    _publish(result, out)


@app.command()
def validate(
    files: options.Files,
    out: options.Out,
    model: Model = None,
    construct: Names = None,
    label: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column of labels; one named `label` is always used")
    ] = None,
    toxicity_sample: Annotated[
        int, Option(min=0, help="How many messages to score if the file has no toxicity; 0 leaves it out")
    ] = 10_000,
    define: Define = None,
    language: Language = None,
    plain_mean: PlainMean = False,
    column: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Measure how constructs agree with toxicity, sentiment and labels, beside the baseline of message length."""
    from spillover.runtime.construct_studies.validation import FILE, study
    from spillover.runtime.destination import check_destination

    check_destination(out, [FILE], files)
    settings = _settings(options.reading(column, encoding), model, define, language, plain_mean)
    with show_progress() as progress:
        result = study(files, construct or [*_defined(define)], label or (), toxicity_sample, settings, progress)
    _publish(result, out)


@app.command()
def compare(
    files: options.Files,
    out: options.Out,
    by: By = None,
    group: Groups = None,
    construct: Annotated[str | None, Option(metavar="NAME", help="Which construct (default: political_hate)")] = None,
    top: Annotated[int, Option(min=1, max=500, help="How many of each group's nearest words")] = 70,
    seeds: Annotated[int, Option(min=2, help="How many models to train for each group")] = 3,
    define: Define = None,
    language: Language = None,
    plain_mean: PlainMean = False,
    column: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Train a model for each group of channels, and list the words that only one group ties to a construct."""
    from spillover.runtime.construct_studies.comparison import FILE, study
    from spillover.runtime.destination import check_destination

    check_destination(out, [FILE], files)
    settings = _settings(options.reading(column, encoding), None, define, language, plain_mean)
    name = construct or next(iter(_defined(define)), "political_hate")
    with show_progress() as progress:
        result = study(files, name, _grouping(by, group), top, seeds, settings, progress)
    _publish(result, out)


@app.command()
def timeline(
    files: options.Files,
    out: options.Out,
    model: Model = None,
    construct: Names = None,
    by: By = None,
    group: Groups = None,
    every: Annotated[Literal["hour", "day", "week"], Option(help="The length of a period")] = "day",
    election: Annotated[
        list[datetime] | None, Option(formats=["%Y-%m-%d"], metavar="DATE", help="A day to mark (UTC); may be repeated")
    ] = None,
    define: Define = None,
    language: Language = None,
    plain_mean: PlainMean = False,
    column: options.Columns = None,
    date_order: options.DateOrder = None,
    timezone: options.Timezone = None,
    encoding: options.Encoding = None,
) -> None:
    """Chart a construct over time, by group, with an election day marked."""
    from spillover.runtime.construct_studies.timeline import FILE, study
    from spillover.runtime.destination import check_destination

    check_destination(out, [FILE], files)
    settings = _settings(options.reading(column, encoding, date_order, timezone), model, define, language, plain_mean)
    days = [day.replace(tzinfo=UTC) for day in election or ()]
    with show_progress() as progress:
        result = study(files, construct or [*_defined(define)], _grouping(by, group), every, days, settings, progress)
    _publish(result, out)


def _settings(
    reading: dict[str, Any],
    model: Path | None = None,
    define: list[str] | None = None,
    language: str | None = None,
    plain_mean: bool = False,
) -> "Settings":
    from spillover.settings import load_settings

    constructs = {"model": model, "define": _defined(define), "language": language, "plain_mean": plain_mean or None}
    return load_settings(input=reading, constructs=constructs)


def _defined(define: list[str] | None) -> dict[str, str]:
    return _named(define, "--define", '"fraud=rigged + stolen"')


def _grouping(by: str | None, groups: list[str] | None) -> "Grouping":
    from spillover.runtime.construct_studies.groups import Grouping

    named = _named(groups, "--group", "news=first_channel,second_channel")
    return Grouping(
        by, {name: [channel.strip() for channel in channels.split(",")] for name, channels in named.items()}
    )


def _named(values: list[str] | None, option: str, example: str) -> dict[str, str]:
    parts = [value.partition("=") for value in values or ()]
    named = {name.strip(): value.strip() for name, _, value in parts}
    if len(named) < len(parts) or not all(name and value for name, value in named.items()):
        raise BadParameter(f"give each a name of its own and a value, as in {example}", param_hint=option)
    return named


def _publish(study: "Study", out: Path) -> None:
    from spillover.presentation.constructs.study import as_text, write

    page = write(study, out)
    print(as_text(study), flush=True)
    say(f"Charts: {page}. Tables: {', '.join(study.files)}, beside it.")
