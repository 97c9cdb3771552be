"""Boot an emulated arm64 Debian system from a kit that `gearwatch flash` wrote, and cut its power.

    python tools/boot_kit.py [kernel | imager | cloud-init] [--keep FOLDER]

The word chooses the card's first-boot hook. Run it as root on Debian, with qemu-system-arm, systemd, kmod,
cpio, dosfstools and mtools. The installer runs only in the guest.
"""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import click
import kit_guest
from kit_board import GPIO_CHIP, Board
from running import COMMAND, write_settings
from stock_card import RELEASES, write_stock_card

from edge.recordings.audio import write_audio
from training.deploy.kit.box.boot_files import USUAL_BOOT
from training.deploy.kit.box.manifest import RESULT_NAME
from training.simulator.rig import RATE_HZ, Rig

ALARM_PIN, CRACK_PIN = 2, 6
_ENDED = r"\]: (PASS|FAIL\. Mend)"
_STARTED = "Started gearwatch.service"
_BEGUN_S = time.monotonic()


@click.command(help=__doc__)
@click.argument("hook", type=click.Choice(list(RELEASES)), default="kernel")
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder for the disks and logs.")
def main(hook: str, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch) / "board").absolute()
        folder.mkdir()
        board, site = Board(kit_guest.build(RELEASES[hook]), folder), folder / "site"
        make_site(site)
        with board.card_in_laptop() as boot:
            write_stock_card(boot, hook)
            gearwatch(site, "flash", boot)
        if hook == "imager":
            with board.powered():
                board.wait("the restart after Imager's script", board.is_off)
        if hook == "kernel":
            cut_while_installing(board)
        install_and_raise_alarm(board, hook)
        with board.powered():
            board.wait_for_log(_STARTED)
            check("after a cut while running, the alarm is back", alarm_is_shown(board))
            check("the kit was not installed again", "files are whole" not in board.log())
        install_newer_kit(board, site, hook)


def make_site(site: Path) -> None:
    source = {"kind": "replay", "files": ["healthy.wav", "crack.wav", "crack.wav"], "repeat": True}
    settings(site, source)
    for state, seconds in (("healthy", 8), ("crack", 40)):
        write_audio(site / f"{state}.wav", Rig(seed=99, state=state).read(seconds * RATE_HZ), RATE_HZ)
    gearwatch(site, "simulate", "rig", "--states=healthy,crack", "--speeds=30", "--loads=1", "--mountings=1")
    gearwatch(site, "train", "rig/manifest.csv", "-o", "model.tflite")
    gearwatch(site, "pin")
    gearwatch(site, "key")


def settings(site: Path, source: dict[str, object]) -> None:
    write_settings(
        site,
        Rig().machine,
        source=source,
        model="model.tflite",
        baseline={"learn": "off"},
        console={"port": "/dev/serial0"},
        modbus={"host": "127.0.0.1"},
        gpio={"chip": GPIO_CHIP, "alarm": ALARM_PIN, "faults": {"crack": CRACK_PIN}},
    )


def cut_while_installing(board: Board) -> None:
    for moment, after, delay_s in (
        ("unpacking", "files are whole", 10),
        ("setting up the system", "pass  software", 2),
        ("the self-test", "Starting gearwatch-self-test", 2),
    ):
        with board.powered():
            board.wait_for_log(f"{after}|{_ENDED}")
            time.sleep(delay_s)
        result = board.on_card(RESULT_NAME)
        check(f"cut during {moment}; the card says so", result.startswith("NOT FINISHED"), result)
        faults = board.card_faults()
        check("its boot partition is undamaged", not faults, "\n".join(faults))


def install_and_raise_alarm(board: Board, hook: str) -> None:
    with board.powered():
        board.wait_for_log(_ENDED)
        check("it installed itself", "]: PASS" in board.log(), board.log()[-5000:])
        check("systemd feeds the watchdog", re.search("Using hardware watchdog", board.log()))
        check("no getty has the UART", not re.search("Started serial-getty@ttyAMA0", board.log()))
        check("the alarm line starts low", not board.is_high(ALARM_PIN))
        check("the console answers on the UART", "NORMAL" in (answer := settled_status(board)), answer)
        board.wait("the alarm line", lambda: board.is_high(ALARM_PIN))
        check("the replayed crack raised its lines", alarm_is_shown(board))
    click.echo(result := board.on_card(RESULT_NAME).strip())
    check("the card says PASS", result.startswith("PASS"))
    check("the hook has left cmdline.txt", "systemd." not in board.on_card("cmdline.txt"))
    if hook != "kernel":
        check("the user's own first-boot settings ran", board.on_card("user-ran"))


def install_newer_kit(board: Board, site: Path, hook: str) -> None:
    """For a sound card that is not there: PortAudio must load, and nothing can raise the alarm anew."""
    settings(site, {"kind": "sounddevice", "device": "accelerometer", "rate_hz": RATE_HZ})
    options = ("--target", RELEASES[hook], "--packages", kit_guest.portaudio(RELEASES[hook]))
    by_hand = hook == "imager"
    with board.card_in_laptop() as boot:
        gearwatch(site, "flash", *((boot / "stick", "--folder") if by_hand else (boot,)), *options)
    command = 'systemd.run="/bin/sh /boot/firmware/stick/gearwatch/install.sh"'
    with board.powered(f"{command} {USUAL_BOOT}" if by_hand else ""):
        board.wait_for_log(_ENDED)
        check(
            "a newer kit keeps the alarm and its history",
            alarm_is_shown(board) and "crack" in board.ask("events json"),
        )
    click.echo(result := board.on_card("stick/" * by_hand + RESULT_NAME).strip())
    check("its self-test misses the sound card", re.search("FAIL  sensors: .*accelerometer", result))
    check("and the monitor runs all the same", "pass  service" in result)


def settled_status(board: Board) -> str:
    for _ in range(10):
        if "NORMAL" in (answer := board.ask("status")):
            break
        time.sleep(2)
    return answer


def alarm_is_shown(board: Board) -> bool:
    return "ALARM" in board.ask("status") and board.is_high(ALARM_PIN) and board.is_high(CRACK_PIN)


def gearwatch(site: Path, *arguments: object) -> None:
    command = [str(COMMAND), *map(str, arguments)]
    subprocess.run(command, cwd=site, input=b"123456\n", check=True, stdout=subprocess.DEVNULL)


def check(what: str, holds: object, detail: str = "") -> None:
    if not holds:
        raise SystemExit(f"{detail}\nFAIL  {what}")
    click.echo(f"pass  {what} (at {time.monotonic() - _BEGUN_S:.0f} s)")


if __name__ == "__main__":
    main()
