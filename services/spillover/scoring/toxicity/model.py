"""What the scorer asks of a model, and how models run."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

# ONNX Runtime reports usage to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

Array = NDArray[Any]
Piece = list[int]

GRAPH_FORMAT = 1
"""Raise this when the graphs change, so that those already built are built again."""

_GPUS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider")
_GPU_BATCH = 64


class Model(Protocol):
    version: str
    """Changes with anything that changes the model's output."""
    languages: frozenset[str] | None
    """The languages that it reads, or `None` for all."""

    def split(self, text: str, language: str | None) -> list[Piece]:
        """The token ids of the whole of a cleaned text, in one or more pieces."""

    def read(self, pieces: Array, whole: bool) -> Array:
        """From (pieces, tokens) to (pieces, features), the last feature being the log-odds of toxicity.

        Unless `whole`, the log-odds alone may be returned, and may come from a shortcut.
        """


def gpus() -> list[str]:
    return [provider for provider in onnxruntime.get_available_providers() if provider in _GPUS]


def open_session(path: Path) -> onnxruntime.InferenceSession:
    """A session that stays on its caller's thread: cores are better spent on a piece each."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    # On x86 without VNNI, int8 sums overflow unless this slower kernel is used. Both give the same numbers.
    has_vnni = "AVX512_ICL" in np.show_config(mode="dicts")["SIMD Extensions"].get("found", ())
    options.add_session_config_entry("session.x64quantprecision", "0" if has_vnni else "1")
    providers = [*gpus(), "CPUExecutionProvider"]
    # The fused kernel is five times slower than the two that it replaces.
    return onnxruntime.InferenceSession(path, options, providers, disabled_optimizers=["SkipLayerNormFusion"])


def read_pieces(model: Model, pieces: Sequence[Piece], threads: int, whole: bool) -> Array:
    """`model.read` of pieces of any lengths, in their order.

    Int8 takes its scale from all that is in a batch, so on a CPU each piece is a batch of its own: that makes a score
    exactly independent of other messages. A GPU runs in float32, on pieces of equal length.
    """
    batches = list(_batches(pieces, _GPU_BATCH if gpus() else 1))

    def read(batch: list[int]) -> Array:
        return model.read(np.array([pieces[index] for index in batch], np.int64), whole)

    with ThreadPoolExecutor(threads) as pool:
        rows = np.concatenate(list((pool.map if threads > 1 else map)(read, batches)))
    return rows[np.argsort(np.concatenate(batches))]


def _batches(pieces: Sequence[Piece], size: int) -> Iterator[list[int]]:
    by_length = defaultdict(list)
    for index, piece in enumerate(pieces):
        by_length[len(piece)].append(index)
    for indices in by_length.values():
        for start in range(0, len(indices), size):
            yield indices[start : start + size]
