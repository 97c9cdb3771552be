"""Whether a release's parts fit each other, and what a person should know before it runs."""

import math

import numpy as np
from msgspec.structs import asdict

from edge.capture import CAPTURE_S, Wiring
from edge.config import SimulatorSettings, check_against
from edge.diagnosis.baseline.baseline import Baseline
from edge.diagnosis.network.judge import ModelJudge, checked_faults
from edge.diagnosis.network.model import parse_model, samples_for
from edge.errors import InputError, naming
from edge.machine import Channel
from edge.update.release import MODEL_NAME, SETTINGS_NAME, Release

_OUTPUTS = ("gpio", "flags", "modbus")


def check_release(release: Release, wiring: Wiring | None = None) -> list[str]:
    """Raises `InputError` for parts that cannot run together. `wiring` is what the ADC is known to give."""
    with naming(MODEL_NAME):
        judge = ModelJudge(parse_model(release.model)) if release.model else None
    with naming(SETTINGS_NAME):
        check_against(release.config, release.machine)
        checked_faults(release.config, judge)
    if judge is None:
        return []
    model = judge.model
    wiring = wiring or _stated_wiring(release, model.info.rate_hz)
    with naming(MODEL_NAME):
        model.check_wiring(wiring)
        # A box is updated at standstill, where no capture reaches the model.
        width = 1 + max(*wiring.columns, wiring.tachometer_column or 0)
        silence = np.zeros((round(CAPTURE_S * wiring.rate_hz), width), np.float32)
        samples_for(wiring.capture(silence, 0), model.info.channels, model.info.rate_hz, model.least_frames)
    return [foreign_note(why)] if (why := model.foreign_to(wiring)) else []


def foreign_note(why: str) -> str:
    return f"{why}, so its verdict drives no flag until somebody types `accept` at the console"


def expected_wiring(new: Release, old: Release, wiring: Wiring | None) -> Wiring | None:
    """What the ADC will give under `new`, as far as its `wiring` under `old` tells."""
    if wiring is None or type(new.config.source) is not type(old.config.source):
        return None
    stated = _stated_wiring(new, wiring.rate_hz)
    before = {
        each.source: (each, scale)
        for each, scale in zip(wiring.machine.channels, wiring.g_per_unit, strict=True)
    }

    def scale_of(channel: Channel) -> float:
        was, scale = before.get(channel.source, (channel, channel.g_per_unit or 1.0))
        if channel.g_per_unit and was.g_per_unit:
            return scale * channel.g_per_unit / was.g_per_unit
        return channel.g_per_unit or (1.0 if was.g_per_unit else scale)

    simulated = stated.simulated or (wiring.simulated and not old.machine.simulated)
    scales = tuple(map(scale_of, new.machine.channels))
    return Wiring(new.machine, stated.rate_hz, stated.columns, scales, stated.range_g, None, simulated)


def baseline_notes(new: Release, old: Release, wiring: Wiring | None, stored: bytes | None) -> list[str]:
    """What `new`, with its expected `wiring`, does to the stored baseline."""
    if not stored or (new.machine, new.config.source) == (old.machine, old.config.source):
        return []
    if wiring is None:
        return ["the baseline may become invalid, as the ADC or the machine changes"]
    try:
        return [note for note in Baseline.from_bytes(stored).adapt(wiring) if "invalid" in note]
    except InputError:
        return []


def loss_notes(new: Release, old: Release) -> list[str]:
    """What the box does now, and would do no longer."""
    lost = [f"the `{n}` output" for n in _OUTPUTS if getattr(old.config, n) and not getattr(new.config, n)]
    lost += ["the model"] * bool(old.model and not new.model)
    lost += ["the baseline"] * (new.config.baseline.learn == "off" != old.config.baseline.learn)
    return [f"{each} is switched off" for each in lost]


def changes(new: Release, old: Release) -> list[str]:
    """The names of the parts and tables that differ."""
    was = asdict(old.config) | {"machine": old.machine, "model": old.model}
    now = asdict(new.config) | {"machine": new.machine, "model": new.model}
    return [name for name in now if now[name] != was[name]]


def _stated_wiring(release: Release, otherwise_hz: float) -> Wiring:
    source, machine = release.config.source, release.machine
    count = len(machine.channels)
    return Wiring(
        machine,
        getattr(source, "rate_hz", None) or otherwise_hz,
        tuple(range(count)),
        (1.0,) * count,
        (math.inf,) * count,
        simulated=machine.simulated or isinstance(source, SimulatorSettings),
    )
