"""The built-in model's ONNX graphs, from the encoder and the shipped changes to it."""

from pathlib import Path

import numpy as np

from spillover.scoring.toxicity import graph
from spillover.scoring.toxicity.files import Checkpoint
from spillover.scoring.toxicity.model import Array, gpus

HEADS, EPSILON = 12, 1e-12


def build_stages(encoder: Checkpoint, shipped: Checkpoint, depths: list[int], into: Path) -> None:
    """A graph for each depth, which takes up where the one before ends."""

    def weights(name: str) -> Array:
        if name in shipped.names:
            return shipped(name)
        if f"{name}.up" not in shipped.names:
            return encoder(name)
        # In float64, so that every machine rounds to the same int8.
        update = shipped(f"{name}.up").astype(np.float64) @ shipped(f"{name}.down").astype(np.float64)
        return np.asarray(encoder(name) + update, np.float32)

    done = 0
    for index, depth in enumerate(depths):
        model = graph.Graph(into / f"stage{index}.onnx", int8=not gpus())
        words = encoder.blocks("embeddings.word_embeddings.weight")
        x = graph.STATES.name if index else graph.embed(model, words, weights, EPSILON)
        for layer in range(done, depth):
            x = graph.layer(model, x, weights, layer, HEADS, EPSILON)
        done = depth
        peaks = model.fast_linear(x, weights, f"heads.{depth}.peaks")
        features = _features(model, x, peaks, weights, f"heads.{depth}")
        log_odds = model.linear(features, weights, f"heads.{depth}.out")
        source = graph.STATES if index else graph.TOKENS
        model.save([source], next_states=x, peaks=peaks, features=features, log_odds=log_odds)


def _features(model: graph.Graph, x: str, peaks: str, weights: graph.Weights, head: str) -> str:
    """The mean over tokens carries the tone; the maximum keeps one word from drowning in a long piece."""
    mean = model.op("ReduceMean", x, axes=[1], keepdims=0)
    highest = model.op("ReduceMax", peaks, axes=[1], keepdims=0)
    return model.op("Gelu", model.linear(model.op("Concat", mean, highest, axis=1), weights, f"{head}.hidden"))
