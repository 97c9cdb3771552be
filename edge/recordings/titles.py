"""What people's words in a file say: a column's unit and kind, the sample rate, a sensitivity."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from edge.column import Column, measure

LEAST_BARE_RATE_HZ = 100
"""A lower rate that comes with no unit is likelier to be in kilohertz, or from times in milliseconds."""

_BRACKETED = re.compile(r"(.*?)\s*(?:\[([^\[\]]*)\]|\(([^()]*)\)|\s(?:in|/)\s+(\S+))")
_ANYWHERE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|(?<![a-z])[cm]?m/s(?:ec)?[\^*]*[2²\ufffd]?", re.I)
# Not `_v`, which also stands for vertical.
_SUFFIX = re.compile(r"[_ ](m?g|m_?p?s_?2|mm_s|mv|volts?|[mun]?s|sec|seconds|k?hz|rpm|counts)$", re.I)
_TIME = re.compile(
    r"(?:(?:rel|abs|elapsed|sample)\w*? )?(?:t|time|times|zeit|temps|timestamp|seconds)\b.*|x value"
)
_COUNTER = re.compile(r"index|idx|n|no|nr|i|row|frame|samples?|sample (?:no|number|index)|unnamed 0")
_FREQUENCY = re.compile(r"(?:f|freq|freqs|frequency|frequencies|frequenz|hz|orders?)(?: k?hz)?")
_SPECTRUM = re.compile(r"\b(?:psd|fft|spectrum|spectra|pxx)\b")
_NO_VIBRATION = re.compile(
    r"\b(?:tach\w*|keyphasor|key phasor|encoder|pulses?|trigger$|rpm|speed|drehzahl|temp|temperature|torque"
    r"|load|current|force|pressure|velocity|displacement|mic|microphone|label|class)\b"
)
_ACCELEROMETER = re.compile(r"\b(?:acc|vib)")

_NUMBER = r"\d+(?:\.\d*|,\d+)?(?:e[-+]?\d+)?"
_SETTING = r"(?<![a-z])(?:{})[_ ]?[(\[]?(?:in )?(?P<before>[a-zµ/]*)[)\]]?[\s\"':=,;]+"
_VALUE = (
    rf"(?P<grouped>[1-9]\d?\d?[,. ]\d\d\d\b(?! ?[km]))?(?P<value>{_NUMBER})?[\s\"',;(\[]*(?P<after>[a-zµ/]*)"
)
_RATE = re.compile(
    _SETTING.format(
        r"sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|abtastrate|fs|sr|srate|f_s|rate(?=[_ (\[]+k?hz)"
    )
    + _VALUE
)
_BARE_RATE = re.compile(r"(?:^|\.)rate: (\d{4,}(?:\.\d*)?)$")
_STEP = re.compile(
    _SETTING.format(r"dt|delta[ _]?t|(?:sampl(?:e|ing)|time)[ _]?(?:interval|period|step)") + _VALUE
)
_OF_THE_SIGNAL = "y[ _-]?(?:axis)?|vertical|engineering|physical|amplitude|signal|channel|data|measurement"
_UNIT = re.compile(rf"(?:^|[.#])\W*(?:(?:{_OF_THE_SIGNAL})[ _]?)?(?:units?|einheit)\b[\s\"':=,;]+(.*)", re.I)
_VOLTAGE = re.compile(r"\bvolt(?:s|age)?\b")
_PER = re.compile(r"(m?v)(?:/|_per_| per )\(?(g|m/s\S?2|m/s²|ms2)")


def titled(title: str, unit: str = "") -> Column:
    """A column from a heading such as `accel (m/s²)`, `accel [g]` or `accel_g`."""
    title = title.strip().translate(str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]"))
    if found := _BRACKETED.fullmatch(title):
        inner = (found[2] or found[3] or found[4] or "").strip()
        if measure(inner)[0] or "/" in inner:
            return Column(found[1] or title, unit or inner)
    for inner in _ANYWHERE.findall(title):
        if measure(inner)[0] in ("acceleration", "voltage") or "/" in inner:
            return Column(title, unit or inner.strip("()[]"))
    found = _SUFFIX.search(title)
    return Column(title, unit or (found[1].replace("_s", "/s") if found else ""))


def is_time(column: Column) -> bool:
    return bool(_TIME.fullmatch(_words(column))) or measure(column.unit)[0] == "time"


def is_counter(column: Column) -> bool:
    return bool(_COUNTER.fullmatch(_words(column)))


def is_frequency(column: Column) -> bool:
    return bool(_FREQUENCY.fullmatch(_words(column))) or measure(column.unit)[0] == "frequency"


def is_spectrum(column: Column) -> bool:
    return bool(_SPECTRUM.search(_words(column))) or column.unit.casefold().endswith("/hz")


def may_be_vibration(column: Column) -> bool:
    """False where the unit, or else the name, says that it is something else."""
    quantity, words = measure(column.unit)[0], _words(column)
    if quantity in ("acceleration", "time", "frequency", "other"):
        return quantity == "acceleration"
    if is_spectrum(column):
        return False
    # A gearbox has a high-speed shaft, and a bearing has a load zone.
    words = re.sub(r"(?:high|low) speed|load (?:side|zone|end)", "", words) if "tach" not in words else words
    return bool(_ACCELEROMETER.search(words)) or not _NO_VIBRATION.search(words)


def _words(column: Column) -> str:
    """The last part of the name, as lower-case words."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])", " ", column.name)
    return " ".join(re.findall(r"[^\W_]+", re.split(r"\.(?=[A-Za-z])", name)[-1].casefold()))


