import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from needs import need_programs
from stock_card import RELEASES

from edge.errors import InputError
from training.deploy.kit.box.boot_files import HOOK_SCRIPT, encode, without_consoles
from training.deploy.kit.box.manifest import Manifest
from training.deploy.kit.card import card_edits, card_target

GENERATOR = "/lib/systemd/system-generators/systemd-run-generator"


def edit(boot, ports=("/dev/serial0",), spi=False):
    edits = card_edits(boot, Manifest("1", "bookworm", "3.11", list(ports), spi, {}))
    for name, text in edits.items():
        (boot / name).write_bytes(encode(text))
    return edits


@pytest.mark.parametrize(
    ("hook", "holder"), [("kernel", "cmdline.txt"), ("imager", "firstrun.sh"), ("cloud-init", "user-data")]
)
def test_each_release_gets_its_own_hook_once_and_loses_only_the_serial_console(card, hook, holder):
    boot = card(hook)
    before = {path.name: path.read_text() for path in boot.iterdir()}
    assert card_target(boot, None) == RELEASES[hook]
    edit(boot)
    after = {path.name: path.read_text() for path in boot.iterdir()}
    assert [name for name in after if HOOK_SCRIPT in after[name]] == [holder]
    lost = {word for name in before for word in before[name].split() if word not in after[name].split()}
    assert lost == {"console=serial0,115200"}
    assert len(after["cmdline.txt"].splitlines()) == 1
    assert edit(boot) == {}


def test_the_hook_in_imagers_script_survives_the_pis_rewrite_of_its_end_and_of_the_command_line(card):
    boot = card("imager")
    edit(boot)
    assert HOOK_SCRIPT in (boot / "firstrun.sh").read_text().partition("rm -f")[0]
    assert "gearwatch" not in (boot / "cmdline.txt").read_text()


@pytest.mark.parametrize("own", ["", " systemd.run=/usr/bin/own systemd.run_success_action=reboot"])
def test_systemd_runs_the_kernel_hook_before_the_users_own_and_keeps_their_restart(card, tmp_path, own):
    need_programs(str(GENERATOR))
    boot = card()
    (boot / "cmdline.txt").write_text((boot / "cmdline.txt").read_text().strip() + own)
    edit(boot)
    line = (boot / "cmdline.txt").read_text()
    subprocess.run([GENERATOR, *[tmp_path] * 3], env={"SYSTEMD_PROC_CMDLINE": line}, check=True)
    unit = (tmp_path / "kernel-command-line.service").read_text().splitlines()
    commands = [each.removeprefix("ExecStart=") for each in unit if each.startswith("ExecStart=")]
    assert commands == [HOOK_SCRIPT] + ["/usr/bin/own"] * bool(own)
    assert [each for each in unit if each.startswith("SuccessAction")] == ["SuccessAction=reboot"] * bool(own)


@pytest.mark.parametrize(
    ("user_data", "extended"),
    [
        ("#cloud-config\n# nothing but comments", True),
        ("#cloud-config\r\nusers:\r\n- name: pi\r\n", True),
        ("#cloud-config\nbootcmd:\n- own\n", False),
        ('#cloud-config\n{"hostname": "a"}\n', False),
        ("#cloud-config\n  hostname: a\n", False),
        ("#cloud-config\nfinal_message: |\n  no line end", False),
        ("#!/bin/sh\necho own\n", False),
    ],
)
def test_user_data_keeps_its_meaning_or_is_left_for_the_kernel_hook(card, user_data, extended):
    boot = card("cloud-init")
    (boot / "user-data").write_bytes(user_data.encode())
    edits = edit(boot)
    assert ("user-data" in edits, HOOK_SCRIPT in edits["cmdline.txt"]) == (extended, not extended)
    if extended:
        after = yaml.safe_load(edits["user-data"])
        assert HOOK_SCRIPT in after.pop("bootcmd")[0]
        assert after == (yaml.safe_load(user_data) or {})


def test_a_card_that_has_booted_needs_a_target_and_gets_the_kernel_hook(card):
    boot = card("cloud-init")
    (boot / "cmdline.txt").write_text("console=tty1 root=/dev/mmcblk0p2\n")
    with pytest.raises(InputError, match="--target"):
        card_target(boot, None)
    assert card_target(boot, "trixie") == "trixie"
    assert set(edit(boot)) == {"cmdline.txt", "config.txt"}


def test_only_the_buses_in_use_are_enabled_and_a_later_kit_replaces_the_lines(card):
    boot = card()
    stock = (boot / "config.txt").read_bytes() + b"# caf\xe9\r\n"
    (boot / "config.txt").write_bytes(stock)
    assert "console=serial0" in edit(boot, ports=["/dev/ttyUSB0"])["cmdline.txt"]
    assert (boot / "config.txt").read_bytes() == stock
    added = edit(boot, spi=True)["config.txt"].partition("begin\n")[2].splitlines()
    assert added[:3] == ["[all]", "dtparam=spi=on", "enable_uart=1"]
    assert added[-2] == "[all]"
    assert "\ndtparam=spi=on" not in edit(boot)["config.txt"]
    edit(boot, ports=[])
    assert (boot / "config.txt").read_bytes() == stock


@pytest.mark.parametrize(
    ("spoil", "stated", "cause"),
    [
        (lambda boot: (boot / "config.txt").unlink(), None, "no boot partition"),
        (lambda boot: (boot / "kernel7l.img").touch(), None, "no 64-bit"),
        (lambda boot: (boot / "initramfs8").unlink(), None, "bookworm or trixie"),
        (lambda boot: None, "trixie", "holds bookworm"),
        (lambda boot: None, "jetpack6", "--folder"),
    ],
)
def test_other_folders_and_systems_are_refused(card, spoil, stated, cause):
    spoil(boot := card())
    with pytest.raises(InputError, match=cause):
        card_target(boot, stated)


WORDS = [
    "console=ttyS0",
    "console=ttyS0,115200n8",
    "console=ttyS01",
    "netconsole=ttyS0",
    "console=tty1",
    "rw",
]


@given(st.lists(st.sampled_from(WORDS)))
def test_exactly_the_named_consoles_go(words):
    assert without_consoles(" ".join(words), {"ttyS0"}).split() == [w for w in words if w not in WORDS[:2]]
