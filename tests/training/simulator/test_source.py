import numpy as np
import pytest

from edge.config import SimulatorSettings
from edge.errors import InputError
from training.simulator.gearbox import rig_machine
from training.simulator.source import Controls, SimulatorSource, write_controls


def source_of(**settings):
    return SimulatorSource(SimulatorSettings(rate_hz=8000, pace=100, **settings), rig_machine(2, 8))


def test_it_stands_still_without_controls_and_then_follows_them(tmp_path):
    source = source_of(follow=str(path := tmp_path / "controls.json"))
    assert np.frombuffer(source.read().data, np.float32).std() < 0.3
    assert source.rig.shaft_speed_hz == 0
    write_controls(path, Controls(speed_hz=20, load=0.5, state="crack", mounting=2))
    source.read()
    assert source.rig.shaft_speed_hz == pytest.approx(15)
    path.write_bytes(b"")
    source.read()
    rig = source.rig
    assert (rig.shaft_speed_hz, rig.load, rig.state, rig.mounting) == (20, 0.5, "crack", 2)


@pytest.mark.parametrize(
    ("content", "message"), [("a,b", "not a simulated rig's"), ('{"format_version": 2}', "newer")]
)
def test_another_kind_of_file_is_refused(tmp_path, content, message):
    (path := tmp_path / "controls.json").write_text(content)
    with pytest.raises(InputError, match=message):
        source_of(follow=str(path)).read()


def test_left_to_itself_it_develops_its_fault_and_ends():
    source = source_of(fault="crack", fault_after_s=2, duration_s=3)
    assert [source.rig.state for _ in iter(source.read, None)] == ["healthy", "healthy", "crack"]