def stated_rates_hz(notes: Iterable[str]) -> set[float]:
    """From lines such as `Sample rate: 25.6 kHz`, `Fs = 48000` and `dt: 2e-5`."""
    rates = set()
    for note in map(str.casefold, notes):
        for pattern, wanted in ((_RATE, "frequency"), (_STEP, "time")):
            # 25,600 and 25.600 mean different things in different countries.
            if not (found := pattern.search(note)) or found["grouped"] or not found["value"]:
                continue
            unit = found["before"] or (found["after"] if measure(found["after"])[0] else "")
            quantity, size = measure(unit)
            value = float(found["value"].replace(",", ".")) * size
            if value and (quantity == wanted or not unit):
                rate_hz = value if wanted == "frequency" else rate_of(value)
                if unit or rate_hz >= LEAST_BARE_RATE_HZ:
                    rates.add(rate_hz)
        # Below 1000, a variable that is just called `rate` may be the shaft's.
        if found := _BARE_RATE.search(note):
            rates.add(float(found[1]))
    return rates


def rate_of(step_s: float) -> float:
    """Without the last bits, so that a step of 2e-05 s gives 50,000 Hz."""
    return float(f"{1 / step_s:.12g}")


def with_stated_units(columns: Sequence[Column], notes: Sequence[str]) -> list[Column]:
    """Take units and sensitivities from lines such as `Unit: V` and `Sensitivity: 100 mV/g`."""
    units = [
        cell
        for note in notes
        if (found := _UNIT.search(note))
        for cell in (cell.strip("\"' []()") for cell in re.split(r"[,;\t]", found[1]))
        if cell and measure(cell)[0] != "time"
    ]
    if not units and any(re.search(r"m/s(?:ec)?\^?[2²\ufffd]", note) for note in notes):
        units = ["perhaps m/s2"]
    if len(set(units)) == 1:
        columns = [replace(c, unit=c.unit or units[0]) if may_be_vibration(c) else c for c in columns]
    elif units:
        spread = units if len(units) == len(columns) else [" or ".join(dict.fromkeys(units))] * len(columns)
        columns = [replace(c, unit=c.unit or unit) for c, unit in zip(columns, spread, strict=True)]
    columns = [replace(c, unit=c.unit or "V") if _VOLTAGE.search(_words(c)) else c for c in columns]
    return _with_sensitivities(columns, notes)


def _with_sensitivities(columns: list[Column], notes: Sequence[str]) -> list[Column]:
    lines = [line.partition("sensitivity")[2] for line in map(str.casefold, notes) if "sensitivity" in line]
    text = " ".join(lines)
    if len(units := set(_PER.findall(text))) != 1:
        return columns
    ((volts, acceleration),) = units
    values = [
        float(each.replace(",", ".")) for each in re.findall(rf"(?<![\w.]){_NUMBER}", _PER.sub("", text))
    ]
    sensors = [n for n, c in enumerate(columns) if measure(c.unit)[0] == "voltage" and may_be_vibration(c)]
    if len(values) not in (1, len(sensors)) or not all(values):
        return columns
    for number, value in zip(sensors, values * len(sensors), strict=False):
        g_per_volt = measure(acceleration)[1] / (value * measure(volts)[1])
        columns[number] = replace(columns[number], g_per_unit=g_per_volt * measure(columns[number].unit)[1])
    return columns
