"""A model file, loaded and checked, and its verdict on a capture."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.arrays import Float32, Float64
from edge.capture import Capture, Wiring
from edge.diagnosis.evidence import OperatingPoint
from edge.diagnosis.network.inference import Network
from edge.diagnosis.network.known_answers import check_known_answers
from edge.diagnosis.network.labels import UNKNOWN, faults_of, is_healthy, parts_of
from edge.diagnosis.network.model_file import ModelInfo, read_info
from edge.diagnosis.network.novelty import Memory, Traits, levels_g
from edge.errors import InputError, naming
from edge.features.front_ends import Pulses, TimeEntropy
from edge.features.time_entropy import WINDOW
from edge.machine import Machine, channel_rows
from edge.sampling.resample import check_bandwidth, resample

MOST_BYTES = 256 << 20


@dataclass(frozen=True)
class Verdict:
    label: str
    """One of the model's labels, or `unknown`."""
    confidence: float
    """The network's probability for `top_label`."""
    healthy: bool
    faults: Mapping[str, float]
    """The network's probability for each part of a fault. Under `unknown` it is only a guess."""
    trained_point: bool
    """False where the speed or load is known and is none that the model was trained for.

    Also where the speed is near a trained one, but far enough off to account for an `unknown`.
    """
    reason: str = ""
    """Why the label is `unknown`."""
    top_label: str = ""
    """The network's choice, whether or not the capture is familiar."""
    novelty: float = 0.0
    """The distance from `top_label`'s training captures, as a share of its limit."""


class Model:
    """Not for use by two threads at once."""

    def __init__(self, content: bytes, info: ModelInfo) -> None:
        self.content = content
        self.info = info
        self.network = Network(content)
        self.faults = faults_of(info.labels)
        self.least_rms_g: Mapping[str, float] = dict(zip(info.channels, info.least_rms_g, strict=True))
        self._has_part = np.array(
            [[fault in parts_of(label) for label in info.labels] for fault in self.faults], np.float32
        )
        self._memory = Memory(info)
        self.pulses = info.familiarity.reassembly.front_end if info.familiarity.reassembly else Pulses()
        self.least_frames = max(info.front_end.least_frames, info.familiarity.front_end.least_frames)
        """The shortest capture that can be judged, at the model's rate."""

    def check_wiring(self, wiring: Wiring) -> None:
        if missing := [name for name in self.info.channels if name not in wiring.channels]:
            raise InputError(
                f"the model needs channel {missing[0]!r}, and there is only {', '.join(wiring.channels)}. "
                "Give the machine.toml that names it, or train a model on these channels."
            )
        check_bandwidth(wiring.rate_hz, self.info.rate_hz)

    def foreign_to(self, wiring: Wiring) -> str | None:
        """Why the verdict on this wiring's data is only advisory."""
        if self.info.simulated and not wiring.simulated:
            return "the model was trained on simulated data, and this data is recorded"
        trained, present = self.info.machine, wiring.machine
        if trained.name != present.name:
            names = [
                repr(name) if name else "a machine with no name" for name in (trained.name, present.name)
            ]
            return f"the model was trained on {names[0]}, and this is {names[1]}"
        if _parts_differ(trained, present):
            return "the model was trained on a machine with other gears or bearings"
        return None

    def judge(
        self, capture: Capture, point: OperatingPoint, features: Mapping[str, Float64] | None = None
    ) -> Verdict:
        """`features` may hold the channels' time-entropy features, at the capture's rate, to save work."""
        info = self.info
        samples_g = samples_for(capture, info.channels, info.rate_hz, self.least_frames)
        if (
            features is not None
            and info.front_end == TimeEntropy(WINDOW)
            and samples_g.shape[1] == capture.frames
            and all(name in features for name in info.channels)
        ):
            inputs = TimeEntropy.join([features[name] for name in info.channels])
        else:
            inputs = info.front_end.inputs(samples_g)
        signature = info.familiarity.front_end.inputs(samples_g)[0]
        traits = Traits(signature, levels_g(samples_g), lambda: self.pulses.inputs(samples_g)[0])
        return self.conclude(self.probabilities(inputs), traits, point)

    def probabilities(self, inputs: Float32) -> Float32:
        """The int8 network's answer for each of the front end's rows."""
        return self.network.run(self.network.quantise(self.info.scaling.apply(inputs)))

    def conclude(self, probabilities: Float32, traits: Traits, point: OperatingPoint) -> Verdict:
        """The verdict on one capture, from the probabilities of all its rows."""
        shares = probabilities.sum(axis=0)
        shares /= shares.sum()
        top = int(shares.argmax())
        label, confidence = self.info.labels[top], float(shares[top])
        novelty = self._memory.assess(traits, top, point)
        doubt = novelty.doubt
        if not doubt and is_healthy(label) and not confidence > 0.5:
            doubt = f"the network gives {label} only {confidence:.0%}"
        return Verdict(
            label=UNKNOWN if doubt else label,
            confidence=confidence,
            healthy=not doubt and is_healthy(label),
            faults=dict(zip(self.faults, np.minimum(self._has_part @ shares, 1).tolist(), strict=True)),
            trained_point=novelty.trained_point,
            reason=doubt,
            top_label=label,
            novelty=novelty.share,
        )


def samples_for(capture: Capture, channels: tuple[str, ...], rate_hz: float, least_frames: int) -> Float32:
    """The named channels of a capture, at a model's rate."""
    rows = channel_rows(capture.wiring.channels, channels)
    adjacent = rows == list(range(rows[0], rows[-1] + 1))
    samples_g = capture.samples_g[rows[0] : rows[-1] + 1] if adjacent else capture.samples_g[rows]
    samples_g = resample(samples_g, capture.rate_hz, rate_hz)
    if samples_g.shape[1] < least_frames:
        raise InputError(
            f"{capture.duration_s:.3g} s is too short: the model needs {least_frames} samples at "
            f"{rate_hz:g} Hz in one capture. Record for longer, or at a higher rate."
        )
    return samples_g


def _parts_differ(trained: Machine, present: Machine) -> bool:
    """A description that leaves out its gears or bearings contradicts nothing."""
    meshes, bearings = (
        [set(machine.meshes) for machine in (trained, present)],
        [{bearing.defect_orders() for bearing in machine.bearings} for machine in (trained, present)],
    )
    return any(not (one <= other or other <= one) for one, other in (meshes, bearings))


def parse_model(content: bytes) -> Model:
    info = read_info(content)
    try:
        model = Model(content, info)
        check_known_answers(info, model.network)
    except InputError:
        raise
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"the model cannot be run here ({' '.join(str(error).split())}). Update gearwatch and LiteRT."
        ) from error
    return model


def load_model(path: Path) -> Model:
    with naming(path):
        if not path.is_file():
            raise InputError("no such file. Give a model from `gearwatch train`.")
        if path.stat().st_size > MOST_BYTES:
            raise InputError(
                f"over {MOST_BYTES >> 20} MB, which no model is. Give one from `gearwatch train`."
            )
        return parse_model(path.read_bytes())
