"""report.html: one page that opens offline."""

from collections.abc import Sequence

import polars as pl

from spillover.frames import Analysis
from spillover.presentation import page, wording
from spillover.presentation.digest import Digest
from spillover.presentation.drawing import Drawing
from spillover.presentation.sections import CLOSING, contents, sections
from spillover.records import Manifest
from spillover.settings import Election

_SECTIONS = ["findings", "network", "roles", "edges", "trend", "channels", "relays", "periods", *CLOSING]


def report(
    analysis: Analysis, manifest: Manifest, changes: pl.DataFrame | None = None, elections: Sequence[Election] = ()
) -> str:
    network = analysis.network
    simulated = analysis.simulated or manifest.simulated
    names = [name for name in _SECTIONS if name != "periods" or analysis.periods]
    body = sections(
        names, Drawing(Digest(analysis, elections)), manifest=manifest, changes=changes, simulated=simulated
    )
    files = wording.shorten(", ".join(source.name for source in manifest.inputs), 120)
    return page.standalone(
        "Toxicity network report" if network.signal == "toxicity" else f"Network report on {network.signal}",
        body,
        subtitle=" · ".join(filter(None, [wording.dates(network.start, network.end), files])),
        simulated=simulated,
        contents=contents(names),
    )
