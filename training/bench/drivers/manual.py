"""A drive or brake with a knob, which the operator turns."""

import math
from collections.abc import Callable
from contextlib import suppress

from training.bench.drivers.driver import Reading


class Knob:
    automatic = False

    def __init__(
        self, name: str, unit: str, tolerance: Callable[[float], float] | None, ask: Callable[[str], str]
    ) -> None:
        """`ask` must keep the rig under guard. With no `tolerance`, a sensor takes the reading."""
        self._name, self._unit, self._tolerance, self._ask = name, unit, tolerance, ask
        self._shown = 0.0

    def start(self) -> None:
        pass

    def set(self, value: float) -> None:
        if not self._tolerance:
            self._ask(f"Set {self._name} to {value:.4g} {self._unit}. Then press Enter:")
            self._shown = value
            return
        question = f"Set {self._name} to {value:.4g} {self._unit}. Type what it then reads, in {self._unit}:"
        while True:
            answer = self._ask(question)
            with suppress(ValueError):
                if math.isfinite(shown := float(answer.replace(",", "."))):
                    self._shown = abs(shown)
                    if abs(shown - value) <= self._tolerance(value):
                        return
            question = (
                f"Set {self._name} to within {self._tolerance(value):.2g} of {value:.4g} {self._unit}. "
                "Type what it then reads, as a plain number:"
            )

    def read(self) -> Reading:
        return Reading(self._shown, running=self._shown > 0)

    def stop(self) -> None:
        """Only a person can, and so the stop sequence asks one."""
        self._shown = 0.0

    def close(self) -> None:
        pass
