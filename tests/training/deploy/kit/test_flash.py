"""The command, with stand-ins for the slow download and build; test_real_kit has the real ones."""

import json
import os
import shutil
from itertools import count

import pytest
from click.testing import CliRunner

from edge.cli.main import main
from edge.config import read_config
from edge.recordings.audio import write_audio
from training.deploy.kit import contents, writing
from training.deploy.kit.box.manifest import read_manifest
from training.simulator.rig import Rig


@pytest.fixture
def flash(monkeypatch):
    monkeypatch.setattr(contents, "fetch_dependencies", lambda target: {"numpy.whl": target.python.encode()})
    monkeypatch.setattr(contents, "build_kernels", lambda cache: {})
    monkeypatch.setattr(contents, "own_wheel", lambda kernels: {"gearwatch-1.whl": b"own"})

    def run(place, config, *options, fails=False):
        arguments = ["flash", place, "--config", config, *options]
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result

    return run


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_card_gets_the_sites_files_but_never_the_private_key(flash, site, card):
    config, boot = site(), card("cloud-init")
    said = json.loads(flash(boot, config, "--json").stdout)
    manifest = read_manifest(boot / "gearwatch")
    manifest.verify(boot / "gearwatch")
    assert (said["kit"], manifest.python, manifest.ports) == (
        manifest.id,
        "3.13",
        ["/dev/serial0", "/dev/ttyACM0"],
    )
    assert said["edited"] == ["cmdline.txt", "config.txt", "user-data"]
    assert read_config(boot / "gearwatch/etc/monitor.toml").state == "/var/lib/gearwatch"
    for name in ("pin.hash", "update.pub"):
        assert (boot / "gearwatch/etc" / name).read_bytes() == config.with_name(name).read_bytes()
    assert not any(b"PRIVATE KEY" in content for content in snapshot(boot).values())


def test_a_dry_run_shows_the_edits_without_the_users_lines_and_writes_nothing(flash, site, card):
    boot = card("imager")
    before = snapshot(boot)
    said = flash(boot, site(), "--dry-run").stdout
    assert "config.txt: + enable_uart=1" in said
    assert "user-ran" not in said
    assert snapshot(boot) == before


def test_a_second_kit_replaces_the_first_and_its_result(flash, site, card, crack_model):
    boot = card()
    flash(boot, site(model=str(crack_model)))
    (boot / "gearwatch-result.txt").write_text("PASS")
    (boot / "gearwatch/._kit.json").touch()
    flash(boot, site())
    assert not (boot / "gearwatch/etc/model.tflite").exists()
    assert (boot / "gearwatch-result.txt").read_text().startswith("NOT INSTALLED")


def test_a_simulators_model_for_a_real_machine_is_named_and_one_of_another_rate_refused(
    flash, site, card, crack_model
):
    config = site(model=str(crack_model))
    machine = config.with_name("machine.toml")
    machine.write_text(machine.read_text().replace("simulated = true", ""))
    assert "drives no flag" in flash(card(), config, "--dry-run").stderr
    config = site(model=str(crack_model), source={"kind": "bridge", "port": "/dev/ttyACM0", "rate_hz": 1000})
    assert "model.tflite" in flash(card(), config, fails=True).stderr


def test_a_replays_recordings_travel_with_the_kit(flash, site, tmp_path):
    config = site(source={"kind": "replay", "files": ["a.wav", "a.wav"]})
    write_audio(config.with_name("a.wav"), Rig().read(25_600), 25_600)
    assert "install.sh" in flash(tmp_path / "stick", config, "--folder", "--target=jetpack6").stdout
    recording = tmp_path / "stick/gearwatch/etc/replay/1.wav"
    assert read_config(tmp_path / "stick/gearwatch/etc/monitor.toml").source.files == (str(recording),) * 2
    assert recording.read_bytes() == config.with_name("a.wav").read_bytes()


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"source": {"kind": "simulator"}}, "no simulator"),
        ({"source": {"kind": "sounddevice", "device": "333D01", "rate_hz": 48_000}}, "--packages"),
        ({"source": {"kind": "mcc172"}}, "--daqhats"),
        ({"console": {"port": "COM3"}}, "`console.port`"),
        ({"flags": {"port": "/dev/cu.usbserial"}}, "`flags.port`"),
        ({"flags": {"port": '/dev/a", RUN+="b'}}, "`flags.port`"),
        ({"pin_file": "other.hash"}, "gearwatch pin"),
        ({"pin_file": "machine.toml"}, "damaged"),
        ({"update_key": "update.key"}, "update.key"),
        ({"limits": {"absent": {}}}, "absent"),
    ],
)
def test_settings_that_cannot_run_on_a_box_leave_the_card_alone(flash, site, card, tables, cause):
    before = snapshot(boot := card())
    assert cause in flash(boot, site(**tables), fails=True).stderr
    assert snapshot(boot) == before


def test_a_device_a_plain_folder_and_somebodys_own_files_are_refused(flash, site, tmp_path):
    config, folder = site(), ("--folder", "--target=trixie")
    os.mkfifo(tmp_path / "sdb")
    assert "device or a file" in flash(tmp_path / "sdb", config, *folder, fails=True).stderr
    assert "no boot partition" in flash(tmp_path, config, fails=True).stderr
    (tmp_path / "gearwatch").mkdir()
    assert "is no kit" in flash(tmp_path, config, *folder, fails=True).stderr
    flash(tmp_path / "stick", config, *folder)
    (tmp_path / "stick/gearwatch/notes.txt").touch()
    assert "notes.txt" in flash(tmp_path / "stick", config, *folder, fails=True).stderr


def test_a_full_card_and_one_that_reads_back_wrongly_keep_their_old_kit(flash, site, card, monkeypatch):
    flash(boot := card(), config := site())
    before, usage, write = snapshot(boot), shutil.disk_usage(boot), writing.replace_file
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda place: usage._replace(free=1000))
        assert "are free" in flash(boot, config, fails=True).stderr
    monkeypatch.setattr(writing, "replace_file", lambda p, c, *_: write(p, c + b"!" * (p.suffix == ".whl")))
    assert "damaged" in flash(boot, config, fails=True).stderr
    assert snapshot(boot) == before


def test_a_card_pulled_at_any_write_has_a_whole_kit_or_no_hook(flash, site, card, monkeypatch):
    config, write = site(), writing.replace_file
    for last in count():
        boot, writes = card(), count()

        def failing(*arguments, last=last, writes=writes):
            if next(writes) == last:
                raise OSError(5, "Input/output error")
            write(*arguments)

        monkeypatch.setattr(writing, "replace_file", failing)
        pulled = CliRunner().invoke(main, ["flash", str(boot), "--config", str(config)]).exit_code
        if "first-boot.sh" in (boot / "cmdline.txt").read_text():
            read_manifest(boot / "gearwatch").verify(boot / "gearwatch")
        if not pulled:
            break
    assert last > 10
