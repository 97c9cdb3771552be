"""The monitor on the simulated rig, with each way of being blind or fooled."""

from dataclasses import replace as changed

import numpy as np
import pytest
from msgspec.structs import replace

from edge.config import ChannelLimits, Judging, SpeedSettings
from edge.diagnosis.baseline.baseline import BENCH
from edge.diagnosis.baseline.judge import BaselineJudge
from edge.diagnosis.memory import Memory
from edge.diagnosis.motion import Reported
from edge.diagnosis.network.judge import ModelJudge
from edge.errors import InputError
from edge.monitor import Monitor
from edge.outputs.signals import signals
from edge.status import Concern, Instrument, Moment
from training.simulator.rig import Rig

NOISE = np.random.default_rng(0)


class Bench:
    def __init__(self, model=None, baseline=False, judging=Judging(), tachometer=True, **rig):  # noqa: B008
        self.rig = Rig(seed=99, **rig)
        self.wiring = self.rig.wiring
        if not tachometer:
            machine = replace(self.wiring.machine, tachometer=None)
            self.wiring = changed(self.wiring, machine=machine, tachometer_column=None)
        judge = BaselineJudge(BENCH) if baseline else None
        self.monitor = Monitor(judging, Memory(), model and ModelJudge.load(model), judge)
        self.elapsed_s = 0

    def run(self, seconds, spoil=None, reported=Reported(), gap_s=0, **rig):  # noqa: B008
        """The states that were seen, in order and without repeats."""
        vars(self.rig).update(rig)
        states = []
        for _ in range(seconds):
            frames = self.rig.read(round(self.rig.rate_hz))
            if spoil:
                spoil(frames)
            self.elapsed_s += 1 + gap_s
            capture = self.wiring.capture(frames, self.rig.frames_read - len(frames))
            self.monitor.process(capture, Moment(self.elapsed_s), reported, gap_s)
            self.status = self.monitor.status
            states.append(f"{self.status.instrument.value} {self.status.condition.value}")
        return list(dict.fromkeys(states))


def flat(frames):
    frames[:, 0] = 0.01


def not_finite(frames):
    frames[100, 0] = np.nan


def unplugged(frames):
    frames[:, 0] = NOISE.normal(0, 2e-5, len(frames))


def hum(frames):
    frames[:, 0] = 0.1 * np.sin(2 * np.pi * 50 * np.arange(len(frames)) / len(frames))


def clipped(frames):
    frames[:, 0] = np.clip(frames[:, 0] * 200, -1, 1)


def cut_tachometer(frames):
    frames[:, -1] = NOISE.normal(0, 1e-4, len(frames))


def test_a_crack_alarms_after_thirty_seconds_and_outlasts_standstill_blindness_and_restart(crack_model):
    bench = Bench(crack_model)
    assert bench.run(5) == bench.run(29, state="crack") == ["NORMAL OK"]
    assert bench.run(1) == ["NORMAL ALARM"]
    assert bench.status.faults == ("crack",)
    assert len(bench.status.reasons) == 1
    assert bench.run(5, state="healthy") == ["NORMAL ALARM"]
    assert bench.run(2, flat) == ["FAILURE ALARM"]
    assert bench.run(5, speed_hz=0)[-1] == "NORMAL ALARM"
    bench.monitor.acknowledge()
    bench.monitor = Monitor(Judging(), bench.monitor.memory, ModelJudge.load(crack_model))
    assert bench.run(2, speed_hz=30)[-1] == "NORMAL ALARM"
    assert bench.status.acknowledged
    bench.monitor.reset()
    assert bench.monitor.status.condition == "UNKNOWN"
    assert bench.run(1) == ["NORMAL OK"]


def test_a_gearbox_that_is_faulty_from_the_start_is_never_ok(crack_model):
    assert Bench(crack_model, state="crack").run(31) == ["NORMAL UNKNOWN", "NORMAL ALARM"]


