"""What a command says when it is done."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from spillover.cli.terminal import say

if TYPE_CHECKING:
    from spillover.records import Input, Manifest, Network


def by_reason(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{reason}: {count:,}" for reason, count in counts.items())


def say_inputs(inputs: Iterable["Input"]) -> None:
    for source in inputs:
        skipped = f" Skipped {sum(source.skipped.values()):,} ({by_reason(source.skipped)})." if source.skipped else ""
        say(f"{source.name}: {source.rows:,} rows.{skipped}")


def say_results(network: "Network", manifest: "Manifest", out: Path) -> None:
    say_inputs(manifest.inputs)
    if manifest.unscored:
        say(f"Unscored: {sum(manifest.unscored.values()):,} ({by_reason(manifest.unscored)}).")
    for note in manifest.notes:
        say(note)
    tested = sum(channel.not_tested is None for channel in network.channels)
    say(f"Messages: {manifest.messages:,}. Channels: {len(network.channels):,}, of which {tested:,} could be tested.")
    chance = (
        "" if network.shifted_edges is None else f" In day-shifted data, where none is real: {network.shifted_edges:,}."
    )
    edges = len(network.edges)
    kind = "Uncalibrated" if network.recipe else "Established"
    say(f"{kind} edges: {edges:,}.{chance} Unproven leads: {len(network.leads) - edges:,}.")
    say(f"Report: {out / 'report.html'}")
