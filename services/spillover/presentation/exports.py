"""The folder that `analyze` and `export` write."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import polars as pl

from spillover.frames import TIME, Analysis, to_frame
from spillover.presentation.bins import write_bins
from spillover.presentation.evidence import message_pairs
from spillover.presentation.files import replacing_together
from spillover.presentation.gexf import write_gexf
from spillover.presentation.names import Names
from spillover.presentation.report import report
from spillover.presentation.tables import write_csv, write_parquet
from spillover.records import Channel, ChannelMeasures, Edge, Manifest, Network, Relay
from spillover.settings import Election

_MANIFEST = "manifest.json"
_OPTIONAL = {"periods.csv", "changes.csv"}
_WINDOWS, _MESSAGES = "windows.parquet", "messages.parquet"
_TABLES: dict[str, Callable[[Analysis], pl.DataFrame]] = {
    "edges.csv": lambda found: to_frame(found.network.edges, Edge),
    "leads.csv": lambda found: to_frame(found.network.leads, Edge),
    "evidence.csv": lambda found: message_pairs(found.network.leads, found.whole_messages, found.network.signal),
    "channels.csv": lambda found: _labelled_channels(found),
    "relays.csv": lambda found: to_frame(found.network.relays, Relay),
}
READABLE = frozenset({*_TABLES, *_OPTIONAL, _WINDOWS, _MESSAGES})
"""The results that could also be given as input."""


class _Listing(msgspec.Struct):
    files: list[str]


def write_results(
    analysis: Analysis,
    manifest: Manifest,
    out: Path,
    changes: pl.DataFrame | None = None,
    *,
    elections: Sequence[Election] = (),
) -> None:
    """Put every file in place, or none. `changes` is the difference between consecutive periods."""
    simulated = analysis.simulated or manifest.simulated
    marks = {"simulated": "true"} if simulated else {}
    with replacing_together(out, _OPTIONAL.intersection(_written_before(out))) as folder:
        for name, table in _tables(analysis, changes).items():
            write_csv(table.with_columns(simulated=True) if simulated else table, folder / name)
        write_bins(analysis.windows, folder / _WINDOWS, marks)
        first = ("channel", "id", "time", "text", "toxicity")
        messages = (part.select(*first, pl.exclude(first)) for part in analysis.whole_messages)
        write_parquet(messages, folder / _MESSAGES, marks)
        write_gexf(analysis.network, folder / "network.gexf", simulated, Names(analysis.directory).label)
        (folder / "report.html").write_text(report(analysis, manifest, changes, elections), "utf-8", errors="replace")
        described = msgspec.to_builtins(manifest) | {
            "simulated": simulated,
            "network": _summary(analysis.network),
            "files": sorted(file.name for file in folder.iterdir()),
        }
        (folder / _MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(described)) + b"\n")


def _written_before(out: Path) -> list[str]:
    """An earlier run's periods would pass for this run's. Only its manifest tells them from the user's own files."""
    try:
        return msgspec.json.decode((out / _MANIFEST).read_bytes(), type=_Listing).files
    except (OSError, msgspec.DecodeError):
        return []


def _tables(analysis: Analysis, changes: pl.DataFrame | None) -> dict[str, pl.DataFrame]:
    tables = {name: table(analysis) for name, table in _TABLES.items()}
    if analysis.periods:
        tables["periods.csv"] = pl.concat(map(_dated_edges, analysis.periods))
        if changes is not None:
            tables["changes.csv"] = changes
    return tables


def _labelled_channels(analysis: Analysis) -> pl.DataFrame:
    labels = to_frame(analysis.directory.values(), Channel).select("channel", "label", "group")
    return to_frame(analysis.network.channels, ChannelMeasures).join(labels, "channel", "left", maintain_order="left")


def _dated_edges(period: Network) -> pl.DataFrame:
    span = {"start": pl.lit(period.start, TIME), "end": pl.lit(period.end, TIME)}
    return to_frame(period.edges, Edge).with_columns(**span).select(*span, pl.exclude(span))


def _summary(network: Network) -> dict[str, object]:
    return {
        "method": network.method,
        "signal": network.signal,
        "edges": len(network.edges),
        "shifted_edges": network.shifted_edges,
        **msgspec.structs.asdict(network.measures),
    }
