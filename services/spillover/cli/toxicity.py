"""`spillover toxicity`: measure a model on your own labels, and fit it to them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from spillover.cli import options
from spillover.cli.terminal import say, show_progress

app = Typer(no_args_is_help=True, help="Measure the toxicity model on your own labels, and fit it to them.")

Files = Annotated[list[Path], Argument(help="Tables with a text column and a label column", show_default=False)]
Labels = Annotated[
    str, Option(metavar="NAME", help="The column of labels: 1 or 0, true or false, or a share of raters")
]
Model = Annotated[str | None, Option(help="A hub name or a folder (default: the model in the settings)")]
Label = Annotated[str | None, Option(help="Which of that model's labels is toxicity")]


@app.command()
def evaluate(
    files: Files,
    label_column: Labels = "label",
    model: Model = None,
    label: Label = None,
    head: Annotated[Path | None, Option(help="A head from `spillover toxicity fit`")] = None,
    json: Annotated[bool, Option("--json", help="Print the figures as JSON")] = False,
    column: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Measure a model against a file's labels, in all and by language."""
    from spillover.runtime import toxicity
    from spillover.settings import load_settings

    chosen = {"model": model, "label": label, "head": head}
    settings = load_settings(input=options.reading(column, encoding), toxicity=chosen)
    with show_progress() as progress:
        version, figures = toxicity.evaluate(files, label_column, settings, progress)
    say(f"Model {version}. Precision, recall and false alarms are at the threshold of 0.5.")
    print(figures.write_json() if json else toxicity.as_text(figures))


@app.command()
def fit(
    files: Files,
    out: Annotated[
        Path | None, Option(metavar="HEAD", help="The file for the head (default: in the data folder)")
    ] = None,
    label_column: Labels = "label",
    model: Model = None,
    label: Label = None,
    column: options.Columns = None,
    encoding: options.Encoding = None,
) -> None:
    """Refit a model's head on a file's labels, and show what that gains on rows that it did not see."""
    from spillover.runtime import toxicity
    from spillover.settings import load_settings

    settings = load_settings(input=options.reading(column, encoding), toxicity={"model": model, "label": label})
    with show_progress() as progress:
        path, figures, advice = toxicity.fit(files, label_column, out, settings, progress)
    print(toxicity.as_text(figures), flush=True)
    say(f"{advice}\nTo use it, set SPILLOVER_TOXICITY__HEAD={path} and run `spillover rescore`.")
