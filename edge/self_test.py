"""Checks of everything between the ADC and the outputs that the box can make by itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.diagnosis.network.model import parse_model
from edge.errors import InputError
from edge.features.spectra import mean_power_spectrum
from edge.features.time_entropy import sample_entropy
from edge.kernels.dsp import path_in_use
from edge.status import Instrument
from edge.storage.latch import DamagedLatchError, read_latch
from edge.storage.store import LATCH_NAME
from edge.watch import Watch


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str

    def __str__(self) -> str:
        return f"{'pass' if self.passed else 'FAIL'}  {self.name}: {self.detail}"


def self_test(watch: Watch) -> list[Check]:
    checks: dict[str, Callable[[Watch], str]] = {
        "kernels": _kernels,
        "model": _model,
        "storage": _storage,
        "sensors": _sensors,
        "outputs": _outputs,
    }
    results = []
    for name, check in checks.items():
        try:
            results.append(Check(name, True, check(watch)))
        except (InputError, DamagedLatchError) as error:
            results.append(Check(name, False, str(error)))
    return results


def _kernels(_: Watch) -> str:
    x = np.random.default_rng(0).standard_normal(300)
    near = np.abs(x[:, None] - x) <= 0.3
    two = near[:-2, :-2] & near[1:-1, 1:-1]
    expected = math.log(np.triu(two, 1).sum() / np.triu(two & near[2:, 2:], 1).sum())
    sine_power = mean_power_spectrum(np.sin(np.arange(4096, dtype=np.float32))).sum()
    if not (
        math.isclose(sample_entropy(x, 2, 0.3), expected) and math.isclose(sine_power, 0.5, rel_tol=1e-3)
    ):
        raise InputError(f"the {path_in_use()} path gives wrong answers")
    return f"the {path_in_use()} path matches the definitions"


def _model(watch: Watch) -> str:
    if not watch.monitor.model:
        return "none is configured"
    parse_model(watch.monitor.model.content)
    return "checksum and known answers hold"


def _storage(watch: Watch) -> str:
    watch.flush()
    if concerns := watch.store.concerns:
        raise InputError("; ".join(concern.text for concern in concerns))
    read_latch(watch.store.folder / LATCH_NAME)
    return "the alarm latch and the history are written"


def _sensors(watch: Watch) -> str:
    status = watch.status
    doubts = [
        each.text for each in status.concerns if each.instrument in (Instrument.FAILURE, Instrument.OFF_SPEC)
    ]
    if doubts or not status.channels:
        raise InputError("; ".join(doubts) or "no capture has come yet")
    return ", ".join(f"{channel.name} {channel.rms_g:.2g} g" for channel in status.channels)


def _outputs(watch: Watch) -> str:
    if watch.output_concerns:
        raise InputError("; ".join(concern.text for concern in watch.output_concerns))
    return "each takes the status; only force shows that the wiring is right"
