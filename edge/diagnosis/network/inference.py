"""The int8 network, run by LiteRT."""

import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Float32

# JetPack 6 has no other Python, so its users can do nothing about this.
warnings.filterwarnings("ignore", "ai-edge-litert support for Python 3.10", FutureWarning)

if find_spec("tflite_runtime") and not find_spec("ai_edge_litert"):
    # LiteRT's former name, and the only build for 32-bit ARM.
    from tflite_runtime.interpreter import Interpreter, OpResolverType
else:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

Int8 = NDArray[np.int8]


class Network:
    """One input tensor, and two outputs: the labels' probabilities and the autoencoder's code."""

    def __init__(self, content: bytes) -> None:
        # The XNNPACK delegate would copy the weights and write to stderr, to save under 1 ms a capture.
        self._interpreter = Interpreter(
            model_content=content,
            num_threads=1,
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        (self._input,) = self._interpreter.get_input_details()
        self._probabilities, self._code = self._interpreter.get_output_details()
        self._rows = 0

    def quantise(self, scaled: Float32) -> Int8:
        step, zero = self._input["quantization"]
        steps: Int8 = np.rint(scaled / step + zero).clip(-128, 127).astype(np.int8)
        return steps

    def run(self, inputs: Int8) -> Float32:
        """The probabilities for each row, from one invoke."""
        if len(inputs) != self._rows:
            self._interpreter.resize_tensor_input(self._input["index"], inputs.shape)
            self._interpreter.allocate_tensors()
            self._rows = len(inputs)
        self._interpreter.set_tensor(self._input["index"], inputs)
        self._interpreter.invoke()
        return self._read(self._probabilities)

    def codes(self) -> Float32:
        """The codes of the rows last run."""
        return self._read(self._code)

    def _read(self, output: dict[str, Any]) -> Float32:
        step, zero = output["quantization"]
        values: Float32 = self._interpreter.get_tensor(output["index"]).astype(np.float32)
        values -= zero
        values *= step
        return values
