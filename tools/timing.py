"""Side-by-side timing that other load on the machine disturbs little."""

import math
import time
from collections.abc import Callable

from edge.kernels import dsp


def best_cpu_s(*rivals: Callable[[], object], rounds: int = 9, turn_s: float = 0.02) -> list[float]:
    """Each rival's least CPU time for one call. They take turns, so that all meet the same conditions."""
    best = [math.inf] * len(rivals)
    for _ in range(rounds):
        for number, rival in enumerate(rivals):
            end = time.process_time() + turn_s
            while (start := time.process_time()) < end:
                rival()
                best[number] = min(best[number], time.process_time() - start)
    return best


def on_path(path: str, function: Callable[[], object]) -> object:
    dsp.use_path(path)
    return function()
