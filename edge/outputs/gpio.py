"""Relay outputs, through the kernel's GPIO character device."""

from pathlib import Path

import gpiod
from gpiod.line import Direction, Value

from edge.config import GpioSettings
from edge.errors import InputError
from edge.outputs.signals import line_is_on
from edge.status import Status


def chips() -> list[tuple[Path, gpiod.ChipInfo]]:
    found = []
    # Raspberry Pi OS links an old name to its main chip, which must not count twice.
    for path in sorted({path.resolve() for path in Path("/dev").glob("gpiochip*")}):
        with gpiod.Chip(str(path)) as chip:
            found.append((path, chip.get_info()))
    return found


class GpioLines:
    name = "GPIO"

    def __init__(self, settings: GpioSettings, status: Status) -> None:
        """The lines start at `status`, so that a latched alarm does not blink off at a restart."""
        self._pins = settings.pins()
        self._captures = status.captures
        self._heartbeat = False
        values = self._values(status)
        lines = {
            pin: gpiod.LineSettings(
                Direction.OUTPUT, active_low=name in settings.active_low, output_value=values[pin]
            )
            for name, pin in self._pins.items()
        }
        try:
            with gpiod.Chip(str(_find_chip(settings.chip))) as chip:
                self._check_pins(chip)
                self._request = chip.request_lines(dict(lines.items()), consumer="gearwatch")
        except OSError as error:
            raise InputError(f"GPIO: {error.strerror}. Check that you are in the group gpio.") from error

    def show(self, status: Status) -> None:
        self._heartbeat ^= status.captures != self._captures
        self._captures = status.captures
        self._request.set_values(dict(self._values(status).items()))

    def close(self) -> None:
        self._request.release()

    def _values(self, status: Status) -> dict[int, Value]:
        # A held heartbeat lets a wiring check trip the watchdog relay.
        beat = status.forced.get("heartbeat", self._heartbeat)
        on = {
            pin: beat if name == "heartbeat" else line_is_on(status, name) for name, pin in self._pins.items()
        }
        return {pin: Value.ACTIVE if on[pin] else Value.INACTIVE for pin in on}

    def _check_pins(self, chip: gpiod.Chip) -> None:
        count = chip.get_info().num_lines
        for name, pin in self._pins.items():
            if pin >= count:
                raise InputError(f"`gpio.{name}` is pin {pin}, but the chip has only 0 to {count - 1}.")
            if (line := chip.get_line_info(pin)).used:
                raise InputError(f"`gpio.{name}` is pin {pin}, which {line.consumer or 'the kernel'} uses.")


def _find_chip(label: str) -> Path:
    """By label, because a chip's number changes between kernels."""
    present = chips()
    for path, info in present:
        if info.label == label:
            return path
    labels = ", ".join(repr(info.label) for _, info in present) or "none"
    raise InputError(f"`gpio.chip` is {label!r}, but the GPIO chips here are: {labels}.")
