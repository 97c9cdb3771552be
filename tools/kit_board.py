"""An emulated board with a card: QEMU's `virt`, with a UART, GPIO lines, a watchdog and no network."""

import re
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kit_guest import run

GPIO_CHIP = "9030000.pl061"
_PATIENCE_S = 900


class Board:
    def __init__(self, guest: Path, folder: Path) -> None:
        self._guest, self._folder, self._boots = guest, folder, 0
        self._card = folder / "boot.img"
        run("cp", "--sparse=always", guest / "root.img", folder)

    @contextmanager
    def card_in_laptop(self) -> Iterator[Path]:
        """The boot partition as a folder."""
        mounted = self._folder / "bootfs"
        shutil.rmtree(mounted, ignore_errors=True)
        mounted.mkdir()
        if self._card.exists():
            run("mcopy", "-s", "-i", self._card, "::*", mounted)
        yield mounted
        self._card.unlink(missing_ok=True)
        run("mkfs.vfat", "-F", 32, "-C", self._card, 512 * 1024)
        run("mcopy", "-s", "-i", self._card, *mounted.iterdir(), "::")

    def card_faults(self) -> list[str]:
        """What fsck would mend, apart from the mark that any power cut leaves."""
        copy = self._folder / "checked.img"
        run("cp", "--sparse=always", self._card, copy)
        said = subprocess.run(["fsck.vfat", "-a", copy], capture_output=True, text=True).stdout
        copy.unlink()
        harmless = r"fsck|irty bit|unmounted|boot sector|offset:|^ +65:|Not automatic|changed|Writing|checked"
        return [line for line in said.splitlines() if line.strip() and not re.search(harmless, line)]

    def on_card(self, name: str) -> str:
        return run("mtype", "-i", self._card, f"::{name}")

    @contextmanager
    def powered(self, more: str = "") -> Iterator[None]:
        """Leaving cuts the power: what the guest has not written to its disks is lost."""
        self._boots += 1
        self._log, self._trace = (self._folder / f"boot-{self._boots}.{kind}" for kind in ("log", "gpio"))
        self._log.touch()
        # As the Pi's firmware does.
        line = self.on_card("cmdline.txt").splitlines()[0].replace("=serial0", "=ttyAMA0")
        command = f"""qemu-system-aarch64 -M virt -cpu cortex-a72 -m 2048 -nic none -display none
            -no-reboot -kernel {self._guest}/vmlinuz -initrd {self._guest}/initrd
            -device i6300esb -device virtio-rng-pci
            -drive if=virtio,format=raw,file={self._folder}/root.img
            -drive if=virtio,format=raw,file={self._card}
            -serial unix:{self._folder}/uart,server=on,wait=off
            -chardev file,id=log,path={self._log}
            -device virtio-serial-pci -device virtconsole,chardev=log
            -trace pl061_set_output -D {self._trace}"""
        with subprocess.Popen([*command.split(), "-append", f"{line} {more}"]) as self._qemu:
            try:
                yield
            finally:
                self._qemu.kill()

    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def is_off(self) -> bool:
        return self._qemu.poll() is not None

    def is_high(self, pin: int) -> bool:
        return self._trace.exists() and re.findall(rf"output {pin} to (\d)", self._trace.read_text())[
            -1:
        ] == ["1"]

    def wait(self, what: str, happened: Callable[[], object]) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not happened():
            if (self.is_off() and not happened()) or time.monotonic() > deadline_s:
                raise SystemExit(f"{self.log()[-4000:]}\nFAIL  waited in vain for {what}; see {self._log}")
            time.sleep(0.1)

    def wait_for_log(self, pattern: str) -> None:
        self.wait(repr(pattern), lambda: re.search(pattern, self.log()))

    def ask(self, command: str) -> str:
        """The console's answer on the UART."""
        heard = bytearray()
        with socket.socket(socket.AF_UNIX) as uart:
            uart.connect(str(self._folder / "uart"))
            uart.settimeout(1)
            uart.sendall(f"{command}\r".encode())

            def answered() -> bool:
                with suppress(TimeoutError):
                    heard.extend(uart.recv(65536))
                return b"gearwatch> " in heard.partition(command.encode())[2]

            self.wait(f"an answer to `{command}`", answered)
        return heard.decode(errors="replace")
