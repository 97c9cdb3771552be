"""ADCs that appear as sound cards, through PortAudio."""

from dataclasses import dataclass

from edge.column import Column
from edge.config import SoundCardSettings
from edge.errors import InputError
from edge.machine import FILE_NAME, Machine
from edge.recordings.digiducer import calibrated_columns
from edge.sampling.sources.source import BLOCK_S, Before, Block, SourceError, StreamFormat

try:
    import sounddevice
except OSError as error:
    raise InputError("PortAudio is not installed. Run: sudo apt-get install libportaudio2") from error

# The driver's own buffer rides out a capture process that the scheduler keeps waiting.
_LATENCY_S = 0.4
_INVALID_SAMPLE_RATE = -9997


@dataclass(frozen=True)
class SoundCard:
    index: int
    name: str
    inputs: int


def sound_cards() -> list[SoundCard]:
    return [
        SoundCard(device["index"], device["name"], device["max_input_channels"])
        for device in sounddevice.query_devices()
        if device["max_input_channels"]
    ]


class SoundCardSource:
    def __init__(self, settings: SoundCardSettings, machine: Machine) -> None:
        card = _find(settings.device)
        columns = _columns(card, machine)
        try:
            self._stream = sounddevice.RawInputStream(
                settings.rate_hz, device=card.index, channels=len(columns), dtype="int32", latency=_LATENCY_S
            )
            self._stream.start()
        except sounddevice.PortAudioError as error:
            if _INVALID_SAMPLE_RATE in error.args:
                raise InputError(
                    f"{card.name!r} has no `rate_hz` of {settings.rate_hz:g}. Use one from its data sheet."
                ) from error
            raise SourceError(f"{card.name!r} does not open: {error.args[0]}") from error
        self.format = StreamFormat(self._stream.samplerate, columns, "int32")

    def read(self) -> Block:
        try:
            data, overflowed = self._stream.read(round(BLOCK_S * self.format.rate_hz))
            waiting_frames = self._stream.read_available
        except sounddevice.PortAudioError as error:
            raise SourceError(f"the sound card stopped: {error.args[0]}") from error
        return Block(memoryview(data), Before.LOSS if overflowed else Before.NOTHING, waiting_frames)

    def close(self) -> None:
        self._stream.close(ignore_errors=True)


def _find(name: str) -> SoundCard:
    cards = sound_cards()
    matches = [card for card in cards if card.name == name]
    matches = matches or [card for card in cards if name.casefold() in card.name.casefold()]
    if not matches:
        raise SourceError(f"no sound card has {name!r} in its name; see `gearwatch devices`")
    if len(matches) > 1:
        names = ", ".join(repr(card.name) for card in matches)
        raise InputError(f"`device = {name!r}` matches {names}. Give more of the name.")
    return matches[0]


def _columns(card: SoundCard, machine: Machine) -> tuple[Column, ...]:
    if calibrated := calibrated_columns(card.name):
        return calibrated
    for channel in machine.channels:
        if channel.g_per_unit is None:
            raise InputError(
                f"{card.name!r} has no calibration of its own. In {FILE_NAME}, set `g_per_unit` of channel "
                f"{channel.name!r} to the acceleration at the card's full scale."
            )
    numbers = [source for source in machine.sources if isinstance(source, int)]
    if len(numbers) < len(machine.sources) or max(numbers) >= card.inputs:
        raise InputError(
            f"each `source` in {FILE_NAME} must be an input of {card.name!r}: 0 to {card.inputs - 1}."
        )
    # Inputs come in pairs, and a sound server that is asked for an odd number mixes them.
    count = min(card.inputs, max(numbers) // 2 * 2 + 2)
    return tuple(Column(f"ch{n}", full_scale=1) for n in range(count))
