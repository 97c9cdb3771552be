"""A full-int8 TFLite graph, built one operator at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray

from edge.diagnosis.network.model_file import METADATA_NAME
from training.export.rounding import round_weights
from training.ssae.layers import Dense, Floats

SIGMOID_REACH = 6.3
"""Beyond this sum a sigmoid rounds to the same int8 value, so a sum's steps are not spent there."""

_TYPES = {"int8": schema.TensorType.INT8, "int32": schema.TensorType.INT32}
_LEAST_STEP = 1e-9


@dataclass(frozen=True)
class Steps:
    """An int8 value q stands for `(q - zero) * step`."""

    step: float
    zero: int

    @classmethod
    def spanning(cls, low: float, high: float) -> "Steps":
        low, high = min(low, 0.0), max(high, 0.0)
        step = float(np.float32(max((high - low) / 255, _LEAST_STEP)))
        return cls(step, round(-128 - low / step))

    def quantise(self, values: Floats) -> NDArray[np.int8]:
        steps: NDArray[np.int8] = np.rint(values / self.step + self.zero).clip(-128, 127).astype(np.int8)
        return steps


UNIT_STEPS = Steps(1 / 256, -128)
"""What TFLite prescribes for the outputs of LOGISTIC and SOFTMAX."""


@dataclass(frozen=True)
class Tensor:
    index: int
    shape: tuple[int, ...]
    """For one row of input. The first axis grows with the batch."""
    steps: Steps


class Graph:
    def __init__(self, inputs: int, steps: Steps) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[Any] = []
        self._outputs: list[int] = []
        self._buffers = [b""]
        self.input = self._variable("input", (1, inputs), steps)

    def dense(self, source: Tensor, layer: Dense, inputs: Floats, steps: Steps) -> Tensor:
        """Weights get a step per unit. The bias is added in int32, at the step of the products.

        `inputs` are typical values of `source`, on which the rounding errors are made to cancel.
        """
        # A unit with next to no weights must still be able to hold its bias.
        least = np.maximum(np.abs(layer.bias) / (source.steps.step * 2**30), _LEAST_STEP)
        weight_steps = np.maximum(np.abs(layer.weights).max(axis=0) / 127, least).astype(np.float32)
        bias_steps = weight_steps * np.float32(source.steps.step)
        rounded = round_weights(layer.weights / weight_steps, inputs)
        shift = inputs.mean(axis=0) @ (layer.weights - rounded * weight_steps)
        weights = self._constant(rounded.T.astype(np.int8), weight_steps)
        bias = self._constant(np.rint((layer.bias + shift) / bias_steps).astype(np.int32), bias_steps)
        shape = (int(np.prod(source.shape)) // len(layer.weights), len(layer.bias))
        options = schema.FullyConnectedOptionsT()
        return self._operate("FULLY_CONNECTED", 4, [source.index, weights, bias], shape, steps, options)

    def sigmoid(self, source: Tensor) -> Tensor:
        return self._operate("LOGISTIC", 2, [source.index], source.shape, UNIT_STEPS)

    def softmax(self, source: Tensor) -> Tensor:
        options = schema.SoftmaxOptionsT(beta=1.0)
        return self._operate("SOFTMAX", 2, [source.index], source.shape, UNIT_STEPS, options)

    def exp(self, source: Tensor, steps: Steps) -> Tensor:
        return self._operate("EXP", 2, [source.index], source.shape, steps)

    def squared_difference(self, source: Tensor, values: Floats, steps: Steps) -> Tensor:
        """Every row of `source` against every row of `values`, which are held in `source`'s steps."""
        rows = self.reshape(source, (1, 1, values.shape[1]))
        other = self._constant(
            source.steps.quantise(values)[np.newaxis], source.steps.step, source.steps.zero
        )
        return self._operate("SQUARED_DIFFERENCE", 2, [rows.index, other], (1, *values.shape), steps)

    def reshape(self, source: Tensor, shape: tuple[int, ...]) -> Tensor:
        wanted = self._constant(np.array([-1, *shape[1:]], np.int32), None)
        return self._operate("RESHAPE", 1, [source.index, wanted], shape, source.steps)

    def output(self, name: str, tensor: Tensor) -> None:
        self._tensors[tensor.index].name = name
        self._outputs.append(tensor.index)

    def serialise(self, metadata: bytes) -> bytes:
        graph = schema.SubGraphT(
            tensors=self._tensors,
            inputs=[self.input.index],
            outputs=self._outputs,
            operators=self._operators,
            name="main",
        )
        model = schema.ModelT(
            version=3,
            operatorCodes=self._codes,
            subgraphs=[graph],
            description="gearwatch stacked sparse autoencoder",
            buffers=[_AlignedBuffer(data) for data in (*self._buffers, metadata)],
            metadata=[schema.MetadataT(name=METADATA_NAME, buffer=len(self._buffers))],
        )
        builder = flatbuffers.Builder(sum(map(len, self._buffers)) + len(metadata) + 65536)
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _operate(
        self,
        name: str,
        version: int,
        inputs: list[int],
        shape: tuple[int, ...],
        steps: Steps,
        options: Any = None,
    ) -> Tensor:
        code = getattr(schema.BuiltinOperator, name)
        known = [entry.builtinCode for entry in self._codes]
        if code not in known:
            known.append(code)
            self._codes.append(
                schema.OperatorCodeT(deprecatedBuiltinCode=code, version=version, builtinCode=code)
            )
        output = self._variable(f"{name.lower()}_{len(self._operators)}", shape, steps)
        operator = schema.OperatorT(opcodeIndex=known.index(code), inputs=inputs, outputs=[output.index])
        if options is not None:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
            operator.builtinOptions = options
        self._operators.append(operator)
        return output

    def _variable(self, name: str, shape: tuple[int, ...], steps: Steps) -> Tensor:
        index = self._add(name, shape, "int8", steps.step, steps.zero)
        self._tensors[index].shapeSignature = [-1, *shape[1:]]
        return Tensor(index, shape, steps)

    def _constant(self, values: NDArray[Any], steps: ArrayLike | None, zero: int = 0) -> int:
        index = self._add(f"constant_{len(self._buffers)}", values.shape, values.dtype.name, steps, zero)
        self._tensors[index].buffer = len(self._buffers)
        self._buffers.append(values.tobytes())
        return index

    def _add(self, name: str, shape: Sequence[int], kind: str, steps: ArrayLike | None, zero: int) -> int:
        tensor = schema.TensorT(shape=list(shape), type=_TYPES[kind], name=name)
        if steps is not None:
            scales = np.atleast_1d(np.asarray(steps, np.float32))
            zeros = np.full(len(scales), zero, np.int64)
            tensor.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=zeros)
        self._tensors.append(tensor)
        return len(self._tensors) - 1


@dataclass(frozen=True)
class _AlignedBuffer:
    """The schema wants buffers on 16-byte bounds, which its generated Python code does not see to."""

    data: bytes

    def Pack(self, builder: Any) -> Any:
        builder.Prep(16, len(self.data))
        vector = builder.CreateByteVector(self.data)
        schema.BufferStart(builder)
        if self.data:
            schema.BufferAddData(builder, vector)
        return schema.BufferEnd(builder)
