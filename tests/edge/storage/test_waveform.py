import gc
import weakref

import numpy as np
import pytest

from edge.capture import Capture, Wiring
from edge.config import Judging
from edge.diagnosis.alarm import Finding
from edge.diagnosis.evidence import Level
from edge.machine import plain_machine
from edge.status import Condition, Instrument, Status
from edge.storage.waveform import MOST_BYTES, RecentCaptures

FAST, SLOW = "baseline/ch0/spectrum", "baseline/ch0/slow bearing"


def watched(healths, frames=8):
    """The captures' numbers in each recording of the waveform, and how many captures were held."""
    recent, alive = RecentCaptures(), weakref.WeakSet()
    wiring = Wiring(plain_machine(1), frames, (0,), (1.0,), (5.0,))
    findings = tuple(Finding(key, Level.ALARM, "") for key, index in healths[-1].items() if index >= 1)
    for number, health in enumerate(healths):
        alive.add(capture := Capture(wiring, number * frames, np.full((1, frames), number, np.float32)))
        states = {"instrument": Instrument.NORMAL, "condition": Condition.OK}
        recent.add(capture, Status(**states, health=health, captures=number + 1, findings=findings))
    gc.collect()
    waveform = recent.waveform(Level.ALARM, Judging(), None, None, None)
    numbers = [int(np.frombuffer(each, "<f4")[0]) for each in waveform.samples]
    return [numbers[first:][:length] for first, length in waveform.context.runs], len(alive)


def every(count, seconds, fast=0.0):
    return [{FAST: fast} | ({SLOW: 2.0} if n % count == count - 1 else {}) for n in range(seconds)]


def test_a_healthy_gearbox_costs_one_capture_even_after_a_scare():
    assert watched([{FAST: 0.0}] * 5 + [{FAST: 0.7}] * 5 + [{FAST: 0.0}] * 20) == ([[29], [29]], 1)


def test_a_slow_shafts_readings_are_kept_whole_and_what_lies_between_them_is_not_taken_for_sound():
    assert watched(every(3, 15))[0] == [[1], [6, 7, 8], [9, 10, 11], [12, 13, 14], [14]]


def test_a_fast_things_own_captures_come_last():
    assert watched([{FAST: 0.0}] * 2 + every(2, 8, 1.5))[0] == [[1], [4, 5], [6, 7], [8, 9], [7], [8], [9]]


@pytest.mark.parametrize("count", [4, 8, 40])
def test_memory_is_bounded_however_slow_the_shaft(count):
    frames = 384_000
    runs, held = watched(every(count, 160), frames)
    assert held * 4 * frames <= MOST_BYTES
    assert runs[-1] == [159]


def test_readings_of_unequal_length_stay_in_order():
    healths = [{FAST: 0.0} | ({SLOW: 2.0} if n in (2, 5, 7, 10, 13) else {}) for n in range(14)]
    assert watched(healths)[0] == [[1], [6, 7], [8, 9, 10], [11, 12, 13], [13]]