@pytest.mark.parametrize("spoil", [flat, not_finite, unplugged, hum])
def test_a_dead_channel_that_the_model_needs_is_a_failure_at_once(crack_model, spoil):
    bench = Bench(crack_model)
    bench.run(2)
    assert bench.run(40, spoil, state="crack") == ["FAILURE UNKNOWN"]
    assert bench.status.verdict is None
    assert bench.status.reasons[0].startswith("input: ")
    assert not signals(bench.status).system_ok


def test_one_dead_channel_does_not_blind_the_baseline_on_the_other(crack_model):
    bench = Bench(crack_model, baseline=True)
    assert bench.run(90) == ["NORMAL LEARNING", "NORMAL OK"]
    assert bench.run(5, flat) == ["OFF_SPEC OK"]
    assert bench.run(60, flat, state="outer-race")[-1] in ("OFF_SPEC WARNING", "OFF_SPEC ALARM")
    assert "outer-race" in bench.status.faults


def test_lasting_clipping_warns_and_never_alarms(crack_model):
    bench = Bench(crack_model, judging=Judging(limits={"input": ChannelLimits(gross_rms_g=10)}))
    assert bench.run(60, clipped) == ["OFF_SPEC UNKNOWN", "OFF_SPEC WARNING"]
    assert "clipping" in bench.status.reasons[0]


def test_gross_levels_alarm_quickly_even_while_learning_and_with_no_speed():
    bench = Bench(baseline=True, judging=Judging(limits={"input": ChannelLimits(gross_rms_g=2)}))
    assert bench.run(3) == ["NORMAL LEARNING"]
    assert bench.run(3, cut_tachometer, gain=10)[-1] == "OFF_SPEC ALARM"
    assert "over its gross limit of 2 g" in bench.status.reasons[0]


@pytest.mark.parametrize(
    ("limit", "state"), [((100, 200), "LEARNING"), ((1, 200), "WARNING"), ((0.5, 1), "ALARM")]
)
def test_overall_limits(limit, state):
    bench = Bench(
        baseline=True, judging=Judging(limits={"input": ChannelLimits(acceleration_rms_m_s2=limit)})
    )
    assert bench.run(31)[-1] == f"NORMAL {state}"


def test_a_cut_tachometer_is_speed_lost_and_standstill_is_stopped(crack_model):
    bench = Bench(crack_model)
    bench.run(2)
    assert bench.run(5, cut_tachometer) == ["OFF_SPEC UNKNOWN"]
    assert "speed lost" in bench.status.reasons[0]
    assert bench.run(5, speed_hz=0)[-1] == "NORMAL STOPPED"
    assert signals(bench.status).system_ok
    assert "NORMAL STOPPED" not in bench.run(5, cut_tachometer, speed_hz=30)


@pytest.mark.parametrize("speed_hz", [23, 26, 28])
def test_a_run_down_is_not_speed_lost_but_a_tachometer_cut_during_one_is(crack_model, speed_hz):
    bench = Bench(crack_model, speed_hz=speed_hz, ramp_hz_per_s=15)
    bench.run(2)
    states = bench.run(6, speed_hz=0)
    assert {state.split()[0] for state in states} == {"NORMAL"}
    assert states[-1] == "NORMAL STOPPED"
    bench.run(4, speed_hz=30)
    bench.run(2, speed_hz=10, ramp_hz_per_s=3)
    assert bench.run(2, cut_tachometer)[-1] == "OFF_SPEC UNKNOWN"


def test_a_familiar_fault_still_alarms_with_the_speed_lost(crack_model):
    assert Bench(crack_model, state="crack").run(35, cut_tachometer)[-1] == "OFF_SPEC ALARM"


