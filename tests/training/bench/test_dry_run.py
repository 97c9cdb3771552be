import json
import math
import shutil

import pytest
from needs import ROOT
from wired_rig import TORQUE

from edge.errors import InputError
from edge.machine import write_machine
from training.bench.dry_run import check_plan
from training.bench.plan import read_plan
from training.bench.schedule import acceptance_takes, by_fitting, recording_takes
from training.simulator.gearbox import STATES, rig_machine

OUTPUT_RATIO = 19 / 34 * 21 / 44
SIMULATED = {
    "drive": {"kind": "simulated"},
    "brake": {"kind": "simulated", "torque": TORQUE, "shaft": "output"},
}


def check(path):
    plan = read_plan(path)
    return {each.key: each.most for each in check_plan(plan, recording_takes(plan.settings), accept=False)}


def ramp(speed_hz, load_nm, seconds=10):
    return [{"speed_hz": speed_hz, "load_nm": load_nm, "seconds": seconds}]


def test_it_gives_the_most_of_each_limit_and_touches_no_device(rig, gearwatch):
    plan = rig.write_plan(speeds_hz=[20, 30], loads_nm=[8.4, 0], states=["healthy", "crack"], mountings=3)
    fields = json.loads(gearwatch("bench", plan, "--dry-run", "--json").stdout)
    heat_w = 2 * math.pi * 30 * OUTPUT_RATIO * 8.4
    assert fields["most"] == pytest.approx({"speed_hz": 30, "current_a": 0.6, "brake_w": heat_w})
    assert (fields["points"], fields["changes"]) == (24, 6)
    assert (rig.commands, rig.drive.requests) == ([], 0)
    assert not (rig.folder / "data").exists()


def test_a_plan_past_a_limit_does_not_start(rig, gearwatch):
    stderr = gearwatch("bench", rig.write_plan(speeds_hz=[20, 34], loads_nm=[14]), fails=True).stderr
    assert all(
        word in stderr for word in ("plan.toml", "limits.speed_hz", "limits.current_a", "limits.brake_w")
    )
    assert (rig.commands, rig.drive.requests) == ([], 0)


def test_the_heat_of_a_ramp_is_found_between_its_ends(rig):
    most = check(rig.write_plan(speeds_hz=None, loads_nm=None, ramps=ramp([30, 10], [4, 12])))
    assert most["brake_w"] == pytest.approx(2 * math.pi * 20 * OUTPUT_RATIO * 8)


def test_a_brake_on_an_unnamed_shaft_counts_as_on_the_fastest(rig):
    most = check(rig.write_plan(loads_nm=[2], brake={"kind": "manual", "torque": TORQUE}))
    assert most["brake_w"] == pytest.approx(2 * math.pi * 25 * 2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"loads_nm": [0.1]}, "outside `brake.torque`"),
        ({"loads_nm": [15], "limits": {"current_a": 5, "brake_w": 5000}}, "outside `brake.torque`"),
        ({"drive": {"shaft_hz_per_drive_hz": 0.4}}, "max_hz"),
        ({"ramps": ramp([5, 30], [5, 5], 1)}, "steeper than `drive.ramp_hz_per_s`"),
        ({"ramps": ramp([5, 5], [0, 11], 1)}, "steeper than `brake.ramp_a_per_s`"),
        ({"ramps": ramp([5, 30], [5, 5]), "drive": {"kind": "manual"}}, "manual drive cannot follow"),
        ({"ramps": ramp([5, 5], [5, 5])}, "ends where it starts"),
        ({"brake": {"shaft": "rotor"}}, "input, intermediate, output"),
        ({"brake": {"torque": [[0, 1], [1, 1]]}}, "must rise"),
        ({"brake": {"tolerance_a": 0.5}}, "confirms nothing"),
        ({"drive": {"kind": "simulated"}}, "Part of the rig is simulated"),
        ({**SIMULATED, "states": ["rust"]}, "no state 'rust'"),
        ({"states": ["../up"]}, "states"),
        ({"states": ["=cmd"]}, "states"),
        ({"states": ["crack+healthy"]}, "neither `healthy` nor"),
        ({"states": ["crack", "Crack"]}, "twice"),
        ({"loads_nm": None}, "give both"),
        ({"limits": None}, "missing key `limits`"),
        ({"limits": {"speed_hz": math.inf}}, "limits.speed_hz"),
        ({"speeds_hz": [math.nan]}, "speeds_hz"),
        ({"speeds_hz": list(range(3, 30)), "mountings": 100, "repeats": 100}, "270,000 points"),
        ({"format_version": 2}, "newer gearwatch"),
        ({"source": None}, "missing key `machine`"),
        ({"source": None, "machine": "machine.toml"}, "nothing to record from"),
        (
            {"source": {"kind": "replay", "files": ["a.wav"]}, "machine": "machine.toml"},
            "A replay says nothing",
        ),
    ],
)
def test_a_bad_plan_is_refused(rig, changes, message):
    write_machine(rig.folder / "machine.toml", rig_machine(2, 8))
    with pytest.raises(InputError, match=message):
        check(rig.write_plan(**changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stop": [{"address": 100, "value": 0x12}]}, "`stop` holds the word"),
        ({"stop": []}, "stop"),
        ({"set_hz": {"address": 101, "scale": 0.0001}}, "cannot hold 60"),
        ({"set_hz": {"address": 101, "table": "input"}}, "must be a holding"),
        ({"running": {"register": {"address": 200}, "mask": 1, "value": 2}}, "never match"),
        ({"timeout": {"register": {"address": 300, "scale": 10}}}, "0 turns a timeout off"),
        ({"format_version": 2}, "newer gearwatch"),
    ],
)
def test_a_bad_profile_is_refused(rig, changes, message):
    rig.profile |= changes
    with pytest.raises(InputError, match=f"profile.toml: .*{message}"):
        check(rig.write_plan())


def test_every_specimen_comes_before_any_is_remounted_and_acceptance_mounts_anew(rig):
    path = rig.write_plan(states=["healthy", "crack"], mountings=2, acceptance={"port": "flags"})
    settings = read_plan(path).settings
    takes = recording_takes(settings) + acceptance_takes(settings)
    fittings = [(each.specimen.name, each.mounting) for each, _ in by_fitting(takes)]
    assert fittings == [(state, mounting) for mounting in (1, 2, 3) for state in ("healthy", "crack")]


@pytest.mark.parametrize("name", ["bench-simulated.toml", "bench-rig.toml"])
def test_the_examples_give_seven_states_by_four_conditions_within_their_limits(tmp_path, name):
    shutil.copytree(ROOT / "docs/examples", tmp_path, dirs_exist_ok=True)
    write_machine(tmp_path / "machine.toml", rig_machine(2, 8))
    assert check(tmp_path / name)
    takes = [take for take in recording_takes(read_plan(tmp_path / name).settings) if take.steady]
    assert {take.fitting.specimen.label for take in takes} == set(STATES)
    assert len({(take.fitting.specimen, take.ramp) for take in takes}) == 7 * 4
