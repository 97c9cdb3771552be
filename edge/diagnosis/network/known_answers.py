"""Answers recorded at training, which show that this box computes what the desktop computed."""

import hashlib

import numpy as np

from edge.arrays import Float32
from edge.diagnosis.network.inference import Network
from edge.diagnosis.network.model_file import ModelInfo
from edge.errors import InputError
from edge.features.front_ends import FrontEnd

_PROBABILITY_TOLERANCE = 0.125
"""Runtimes round differently, by up to 12 of the 256 output steps on a large network."""
_FEATURE_TOLERANCE = 0.01


def probe(front_end: FrontEnd) -> Float32:
    """The front end's first row for one channel of noise that is the same on every platform."""
    noise = np.frombuffer(hashlib.shake_128(b"gearwatch").digest(front_end.least_frames), np.int8)
    row: Float32 = front_end.inputs((noise[np.newaxis] / 128).astype(np.float32))[0]
    return row


def check_known_answers(info: ModelInfo, network: Network) -> None:
    known = info.known_answers
    for part, found, stored, tolerance in (
        ("network", network.run(known.inputs.read()), known.probabilities, _PROBABILITY_TOLERANCE),
        ("front end", probe(info.front_end), known.probe_input, _FEATURE_TOLERANCE),
        ("signature", probe(info.familiarity.front_end), known.probe_signature, _FEATURE_TOLERANCE),
    ):
        if found.shape != stored.shape or not np.allclose(found, stored.read(), rtol=0, atol=tolerance):
            raise InputError(
                f"the model's {part} fails its known-answer check on this computer. "
                "Install gearwatch again, or train the model again."
            )
