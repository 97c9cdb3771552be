from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_signals import Runner, machine, wiring_of, worst

from edge.diagnosis.baseline.baseline import BENCH, Baseline
from edge.diagnosis.evidence import Level
from edge.errors import InputError
from edge.machine import Channel

TWO = (Channel("a", 0), Channel("b", 1))
WIRING = wiring_of(machine(channels=TWO))


@pytest.fixture(scope="module")
def stored():
    run = Runner(Baseline(WIRING, BENCH), WIRING)
    run.run(10)
    return run.baseline.to_bytes()


def restarted(stored, wiring):
    baseline = Baseline.from_bytes(stored, BENCH)
    return Runner(baseline, wiring), baseline.adapt(wiring)


def test_a_restart_while_learning_loses_nothing():
    whole, broken = (Runner(Baseline(WIRING, BENCH), WIRING) for _ in range(2))
    for _ in range(10):
        whole.step(step_s=40_000)
        broken.step(step_s=40_000)
        broken.baseline = Baseline.from_bytes(broken.baseline.to_bytes(), BENCH)
    expected, got = ([each.index for each in run.step(defect=3).evidence] for run in (whole, broken))
    assert len(got) == 8
    assert got == pytest.approx(expected, rel=1e-4)


def test_a_frozen_baseline_has_something_new_to_store_only_once_a_day(stored):
    run, _ = restarted(stored, WIRING)
    run.step()
    revision = run.baseline.revision
    run.run(5)
    assert run.baseline.revision == revision
    run.step(step_s=86_400)
    assert run.baseline.revision > revision


def test_a_file_of_format_1_still_judges():
    """Made from `Runner`'s noise. If this fails, baselines in the field would be misread: never remake it."""
    run, notes = restarted(Path(__file__).with_name("baseline-1.bin").read_bytes(), WIRING)
    healthy = run.step()
    assert (notes, len(healthy.evidence), worst(healthy).level) == ([], 8, Level.OK)
    assert worst(run.step(defect=3)).fault == "outer-race"


@given(st.data())
def test_any_damage_is_refused(stored, data):
    at = data.draw(st.integers(0, len(stored) - 1))
    for damaged in (stored[:at], stored[:at] + bytes([stored[at] ^ 0x55]) + stored[at + 1 :], stored + b"x"):
        with pytest.raises(InputError, match="relearn"):
            Baseline.from_bytes(damaged)


def test_a_newer_format_is_refused(stored):
    with pytest.raises(InputError, match="format 2 needs a newer gearwatch"):
        Baseline.from_bytes(stored[:6] + b"\2\0" + stored[8:])


@pytest.mark.parametrize(
    ("changed", "words", "unjudged"),
    [
        (wiring_of(machine(channels=(TWO[0], Channel("b", 1, sensor="7")))), "sensor changed", ("b",)),
        (wiring_of(machine(channels=(TWO[0], Channel("b", 2)))), "source changed from 1 to 2", ("b",)),
        (replace(WIRING, g_per_unit=(10.0, 1.0)), "scale changed from 1.0 to 10.0", ("a",)),
        (replace(WIRING, rate_hz=12_900.0), "rate in Hz changed", ("a", "b")),
        (replace(WIRING, simulated=True), "`simulated` changed", ("a", "b")),
    ],
)
def test_a_changed_channel_is_invalid_until_the_setting_is_put_back(stored, changed, words, unjudged):
    run, notes = restarted(stored, changed)
    assert [note.split(":")[0] for note in notes] == [f"channel {name}" for name in unjudged]
    assert words in notes[0]
    result = run.step()
    assert (result.learning, result.unjudged) == (True, unjudged)
    run, notes = restarted(run.baseline.to_bytes(), WIRING)
    assert "valid again" in notes[0]
    assert run.step().unjudged == ()


def test_changed_geometry_invalidates_only_its_own_indicators(stored):
    run, notes = restarted(stored, wiring_of(machine(channels=TWO, outer=3.7)))
    assert (
        notes[0] == "channel a: baseline of main bearing invalid, as its geometry changed; it is learned anew"
    )
    result = run.step()
    assert result.covered
    assert {each.key.split("/")[2] for each in result.evidence} == {"spectrum", "overall level", "impacts"}
    assert run.baseline.progress()[0].waiting == ("a/main bearing", "b/main bearing")
    assert len(run.run(10)[-1].evidence) == 8


def test_a_new_name_or_a_crystals_error_changes_nothing(stored):
    run, notes = restarted(stored, wiring_of(machine(channels=(Channel("x", 0), TWO[1])), 12_800.4))
    assert (notes, run.step().unjudged) == ([], ())


def test_many_mistyped_settings_neither_grow_it_nor_push_out_what_was_frozen(stored):
    size = len(stored)
    for scale in range(2, 12):
        run, _ = restarted(stored, wiring_of(WIRING.machine, g_per_unit=scale))
        run.run(2)
        stored = run.baseline.to_bytes()
    assert len(stored) < 3.5 * size
    assert restarted(stored, WIRING)[0].step().unjudged == ()
