"""`init`, `devices`, `levels` and `margin`, and what the monitor refuses at its start."""

import json
import re

import pytest
from needs import ROOT, need_programs
from sound_server import PROGRAMS, SoundServer

from edge.config import read_config
from edge.errors import InputError
from edge.machine import read_machine

HAT = ("--source", "mcc172", "--g-per-unit", "10")


@pytest.fixture(scope="module")
def written(tmp_path_factory, gearwatch):
    folder = tmp_path_factory.mktemp("init")
    gearwatch("init", folder, *HAT, "--accelerometers", "2")
    return folder


def test_init_writes_limits_for_each_channel_and_overwrites_nothing(written, gearwatch, tmp_path):
    limits = read_config(written / "monitor.toml").limits
    assert [(each.gross_rms_g, each.velocity_rms_mm_s) for each in limits.values()] == [(10, (3.5, 5.6))] * 2
    assert "exists already" in gearwatch("init", written, *HAT, fails=True).stderr
    gearwatch("init", tmp_path, *HAT, "--bench")
    config = read_config(tmp_path / "monitor.toml")
    assert (config.baseline.learn, config.limits["ch0"].velocity_rms_mm_s) == ("bench", None)


def test_every_commented_key_is_a_real_one(written, tmp_path):
    def uncommented(name):
        text = re.sub(r"^# (\[+\w+\]+|\w+ = .*)$", r"\1", (written / name).read_text(), flags=re.MULTILINE)
        text = re.sub(r"usb-\.\.\.", lambda found: str(found.start()), text)
        (tmp_path / name).write_text(text.replace("fixed_hz = 25.0", ""))
        return tmp_path / name

    assert read_config(uncommented("monitor.toml")).gpio.heartbeat == 24
    assert read_machine(uncommented("machine.toml")).bearings[0].elements == 16


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("gross_rms_g", "gross_rms_mg", "unknown key `gross_rms_mg`"),
        ("rate_hz = 51200", "rate_hz = 48000", "`rate_hz` of 48000; the nearest is 51200"),
        ("rate_hz = 51200", "rate_hz = 51.2", "source.rate_hz"),
        ("rate_hz = 51200", 'rate_hz = "51.2 kHz"', "source.rate_hz"),
        ('kind = "mcc172"', 'kind = "sounddevice"\ndevice = "default"', "microphone"),
        ("[3.5, 5.6]", "[5.6, 3.5]", "velocity_rms_mm_s"),
        ("gross_rms_g = 10", "gross_rms_g = nan", "gross_rms_g"),
        ("# [gpio]", '[gpio]\nchip = "c"\nalarm = 26', "`gpio.alarm` is pin 26, which the MCC 172 uses"),
        ("# [gpio]", '[gpio]\nchip = "c"\nalarm = 4\nwarning = 4', "pin 4 is given to both"),
        ("# [gpio]", '[gpio]\nchip = "c"\nalarm = 4\nactive_low = ["alram"]', "'alram'"),
        (
            "# [gpio]",
            '[flags]\nport = "/dev/x"\n[console]\nport = "/dev/../dev/x"',
            "both use the serial port",
        ),
        ('learn = "turbine"', 'learn = "off"', "nothing would judge"),
        ("format_version = 1", "format_version = 2", "newer gearwatch"),
    ],
)
def test_wrong_settings_are_refused_by_name(written, tmp_path, old, new, named):
    (tmp_path / "monitor.toml").write_text((written / "monitor.toml").read_text().replace(old, new))
    with pytest.raises(InputError, match=f"monitor.toml: .*{re.escape(named)}"):
        read_config(tmp_path / "monitor.toml")


def test_a_limit_for_a_channel_that_is_not_there_is_refused(written, tmp_path, gearwatch):
    (tmp_path / "monitor.toml").write_text((written / "monitor.toml").read_text().replace('"ch1"', '"axial"'))
    command = ("monitor", "--config", tmp_path / "monitor.toml", "--machine", written / "machine.toml")
    assert "no channel 'axial'" in gearwatch(*command, fails=True).stderr


def test_levels_shows_g(written, gearwatch, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/support/stand_ins"))
    line = gearwatch("levels", "--config", written / "monitor.toml", "--seconds", "0.5", "--json").stdout
    assert json.loads(line)["channels"][0]["peak_g"] == pytest.approx(10, rel=0.01)
    assert json.loads(gearwatch("devices", "--json").stdout)["mcc172"][0]["name"] == "0"


def test_devices_lists_a_sound_card(gearwatch, tmp_path_factory):
    need_programs(*PROGRAMS)
    server = SoundServer(tmp_path_factory.mktemp("pa"), 48_000, 2)
    try:
        assert "\n  accel  (" in gearwatch("devices", env=server.env).stdout
    finally:
        server.close()


def test_margin_runs_the_model(gearwatch, crack_model):
    result = json.loads(gearwatch("margin", "--model", crack_model, "--seconds", "2", "--json").stdout)
    assert (result["channels"], result["rate_hz"]) == (2, 25_600)
    assert result["margin"] == 1 / result["worst_share"]
