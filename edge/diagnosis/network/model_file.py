"""The metadata of a model file, and the seal that shows the file to be whole.

The .tflite file has one metadata entry, `gearwatch`: a mark, the format version, a length, the SHA-256 of
the rest of the file, then JSON. That header is the same in every version. The reader finds it by its mark,
so nothing is parsed, here or in the runtime, before the checksum has passed.
"""

import hashlib
import struct
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.diagnosis.evidence import OperatingPoint
from edge.errors import InputError
from edge.features.front_ends import FrontEnd, Pulses, SpectrumShape
from edge.machine import Machine

FORMAT_VERSION = 1
METADATA_NAME = "gearwatch"

_MARK = b"\x89gearwatch-model\0"
_HEADER = struct.Struct(f"<{len(_MARK)}sII32s")
_DIGEST_BYTES = 32

Kind = Literal["<f4", "<f2", "|i1"]


class Array(msgspec.Struct, frozen=True):
    kind: Kind
    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, values: ArrayLike, kind: Kind = "<f4") -> "Array":
        array = np.asarray(values, kind)
        return cls(kind, array.shape, array.tobytes())

    def read(self) -> NDArray[Any]:
        return np.frombuffer(self.data, self.kind).reshape(self.shape)


class Scaling(msgspec.Struct, frozen=True):
    """The network's input is `(front end's row - offset) * factor`."""

    offset: Array
    factor: Array

    def apply(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        scaled: NDArray[np.float32] = (rows - self.offset.read()) * self.factor.read()
        return scaled


class Reassembly(msgspec.Struct, frozen=True):
    """A second way to be familiar as healthy: a wider limit on the signature, and a limit on the pulses."""

    limit_db: float
    front_end: Pulses
    weights: Array
    references: Array
    pulse_limit: float


class Familiarity(msgspec.Struct, frozen=True):
    """What the training captures looked like. See `edge.diagnosis.network.novelty`."""

    front_end: SpectrumShape
    """Gives a capture's signature."""
    weights: Array
    references: Array
    """A row per remembered signature."""
    reference_labels: tuple[int, ...]
    reference_speeds_hz: tuple[float | None, ...]
    """Measured where there was a tachometer, else as the manifest gave them."""
    limits_db: tuple[float, ...]
    """For each label, how far a capture may lie from that label's nearest reference."""
    healthy_rms_g: tuple[tuple[float, float], ...]
    """For each channel, the lowest and highest level that may be called healthy."""
    reassembly: Reassembly | None
    """Only where the healthy machine was recorded in several assemblies."""


class KnownAnswers(msgspec.Struct, frozen=True):
    inputs: Array
    """Rows for the input tensor."""
    probabilities: Array
    probe_input: Array
    """The front end's first row for the probe signal."""
    probe_signature: Array


class Scores(msgspec.Struct, frozen=True):
    """How the recipe did on data that it had not been trained on. Shares are 0 to 1."""

    hold_out: str
    """`recordings`, a manifest column, or `windows` for the shuffled split."""
    accuracy: float
    float_accuracy: float | None
    unknown_rate: float
    inputs: int
    recordings: int
    folds: int


class ModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    written_by: str
    recipe: str
    head: str
    seed: int
    front_end: FrontEnd
    rate_hz: float
    unit: Literal["g"] = "g"
    channels: tuple[str, ...]
    scaling: Scaling
    labels: tuple[str, ...]
    machine: Machine
    simulated: bool
    recordings: tuple[str, ...]
    """A fingerprint of each training recording."""
    points: tuple[OperatingPoint, ...]
    """The operating points at which the model has seen the healthy machine."""
    least_rms_g: tuple[float, ...]
    """Of each channel, over the training captures and without the DC offset."""
    familiarity: Familiarity
    known_answers: KnownAnswers
    held_out: Scores | None = None


def encode_metadata(info: ModelInfo) -> bytes:
    """The metadata entry, with a blank checksum for `seal` to fill in."""
    text = msgspec.json.encode(info)
    return _HEADER.pack(_MARK, info.format_version, len(text), b"") + text


def seal(content: bytes) -> bytes:
    end = content.index(_MARK) + _HEADER.size
    return content[: end - _DIGEST_BYTES] + _digest(content, end) + content[end:]


def read_info(content: bytes) -> ModelInfo:
    if content[4:8] != b"TFL3":
        raise InputError("not a .tflite file, or a damaged one. Give a model from `gearwatch train`.")
    start = content.find(_MARK)
    end = start + _HEADER.size
    if start < 0 or end > len(content):
        raise InputError(
            "it has no gearwatch metadata, so it is another program's model or a damaged one. "
            "Give a model from `gearwatch train`."
        )
    _, version, length, digest = _HEADER.unpack_from(content, start)
    if digest != _digest(content, end):
        raise InputError("the model is damaged or was edited: its checksum is wrong. Copy it again.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"the model has format version {version}, newer than the {FORMAT_VERSION} that this gearwatch "
            "reads. Update gearwatch."
        )
    try:
        return msgspec.json.decode(content[end : end + length], type=ModelInfo)
    except msgspec.DecodeError as error:
        raise InputError(
            f"the model's metadata is not understood ({error}). Update gearwatch, or train the model again."
        ) from error


def _digest(content: bytes, header_end: int) -> bytes:
    view = memoryview(content)
    digest = hashlib.sha256(view[: header_end - _DIGEST_BYTES])
    digest.update(view[header_end:])
    return digest.digest()
