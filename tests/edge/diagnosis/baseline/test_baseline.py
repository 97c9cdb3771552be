import re

import numpy as np
import pytest
from made_signals import Runner, impacts, machine, noise, wiring_of, worst

from edge.diagnosis.baseline.baseline import BENCH, LIVE, MOST_BINS, UNTIL_FROZEN, Baseline
from edge.diagnosis.baseline.spread import DAY_S, day_sigmas
from edge.diagnosis.evidence import Level
from edge.machine import Channel, plain_machine

BEARING = "baseline/radial/main bearing"


def runner(policy=BENCH, described=None):
    wiring = wiring_of(described or machine())
    return Runner(Baseline(wiring, policy), wiring)


def learned(*arguments, **options):
    run = runner()
    run.run(10, *arguments, **options)
    return run


def test_live_learning_takes_seven_days_however_much_it_runs():
    run = runner(LIVE)
    results = run.run(28, step_s=DAY_S / 4) + run.run(40, step_s=60)
    assert all(result.learning and not result.covered for result in results)
    (progress,) = run.baseline.progress()
    assert (progress.frozen, progress.share) == (False, pytest.approx(6.78 / 7, abs=0.01))
    assert run.step(step_s=DAY_S / 4).events[0].startswith("baseline frozen at 31 Hz")
    result = run.step()
    assert (result.covered, result.learning, worst(result).level) == (True, False, Level.OK)
    assert run.baseline.progress()[0].waiting == ()


def test_two_visits_a_week_apart_are_not_enough():
    run = runner(LIVE)
    run.run(20, step_s=200)
    run.elapsed_s += 8 * DAY_S
    assert run.run(20, step_s=200)[-1].learning


def test_healthy_captures_stay_quiet_and_a_defect_is_named():
    run = learned()
    assert max(worst(result).index for result in run.run(100)) < 0.5
    found = {each.key: each for each in run.step(defect=3).evidence}[BEARING]
    assert found.fault == "outer-race"
    assert found.level >= Level.WARNING
    assert found.reason.startswith("main bearing, outer race: envelope line ")


def test_slow_damage_is_never_learned_and_its_course_is_told():
    run = learned()
    results = [run.step(defect=day / 4, step_s=DAY_S / 2) for day in np.arange(0, 20, 0.5)]
    found = next(each for each in results[-1].evidence if each.key == BEARING)
    assert found.level is Level.ALARM
    assert any(f"rising for {days} days" in found.reason for days in range(10, 18))


def test_the_threshold_follows_the_spread_between_days():
    steady, drifting = runner(UNTIL_FROZEN), runner(UNTIL_FROZEN)
    for gain_db in (0, 4, -4, 3, -3, 5, -5):
        steady.run(4, step_s=DAY_S / 4)
        drifting.run(4, step_s=DAY_S / 4, gain=10 ** (gain_db / 20))
    for run, level in ((steady, Level.WARNING), (drifting, Level.OK)):
        run.baseline.freeze()
        assert worst(run.step(gain=5.5)).level is level
    assert worst(drifting.step(gain=15)).level is Level.WARNING


def test_the_factor_for_days_is_students():
    from scipy.stats import t

    for days in (2, 7, 30):
        assert day_sigmas(days) == pytest.approx(t.isf(1e-3, days + 3) * (1 + 1 / days) ** 0.5, rel=0.07)


def test_without_geometry_or_speed_impacts_still_show():
    run = runner(described=plain_machine(1))
    run.run(10, None)
    assert worst(run.step(None)).level is Level.OK
    found = {each.key: each for each in run.step(None, defect=6).evidence}["baseline/ch0/impacts"]
    assert re.search("envelope line at (111|222|333) Hz", found.reason)
    assert (found.fault, found.level >= Level.WARNING) == ("", True)


def test_a_sensor_that_came_off_is_not_ok():
    found = worst(learned().step(gain=0.05))
    assert found.level is Level.WARNING
    assert "mounting" in found.reason


