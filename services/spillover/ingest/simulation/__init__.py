"""A simulated election with known answers: invented channels, generated text, planted edges, news and surges."""

from spillover.ingest.simulation.election import EDGES, VOICES, simulate

__all__ = ["EDGES", "VOICES", "simulate"]
