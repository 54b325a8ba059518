"""A BERT or XLM-R encoder as an ONNX graph, written from its weights without PyTorch.

Every row of a batch has the same length, so the graph needs no padding and no mask.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from spillover.scoring.toxicity.model import Array

Weights = Callable[[str], Array]
"""A float32 tensor, by its name in a Hugging Face checkpoint."""

_RUNTIME_OPS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
_INLINE_BYTES = 1024


def quantise(rows: Array) -> tuple[Array, Array]:
    """Each row as int8, and the scale that restores it."""
    scales = np.maximum(np.abs(rows).max(axis=1), 1e-12).astype(np.float32) / np.float32(127)
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


class Graph:
    """Tensors go straight to a file beside the graph: building holds little memory, and loading maps the file."""

    def __init__(self, path: Path, int8: bool) -> None:
        self._path, self._data, self._int8 = path, path.with_suffix(".data"), int8
        self._nodes: list[onnx.NodeProto] = []
        self._tensors: list[TensorProto] = []
        self._data.write_bytes(b"")

    def constant(self, value: Array) -> str:
        name = f"tensor{len(self._tensors)}"
        if value.nbytes <= _INLINE_BYTES:
            self._tensors.append(numpy_helper.from_array(value, name))
            return name
        tensor = TensorProto(name=name, dims=value.shape, data_type=helper.np_dtype_to_tensor_dtype(value.dtype))
        tensor.data_location = TensorProto.EXTERNAL
        with self._data.open("ab") as data:
            data.write(bytes(-data.tell() % 4096))
            for key, entry in {"location": self._data.name, "offset": data.tell(), "length": value.nbytes}.items():
                tensor.external_data.add(key=key, value=str(entry))
            data.write(np.ascontiguousarray(value).data)
        self._tensors.append(tensor)
        return name

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        output = f"node{len(self._nodes)}"
        domain = "com.microsoft" if kind in _RUNTIME_OPS else ""
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def linear(self, x: str, weights: Weights, name: str) -> str:
        return self.op("Add", self.op("MatMul", x, weights(f"{name}.weight").T), weights(f"{name}.bias"))

    def fast_linear(self, x: str, weights: Weights, name: str) -> str:
        if not self._int8:
            return self.linear(x, weights, name)
        matrix, scales = quantise(weights(f"{name}.weight"))
        return self.op("DynamicQuantizeMatMul", x, matrix.T, scales, "", weights(f"{name}.bias"))

    def save(self, inputs: Iterable[onnx.ValueInfoProto], **outputs: str) -> None:
        self._nodes += [helper.make_node("Identity", [node], [name]) for name, node in outputs.items()]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, self._path.stem, list(inputs), results, self._tensors)
        onnx.save(helper.make_model(graph, opset_imports=_OPSETS, ir_version=8), self._path)


TOKENS = helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["pieces", "tokens"])
STATES = helper.make_tensor_value_info("states", TensorProto.FLOAT, ["pieces", "tokens", "width"])


def embed(graph: Graph, words: Iterable[Array], weights: Weights, epsilon: float, first_position: int = 0) -> str:
    """From `TOKENS` to the first layer's input. `words` is the word embeddings, a block of rows at a time."""
    table, scales = (np.concatenate(parts) for parts in zip(*map(quantise, words), strict=True))
    vectors = graph.op("Cast", graph.op("Gather", table, TOKENS.name), to=TensorProto.FLOAT)
    vectors = graph.op("Mul", vectors, graph.op("Gather", scales[:, None], TOKENS.name))
    places = weights("embeddings.position_embeddings.weight")[first_position:]
    places = places + weights("embeddings.token_type_embeddings.weight")[0]
    used = graph.op("Slice", places, np.array([0], np.int64), graph.op("Shape", TOKENS.name, start=1))
    norm = weights("embeddings.LayerNorm.weight"), weights("embeddings.LayerNorm.bias")
    return graph.op("LayerNormalization", graph.op("Add", vectors, used), *norm, epsilon=epsilon)


def layer(graph: Graph, x: str, weights: Weights, index: int, heads: int, epsilon: float) -> str:
    """One transformer layer, on (pieces, tokens, width)."""
    prefix = f"encoder.layer.{index}"

    def residual(before: str, inner: str, name: str) -> str:
        norm = weights(f"{name}.LayerNorm.weight"), weights(f"{name}.LayerNorm.bias")
        change = graph.fast_linear(inner, weights, f"{name}.dense")
        return graph.op("LayerNormalization", graph.op("Add", change, before), *norm, epsilon=epsilon)

    parts = [graph.fast_linear(x, weights, f"{prefix}.attention.self.{part}") for part in ("query", "key", "value")]
    x = residual(x, graph.op("MultiHeadAttention", *parts, num_heads=heads), f"{prefix}.attention.output")
    wide = graph.op("Gelu", graph.fast_linear(x, weights, f"{prefix}.intermediate.dense"))
    return residual(x, wide, f"{prefix}.output")
