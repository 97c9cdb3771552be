"""The files that a new monitor starts from: commented settings, and the systemd unit."""

import json
from importlib.resources import files
from string import Template

import msgspec

from edge.capture import Wiring
from edge.config import SourceSettings
from edge.diagnosis.limits import GROSS_SHARE_OF_RANGE

_TURBINE_LIMITS = """\
# Overall RMS as [warning, alarm], 10 to 2,000 Hz and 10 to 1,000 Hz. The values are those quoted
# second-hand from VDI 3834 for a wind turbine's gearbox; this is no claim of compliance.
acceleration_rms_m_s2 = [7.5, 12.0]
velocity_rms_mm_s = [3.5, 5.6]
"""


def read_setup_file(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def monitor_toml(source: SourceSettings, wiring: Wiring, *, turbine: bool, model: str | None) -> str:
    return Template(read_setup_file("monitor.toml")).substitute(
        model=f"model = {_quoted(model)}" if model else '# model = "model.tflite"',
        source=msgspec.toml.encode(msgspec.to_builtins(source) | _rate_of(source)).decode().strip(),
        learn="turbine" if turbine else "bench",
        limits="\n".join(
            _limits(name, range_g, turbine)
            for name, range_g in zip(wiring.channels, wiring.range_g, strict=True)
        ),
    )


def machine_toml(channels: int, g_per_unit: float | None) -> str:
    scale = f"g_per_unit = {g_per_unit:g}" if g_per_unit else "# g_per_unit = 10"
    tables = (
        f'[[channels]]\nname = "ch{number}"\n# The input of the ADC, from 0.\nsource = {number}\n'
        "# g per volt; for a plain sound card, g at its full scale. A Digiducer accelerometer needs none.\n"
        f"{scale}\n# Where the sensor clips, if that is before the ADC does.\n# range_g = 50\n"
        "# Change this when the sensor is replaced, so that its baseline is learned anew.\n"
        '# sensor = "serial number"\n'
        for number in range(channels)
    )
    return Template(read_setup_file("machine.toml")).substitute(
        channels="\n".join(tables), next_source=channels
    )


def _rate_of(source: SourceSettings) -> dict[str, float]:
    """Written even where it is the default, as a model and a baseline depend on it."""
    return {"rate_hz": rate_hz} if (rate_hz := getattr(source, "rate_hz", None)) else {}


def _limits(channel: str, range_g: float, turbine: bool) -> str:
    known = range_g < float("inf")
    gross = f"gross_rms_g = {GROSS_SHARE_OF_RANGE * range_g:.3g}" if known else "# gross_rms_g = 10"
    return (
        f"[limits.{_quoted(channel)}]\n"
        f"# Raises ALARM in three captures. A fifth of the sensor's range, unless you know better.\n{gross}\n"
        "# Below this the gearbox stands still. Set it to three times what `gearwatch levels` shows then.\n"
        f"# standstill_rms_g = 0.01\n{_TURBINE_LIMITS * turbine}"
    )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
