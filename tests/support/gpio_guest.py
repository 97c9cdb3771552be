"""Runs inside QEMU: drives the real gpiod code, and waits for the host after each step."""

from edge.config import GpioSettings
from edge.errors import InputError
from edge.outputs.gpio import GpioLines, chips
from edge.status import Condition, Instrument, Status


def status(instrument, condition, captures, **fields):
    return Status(
        instrument=Instrument(instrument), condition=Condition(condition), captures=captures, **fields
    )


def refusal(**settings):
    try:
        GpioLines(GpioSettings(**settings), status("CHECK", "UNKNOWN", 0))
    except InputError as error:
        print("REFUSED", error)


label = chips()[0][1].label
settings = GpioSettings(label, 0, 1, 2, 4, 5, faults={"tooth": 6}, active_low=("warning",))
refusal(chip="pinctrl-bcm2711", alarm=2)
refusal(chip=label, alarm=22)
lines = GpioLines(settings, status("CHECK", "UNKNOWN", 0))
refusal(chip=label, alarm=2)
input("STEP starting\n")
steps = {
    "ok": status("NORMAL", "OK", 1, covered=True),
    "stopped": status("NORMAL", "STOPPED", 2),
    "blind": status("FAILURE", "UNKNOWN", 2),
    "forced": status("CHECK", "OK", 3, covered=True, forced={"faults.tooth": True}),
    "alarm": status("NORMAL", "ALARM", 4, covered=True, faults=("tooth",)),
    "exit": status("FAILURE", "ALARM", 4, faults=("tooth",)),
}
for name, each in steps.items():
    lines.show(each)
    input(f"STEP {name}\n")
lines.close()
lines = GpioLines(settings, status("CHECK", "ALARM", 0, faults=("tooth",)))
input("STEP restarted\n")
