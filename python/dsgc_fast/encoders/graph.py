"""BERT's layers as an ONNX graph, from the sums of the tokens' embeddings to their last states.

In int8, each output of a weight matrix has a scale, and so has each token's row of activations.
No number then depends on another text, so a text has the same states in any batch.

The graph uses plain operators on rows. On a CPU, ONNX Runtime's fused attention, SkipLayerNorm and
BiasGelu take from 1.5 to 4 times as long as the operators that they replace.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..validation.extras import require
from .settings import Settings

INPUT = "embeddings"
_STANDARD, _CONTRIB = "", "com.microsoft"
# GELU is never under -0.17, so its rows need few of a byte's values for negative numbers.
_GELU_FLOOR, _GELU_ZERO = 0.17, 32


class _Rows(NamedTuple):
    """The input of a matrix product. With a ``scale``, it is ``(values - zero) * scale``."""

    values: str
    scale: str | None = None
    zero: int = 0


def build(settings: Settings, tensor: Callable[[str], np.ndarray], *, int8: bool) -> bytes:
    """The serialised model. ``tensor`` gives a float32 weight by its name in BERT."""
    graph = _Graph(settings, tensor, int8)
    heads = [settings.n_heads, settings.width // settings.n_heads]
    by_head = graph.op("Concat", graph.op("Shape", INPUT, end=2), np.array(heads, np.int64), axis=0)
    states = graph.layer_norm(graph.as_rows(INPUT), "embeddings.LayerNorm")
    for number in range(settings.n_layers):
        layer = f"encoder.layer.{number}"
        states = graph.feed_forward(graph.attention(states, by_head, f"{layer}.attention"), layer)
    return graph.serialised(graph.op("Reshape", states, graph.op("Shape", INPUT)))


def quantise_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Int8 codes, and a scale for each row, at which no processor's sums saturate.

    Without VNNI, x86 adds the products for two adjacent inputs in 16 bits. An input is at most 255,
    so that sum fits if the two codes add up to at most 128. This costs up to one bit of a weight.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    largest = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1))
    scales = np.maximum(largest / 127, np.float32(1e-20))
    return np.rint(weight / scales[:, None]).astype(np.int8), scales


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, settings: Settings, tensor: Callable[[str], np.ndarray], int8: bool) -> None:
        self.settings, self.tensor, self.int8 = settings, tensor, int8
        self.onnx = require("onnx", extra="encoder")
        helper = self.onnx.helper
        versions = [helper.make_opsetid(_STANDARD, 17), helper.make_opsetid(_CONTRIB, 1)]
        self.model = self.onnx.ModelProto(ir_version=8, opset_import=versions)
        self.model.graph.name = "encoder"

    def op(self, kind: str, *inputs: Any, domain: str = _STANDARD, **attributes: Any) -> str:
        """An input is a result's name, or a constant."""
        nodes = self.model.graph.node
        output = f"{kind}{len(nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        nodes.append(self.onnx.helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def serialised(self, output: str) -> bytes:
        shape = ["texts", "tokens", self.settings.width]
        describe, graph = self.onnx.helper.make_tensor_value_info, self.model.graph
        graph.input.append(describe(INPUT, self.onnx.TensorProto.FLOAT, shape))
        graph.output.append(describe(output, self.onnx.TensorProto.FLOAT, shape))
        return self.model.SerializeToString()

    def attention(self, states: str, by_head: str, name: str) -> str:
        def heads(part: str, bias: np.ndarray | None = None) -> str:
            projected = self.linear(rows, f"{name}.self.{part}", bias)
            return self.op("Transpose", self.op("Reshape", projected, by_head), perm=[0, 2, 1, 3])

        rows = self.quantised(states)
        # The keys' bias adds the same to all of a query's scores, which the softmax ignores.
        queries, keys = heads("query", self.tensor(f"{name}.self.query.bias")), heads("key")
        scale = (self.settings.width // self.settings.n_heads) ** -0.5
        scores = self.op("FusedMatMul", queries, keys, domain=_CONTRIB, transB=1, alpha=scale)
        mixed = self.op("MatMul", self.op("Softmax", scores), heads("value"))
        mixed = self.as_rows(self.op("Transpose", mixed, perm=[0, 2, 1, 3]))
        # A token's weights sum to 1, so the values' bias can pass through to the output's.
        weight = self.tensor(f"{name}.output.dense.weight")
        passed = np.einsum("oi,i->o", weight, self.tensor(f"{name}.self.value.bias"))
        return self.residual(states, self.quantised(mixed), f"{name}.output", passed)

    def feed_forward(self, states: str, layer: str) -> str:
        name = f"{layer}.intermediate.dense"
        wide = self.linear(self.quantised(states), name, self.tensor(f"{name}.bias"))
        rows = self.quantised(self.op("Gelu", wide, domain=_CONTRIB), after_gelu=True)
        return self.residual(states, rows, f"{layer}.output")

    def residual(self, states: str, rows: _Rows, name: str, more: np.ndarray | int = 0) -> str:
        """``more`` is added to the bias."""
        change = self.linear(rows, f"{name}.dense", self.tensor(f"{name}.dense.bias") + more)
        return self.layer_norm(self.op("Add", change, states), f"{name}.LayerNorm")

    def layer_norm(self, rows: str, name: str) -> str:
        gain, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return self.op("LayerNormalization", rows, gain, bias, epsilon=self.settings.epsilon)

    def as_rows(self, states: str) -> str:
        return self.op("Reshape", states, np.array([-1, self.settings.width], np.int64))

    def quantised(self, rows: str, *, after_gelu: bool = False) -> _Rows:
        if not self.int8:
            return _Rows(rows)
        zero = _GELU_ZERO if after_gelu else 128
        above = self.op("Div", self.op("ReduceMax", rows, axes=[-1]), np.float32(255 - zero))
        if after_gelu:
            scale = self.op("Max", above, np.float32(_GELU_FLOOR / zero))
        else:
            below = self.op("Div", self.op("ReduceMin", rows, axes=[-1]), np.float32(-zero))
            scale = self.op("Max", above, below, np.float32(1e-20))
        scaled = self.op("Mul", rows, self.op("Reciprocal", scale))
        return _Rows(self.op("QuantizeLinear", scaled, np.float32(1), np.uint8(zero)), scale, zero)

    def linear(self, rows: _Rows, name: str, bias: np.ndarray | None) -> str:
        weight = self.tensor(f"{name}.weight")
        if rows.scale is None:
            product = self.op("Gemm", rows.values, weight, transB=1)
        else:
            codes, scales = quantise_weights(weight)
            inputs = rows.values, codes.T, np.float32(1), scales, np.uint8(rows.zero)
            unscaled = self.op("MatMulIntegerToFloat", *inputs, domain=_CONTRIB)
            product = self.op("Mul", unscaled, rows.scale)
        return product if bias is None else self.op("Add", product, bias)

    def _constant(self, value: Any) -> str:
        constants = self.model.graph.initializer
        name = f"constant{len(constants)}"
        constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name
