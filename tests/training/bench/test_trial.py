import os
import time
from contextlib import closing
from dataclasses import replace

import pytest

from edge.outputs.flag_line import Flags, encode
from edge.status import Condition, Instrument
from training.bench.flag_reader import FlagReader, Heard
from training.bench.plan import AcceptanceSettings, Ramp, Specimen
from training.bench.schedule import Fitting, Take
from training.bench.trial import Trial

OK = Flags(0, Instrument.NORMAL, Condition.OK, True, True, False, "healthy", (), 0, False)
UNKNOWN = replace(OK, condition=Condition.UNKNOWN)
WARNING = replace(OK, condition=Condition.WARNING)
UNCOVERED = replace(OK, covered=False)


def alarm(*faults, **changes):
    return replace(OK, condition=Condition.ALARM, faults=faults, **changes)


def outcome(label, lines, steady_s=0, **settings):
    """A line each second; a string stands for one that cannot be trusted."""
    take = Take(Fitting(Specimen(label), 1), Ramp((25, 25), (5, 5), 1), 1)
    settings = AcceptanceSettings("port", healthy_s=60, detect_within_s=60, **settings)
    trial = Trial(take, settings, ("crack", "pitting"), start_s=0)
    for time_s, line in enumerate(lines):
        if time_s == steady_s:
            trial.steady(time_s)
        trial.hear(Heard(time_s + 1, problem=line) if isinstance(line, str) else Heard(time_s + 1, line))
    return trial.outcome


@pytest.mark.parametrize(
    "lines",
    [
        [OK] * 60,
        [UNKNOWN] * 5 + [OK] * 60,
        [OK] * 30 + [UNCOVERED] * 3 + [OK] * 30,
        [replace(OK, condition=Condition.LEARNING, instrument=Instrument.MAINTENANCE)] * 60,
    ],
)
def test_healthy_passes_on_the_sixtieth_judged_second_and_not_before(lines):
    assert outcome("healthy", lines).failure is None
    assert outcome("healthy", lines[:-1]).failure == "not finished"


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("silence", "silence"),
        (UNKNOWN, "stopped judging: NORMAL, UNKNOWN"),
        (replace(OK, condition=Condition.STOPPED), "stopped judging"),
        (replace(OK, instrument=Instrument.FAILURE), "not measuring: FAILURE"),
        (replace(OK, instrument=Instrument.CHECK), "not measuring: CHECK"),
        (replace(OK, system_ok=False), "not measuring"),
        (WARNING, "false WARNING after 31 s"),
    ],
)
def test_one_bad_line_fails_a_healthy_point(line, why):
    result = outcome("healthy", [OK] * 30 + [line] + [OK] * 200)
    assert why in result.failure
    assert result.false_alarms == (line == WARNING)


@pytest.mark.parametrize(
    "line",
    [
        UNKNOWN,
        UNCOVERED,
        replace(UNCOVERED, condition=Condition.LEARNING),
        replace(OK, instrument=Instrument.OFF_SPEC),
    ],
)
@pytest.mark.parametrize("first", [[], [OK]])
def test_a_monitor_that_does_not_judge_never_passes(first, line):
    assert "judg" in outcome("healthy", first + [line] * 40 + [OK] * 200).failure


def test_the_run_up_counts_for_false_alarms_but_not_as_healthy_running():
    assert outcome("healthy", [OK] * 70, steady_s=20).failure == "not finished"
    assert outcome("healthy", [OK, alarm("crack"), *[OK] * 200], steady_s=20).false_alarms == 1


def test_detection_is_timed_from_the_start_to_the_last_part_of_the_fault():
    lines = [UNKNOWN] * 30 + [alarm("crack")] * 5 + [alarm("tooth", "Crack", "pitting")] * 9
    result = outcome("crack+pitting", lines, steady_s=10)
    assert (result.failure, result.detection_s, result.false_alarms) == (None, 36, 0)


@pytest.mark.parametrize(
    ("lines", "why"),
    [
        ([OK] * 60 + [alarm("crack")], "no ALARM within 60 s"),
        ([UNKNOWN] * 99, "no ALARM"),
        ([WARNING] * 99, "no ALARM"),
        ([alarm()] * 99, "no flag for crack"),
        ([alarm("crack", "pitting")], "a flag for pitting"),
        ([alarm("crack", instrument=Instrument.FAILURE)], "not measuring"),
        ([alarm("crack", instrument=Instrument.OFF_SPEC)] * 99, "OFF_SPEC"),
        (["bad checksum", alarm("crack")], "bad checksum"),
        ([alarm("crack"), "silence"], "silence"),
    ],
)
def test_a_faulty_point_fails(lines, why):
    assert why in outcome("crack", lines).failure


def test_a_monitor_without_a_model_can_be_held_to_a_bare_warning():
    assert outcome("crack", [OK] * 9 + [WARNING], level="WARNING", name_faults=False).detection_s == 10


@pytest.fixture
def hear():
    """Send bytes down a pty, and get the problem of each line."""
    master, slave = os.openpty()
    with closing(FlagReader(AcceptanceSettings(os.ttyname(slave), silence_s=60), paced=True)) as reader:

        def send(content):
            os.write(master, content)
            found = reader.poll()
            while len(found) < content.count(b"\n"):
                found += reader.poll()
            return [each.problem for each in found]

        yield send
    os.close(master)
    os.close(slave)


def line(sequence):
    return encode(replace(OK, sequence=sequence))


def test_only_a_whole_line_that_follows_on_is_trusted(hear):
    assert hear(line(65534) + line(65535) + line(0) + line(1)[:9]) == ["only one flag line has come", "", ""]
    assert hear(line(1)[9:]) == [""]
    assert hear(line(1) + line(3)) == [f"the sequence number went from 1 to {n}" for n in (1, 3)]
    damaged = line(4).replace(b"OK", b"OJ") + line(4)[:20] + line(4) + b"\xff\x00\n"
    assert hear(damaged) == ["a flag line was damaged or had a bad checksum"] * 3


def test_silence_is_reported_even_if_a_line_then_comes(hear, monkeypatch):
    assert hear(line(1) + line(2))[-1] == ""
    real = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + 61)
    assert hear(b"")[0].startswith("no flag line came for 6")
    assert hear(line(3))[0].startswith("no flag line came")
