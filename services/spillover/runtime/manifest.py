"""What made a batch's results."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version

import polars as pl

from spillover.frames import Analysis
from spillover.records import STRAY_GAP, Input, Manifest
from spillover.runtime.analysis import toxicity_models
from spillover.runtime.constructs import Constructed
from spillover.settings import Settings

_STRAY_SHARE = 0.01


def manifest_of(analysis: Analysis, constructed: Constructed, inputs: Sequence[Input], settings: Settings) -> Manifest:
    return Manifest(
        version=version("spillover"),
        simulated=analysis.simulated,
        inputs=tuple(inputs),
        messages=len(analysis.messages),
        skipped=dict(sum((Counter(source.skipped) for source in inputs), Counter[str]())),
        unscored=dict(sorted(analysis.messages["unscored"].drop_nulls().value_counts().rows())),
        models={
            "toxicity": toxicity_models(analysis.messages),
            "constructs": (constructed.version,) if constructed.version else (),
        },
        # Only what shapes the result: the rest holds addresses and secrets.
        settings=settings.model_dump(
            mode="json", include={"input", "toxicity", "constructs", "estimation", "channels"}
        ),
        seed=settings.estimation.seed,
        start=analysis.network.start,
        end=analysis.network.end,
        notes=(*constructed.notes, *_stray_dates(analysis.messages["time"])),
    )


def _stray_dates(times: pl.Series) -> list[str]:
    """A warning if a year of silence parts a few messages from the rest. `times` are in order."""
    few = _STRAY_SHARE * len(times)
    gaps = (times.diff() > STRAY_GAP).arg_true()
    first = max((at for at in gaps if at <= few), default=0)
    stop = min((at for at in gaps if len(times) - at <= few), default=len(times))
    if not (strays := first + len(times) - stop):
        return []
    return [
        f"Messages dated over a year from the rest: {strays:,}, such as on {times[0 if first else -1]:%Y-%m-%d}. "
        f"The rest run from {times[first]:%Y-%m-%d} to {times[stop - 1]:%Y-%m-%d}. If those dates are wrong, remove "
        "their rows: they stretch the charts and the span that is tested."
    ]
