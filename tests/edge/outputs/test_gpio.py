"""The real gpiod library and kernel driver, on the PL061 chip of QEMU's `virt` board."""

import re
import shutil
import subprocess

import arm_root
import pexpect
from needs import ROOT, need_programs

PINS = {0: "system_ok", 1: "not warning", 2: "alarm", 4: "covered", 5: "heartbeat", 6: "tooth"}
INIT = """#!/busybox sh
/busybox mount -t devtmpfs dev /dev; /busybox mount -t proc proc /proc; /busybox mount -t sysfs sys /sys
/usr/bin/python3 /guest.py </dev/console >/dev/console 2>&1
/busybox poweroff -f
"""
NOT_NEEDED = (
    "numpy*",
    "ai_edge_litert*",
    "cryptography*",
    "*.a",
    "include",
    "share",
    "gconv",
    "perl*",
    "tests",
)


def boot_files():
    folder = arm_root.CACHE / "boot"
    if not (folder / "vmlinuz").exists():
        unpacked = folder / "unpacked"
        arm_root.unpack_debian(["linux-image-arm64", "busybox-static"], unpacked)
        next(unpacked.glob("**/bin/busybox")).rename(folder / "busybox")
        next(unpacked.glob("boot/vmlinuz-*")).rename(folder / "vmlinuz")
        shutil.rmtree(unpacked)
    return folder


def test_the_lines_follow_the_status_and_an_alarm_does_not_blink_at_a_restart(tmp_path):
    need_programs(*arm_root.PROGRAMS, "qemu-system-aarch64", "cpio")
    root, boot, trace = tmp_path / "root", boot_files(), tmp_path / "trace"
    shutil.copytree(arm_root.build(), root, symlinks=True, ignore=shutil.ignore_patterns(*NOT_NEEDED))
    for name in ("dev", "sys"):
        (root / name).mkdir(exist_ok=True)
    shutil.copy(boot / "busybox", root)
    shutil.copy(ROOT / "tests/support/gpio_guest.py", root / "guest.py")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio -o -H newc --quiet > ../root.cpio", shell=True, check=True, cwd=root)
    machine = pexpect.spawn(
        "qemu-system-aarch64 -M virt -cpu cortex-a72 -m 768 -nographic -nic none -no-reboot "
        f"-kernel {boot}/vmlinuz -initrd {tmp_path}/root.cpio -append 'console=ttyAMA0 quiet panic=-1' "
        f"-trace pl061_set_output -D {trace}",
        encoding="utf-8",
        timeout=300,
    )
    high, said = {}, ""
    while machine.expect([r"STEP (\w+)\r", pexpect.EOF]) == 0:
        said += machine.before
        changes = [
            (int(pin), level == "1") for pin, level in re.findall(r"output (\d) to (\d)", trace.read_text())
        ]
        high[machine.match[1]] = {PINS[pin] for pin, level in dict(changes).items() if level}
        machine.sendline()

    assert high == {
        "starting": {"not warning"},
        "ok": {"not warning", "system_ok", "covered", "heartbeat"},
        "stopped": {"not warning", "system_ok"},
        "blind": {"not warning"},
        "forced": {"not warning", "tooth", "heartbeat"},
        "alarm": {"system_ok", "covered", "alarm", "tooth"},
        "exit": {"alarm", "tooth"},
        "restarted": {"alarm", "tooth"},
    }, said + machine.before
    assert [level for pin, level in changes if pin == 2] == [False, True]
    assert "`gpio.chip` is 'pinctrl-bcm2711'" in said
    assert "`gpio.alarm` is pin 22, but the chip has only 0 to 7" in said
    assert "`gpio.alarm` is pin 2, which gearwatch uses" in said
