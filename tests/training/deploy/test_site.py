import pytest
from msgspec.structs import replace

from edge.config import ChannelLimits, Config, GpioSettings, SerialSettings, SoundCardSettings, read_config
from edge.errors import InputError
from edge.machine import Channel
from edge.update.release import Release
from training.deploy.site import installed_files, read_site
from training.simulator.rig import Rig

MACHINE = replace(Rig().machine, simulated=False)
CONFIG = Config(source=SoundCardSettings("USB", 48_000), console=SerialSettings("/dev/serial0"))


@pytest.fixture
def site(tmp_path, crack_model):
    def read(machine=MACHINE, model=None, **settings):
        release = Release(CONFIG.changed(**settings), machine, model or crack_model.read_bytes())
        for name, content in release.files().items():
            (tmp_path / name).write_bytes(content)
        return read_site(tmp_path / "monitor.toml")

    return read


def test_a_model_from_the_simulator_or_another_machine_is_named(site):
    assert "trained on simulated data" in site()[1][0]
    assert "and this is 'WT 12'" in site(replace(Rig().machine, name="WT 12"))[1][0]
    assert site(Rig().machine)[1] == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"machine": replace(MACHINE, channels=(Channel("input", 0),))}, "needs channel 'output'"),
        ({"source": SoundCardSettings("USB", 8000)}, "8000"),
        ({"limits": {"radial": ChannelLimits(5.0)}}, "no channel 'radial'"),
        ({"gpio": GpioSettings("chip", faults={"rust": 4})}, "names 'rust'"),
        ({"model": b"no model"}, "model.tflite"),
    ],
)
def test_parts_that_do_not_fit_are_refused(site, change, message):
    with pytest.raises(InputError, match=message):
        site(**change)


def test_a_kits_files_name_nothing_on_the_desktop(site, tmp_path):
    release, _ = site(state="my state", pin_file="secrets/pin.hash")
    (etc := tmp_path / "etc").mkdir()
    for name, content in installed_files(release).items():
        assert str(tmp_path).encode() not in content
        (etc / name).write_bytes(content)
    config = read_config(etc / "monitor.toml")
    assert (config.state, config.pin_file) == ("/var/lib/gearwatch", str(etc / "pin.hash"))
    assert (config.console, config.source) == (CONFIG.console, CONFIG.source)
    assert (Release.read(config).machine, Release.read(config).model) == (MACHINE, release.model)