@pytest.mark.parametrize("fixed_hz", [None, 30])
def test_with_no_tachometer_standstill_is_neither_a_fault_nor_health(crack_model, fixed_hz):
    bench = Bench(crack_model, True, Judging(speed=SpeedSettings(fixed_hz)), tachometer=False)
    assert bench.run(80)[-1] == "NORMAL OK"
    bench.run(1, speed_hz=0)
    assert bench.run(60) == ["NORMAL STOPPED"]
    assert bench.status.verdict is None
    assert bench.run(4, gap_s=86_400)[-1] == "NORMAL UNKNOWN"
    assert not signals(bench.status).system_ok


def test_a_speed_from_the_controller_that_goes_stale_is_lost(crack_model):
    bench = Bench(crack_model, tachometer=False)
    assert bench.run(2, reported=Reported(30, speed_expected=True)) == ["NORMAL OK"]
    assert bench.run(2, reported=Reported(speed_expected=True)) == ["OFF_SPEC UNKNOWN"]


def test_fast_speed_changes_are_not_judged(crack_model):
    bench = Bench(crack_model)
    bench.run(2)
    assert bench.run(3, speed_hz=5, ramp_hz_per_s=5) == ["NORMAL OK"]
    assert (bench.status.verdict, bench.status.covered) == (None, False)


def test_an_untrained_speed_becomes_unknown_then_drops_system_ok_and_never_warns(crack_model):
    bench = Bench(crack_model)
    bench.run(2)
    assert bench.run(65, speed_hz=12) == ["NORMAL OK", "NORMAL UNKNOWN"]
    assert "not trained for" in bench.status.reasons[0]
    assert signals(bench.status).system_ok
    assert bench.run(2, gap_s=300) == ["NORMAL UNKNOWN"]
    assert not signals(bench.status).system_ok


def test_a_lasting_unknown_at_a_trained_point_warns(crack_model):
    def rattle(frames):
        frames[:, :2] += 0.05 * np.sin(np.arange(len(frames)) * 2.7)[:, None]

    bench = Bench(crack_model)
    assert bench.run(31, rattle) == ["NORMAL UNKNOWN", "NORMAL WARNING"]
    assert (bench.status.verdict, bench.status.faults) == ("unknown", ())


def test_a_simulators_model_on_a_real_sensor_drives_no_flag_until_accepted(crack_model):
    bench = Bench(crack_model, state="crack")
    bench.wiring = changed(bench.wiring, simulated=False)
    assert bench.run(40) == ["NORMAL UNKNOWN"]
    assert (bench.status.verdict, bench.status.advisory) == ("crack", True)
    bench.monitor.accept(bench.monitor.model)
    bench.monitor = Monitor(Judging(), bench.monitor.memory, ModelJudge.load(crack_model))
    assert bench.run(31)[-1] == "NORMAL ALARM"


def test_a_faster_adc_is_resampled_and_a_slower_one_refused(crack_model):
    import soxr

    bench = Bench(crack_model)
    frames = soxr.resample(bench.rig.read(25_600), 25_600, 48_000)
    bench.monitor.process(changed(bench.wiring, rate_hz=48_000).capture(frames, 0), Moment(1))
    assert bench.monitor.status.verdict == "healthy"
    with pytest.raises(InputError, match="16000 Hz"):
        Bench(crack_model, rate_hz=16_000).run(1)


def test_ok_does_not_survive_a_silent_adc(crack_model):
    bench = Bench(crack_model)
    bench.run(2)
    bench.monitor.idle(Moment(3), Concern(Instrument.FAILURE, "no data"))
    status = bench.monitor.status
    assert (status.instrument, status.condition, status.verdict) == ("FAILURE", "UNKNOWN", None)
    assert status.last_run.condition == "OK"


def test_a_changed_sensor_shows_until_it_is_learned_anew():
    bench = Bench(baseline=True)
    bench.run(80)
    bench.wiring = changed(bench.wiring, g_per_unit=(100.0, 50.0))
    assert bench.run(50) == ["MAINTENANCE LEARNING"]
    assert "channel input: baseline invalid" in bench.status.reasons[0]
    assert bench.run(50)[-1] == "NORMAL OK"
