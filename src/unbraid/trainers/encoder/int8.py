"""Write transformer layers as an ONNX graph whose matrix products are in int8.

ONNX Runtime's own quantiser takes one scale for a whole batch, which makes a text's vector depend
on its neighbours and costs accuracy. Here each token and each output column has its own.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from unbraid.features.table import Array
from unbraid.files import replacing

_FUSED = "com.microsoft"
#: Weights have 7 bits: with 8, sums overflow on a processor without VNNI.
_LARGEST_WEIGHT = 63


class Int8Graph:
    """A graph under construction. Methods add nodes, and return the name of their result.

    Args:
        weights: Torch's parameters by name, such as `layer.0.output.dense.weight`.
        epsilon: Of the layer norms.
    """

    def __init__(self, weights: Mapping[str, Array], epsilon: float) -> None:
        self._weights, self._epsilon = weights, epsilon
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, kind: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        """Add an operator. An input that is not a name becomes a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def norm(self, states: str, name: str) -> str:
        weight, bias = (self._weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return self.node("LayerNormalization", states, weight, bias, epsilon=self._epsilon)

    def rounded(self, states: str, zero: np.generic) -> tuple[str, str]:
        """Return each row in 8 bits of the type of `zero`, and its largest magnitude."""
        largest = self.node("ReduceMax", self.node("Abs", states), np.array([-1]))
        shares = self.node("Div", states, self.node("Max", largest, np.float32(1e-9)))
        return self.node("QuantizeLinear", shares, np.float32(1 / 127), zero), largest

    def linear(self, states: str, name: str) -> str:
        (product,) = self._products(states, name)
        return self.node("Add", product, self._weights[f"{name}.bias"])

    def gelu(self, states: str, name: str) -> str:
        """Add a linear layer with its GELU."""
        (product,) = self._products(states, name)
        return self.node("BiasGelu", product, self._weights[f"{name}.bias"], domain=_FUSED)

    def layer(self, states: str, name: str, heads: int) -> str:
        """Add a layer of Hugging Face's BERT, for texts with no padding."""
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        bias = np.concatenate([self._weights[f"{part}.bias"] for part in parts])
        projected = self._products(states, *parts)
        heard = self.node("MultiHeadAttention", *projected, bias, domain=_FUSED, num_heads=heads)
        states = self._residual(states, heard, f"{name}.attention.output")
        inner = self.gelu(states, f"{name}.intermediate.dense")
        return self._residual(states, inner, f"{name}.output")

    def save(
        self, path: Path, inputs: Mapping[str, int], outputs: Mapping[str, tuple[str, int]]
    ) -> None:
        """Write the graph. `inputs` have ONNX types; `outputs` have a result and its type."""
        nodes = [helper.make_node("Identity", [of], [name]) for name, (of, _) in outputs.items()]
        graph = helper.make_graph(
            self._nodes + nodes,
            path.stem,
            [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
            [
                helper.make_tensor_value_info(name, kind, None)
                for name, (_, kind) in outputs.items()
            ],
            self._constants,
        )
        versions = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        with replacing(path) as draft:
            onnx.save(helper.make_model(graph, opset_imports=versions, ir_version=9), draft)

    def _residual(self, states: str, update: str, name: str) -> str:
        summed = self.node("Add", self.linear(update, f"{name}.dense"), states)
        return self.norm(summed, f"{name}.LayerNorm")

    def _products(self, states: str, *names: str) -> list[str]:
        """Multiply the states by each of these layers' weights."""
        zero, results = np.uint8(128), []
        rounded, largest = self.rounded(states, zero)
        for name in names:
            weight = self._weights[f"{name}.weight"].T
            scales = np.maximum(np.abs(weight).max(0), 1e-9) / _LARGEST_WEIGHT
            factors = rounded, np.round(weight / scales).astype(np.int8), np.float32(1 / 127)
            product = self.node("MatMulIntegerToFloat", *factors, scales, zero, domain=_FUSED)
            results.append(self.node("Mul", product, largest))
        return results

    def _constant(self, value: Array | np.generic) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