def test_a_changed_shape_warns_but_a_changed_gain_does_not():
    run = learned()
    assert worst(run.step(gain=1.6)).level is Level.OK
    found = worst(run.step(add=np.convolve(noise(0), [0.8, 0, 0, 0, 0, 0, 0, 0.8], "same")))
    assert (found.key, found.level) == ("baseline/radial/spectrum", Level.WARNING)


def test_an_ambiguous_line_names_no_fault():
    run = runner(described=machine(outer=3.02))
    run.run(10)
    found = {each.key: each for each in run.step(add=30 * impacts(31)).evidence}[BEARING]
    assert "ambiguous, either outer race or harmonic 3 of the main shaft" in found.reason
    assert not found.fault


@pytest.mark.parametrize("first_hz", np.linspace(29, 32, 4).tolist())
def test_a_speed_that_jitters_never_sits_on_an_edge(first_hz):
    run = runner()
    for number in range(10):
        run.step(first_hz * (1 + 0.015 * (-1) ** number))
    assert [progress.frozen for progress in run.baseline.progress()] == [True]


@pytest.mark.parametrize(
    ("load", "same", "other"),
    [(1000, 1100.0, 1300), ("high", "high", "low"), (None, np.nan, 5.0), (0, 0.0, None)],
)
def test_loads_have_their_own_bins(load, same, other):
    run = learned(31.0, load)
    assert run.step(31.0, same).covered
    result = run.step(31.0, other)
    assert (result.covered, result.learning) == (False, True)


def test_nothing_is_learned_under_a_warning_or_from_a_bad_channel():
    run = runner(described=machine(channels=(Channel("a", 0), Channel("b", 1))))
    run.run(12, may_learn=False)
    assert (run.baseline.progress(), run.baseline.revision) == ([], 0)
    run.run(10, usable=[True, False])
    result = run.step()
    assert (result.covered, result.learning, result.unjudged) == (True, True, ("b",))
    assert {each.key.split("/")[1] for each in result.evidence} == {"a"}


def test_a_bin_first_visited_with_damage_is_judged_by_its_neighbour_and_learns_nothing():
    run = learned()
    results = run.run(12, 35.0, defect=8)
    assert all(worst(each).fault == "outer-race" and not each.covered for each in results)
    assert len(run.baseline.progress()) == 1


def test_damage_that_starts_while_learning_warns():
    run = runner(LIVE)
    results = [run.step(defect=max(0, day - 2) * 1.5, step_s=DAY_S / 8) for day in np.arange(0, 6.5, 1 / 8)]
    assert all(worst(each).level is Level.OK for each in results[:16] if each.evidence)
    assert (worst(results[-1]).fault, worst(results[-1]).level >= Level.WARNING) == ("outer-race", True)


def test_damage_from_the_first_day_is_logged():
    assert "check it with `analyze`" in runner().run(10, defect=8)[-1].events[-1]


def test_a_few_knocks_while_learning_do_not_blind_it():
    run = runner(UNTIL_FROZEN)
    for number in range(100):
        run.step(gain=300 if number in (50, 80) else 1)
    run.baseline.freeze()
    assert worst(run.step(gain=3)).level is Level.WARNING


def test_after_freeze_no_other_bin_is_learned():
    run = runner(UNTIL_FROZEN)
    run.run(4)
    assert run.baseline.freeze() == ["baseline frozen at 31 Hz"]
    run.baseline = Baseline.from_bytes(run.baseline.to_bytes(), BENCH)
    result = run.run(12, 50.0)[-1]
    assert (result.covered, result.learning, result.evidence) == (False, False, ())
    assert run.step().covered
    assert run.baseline.least_rms_g() == {"radial": pytest.approx(1, rel=0.02)}


def test_its_size_is_bounded_and_frozen_bins_stay():
    run = learned()
    for load in range(MOST_BINS + 20):
        run.step(31.0, f"load {load}")
    assert len(run.baseline.progress()) == MOST_BINS
    assert run.step().covered
    assert len(run.baseline.to_bytes()) * DAY_S / run.baseline.save_every_s < 12e6
