"""An arm64 Debian system for QEMU, laid out like a fresh Raspberry Pi OS Lite card.

Packages are unpacked and not configured, so nothing here runs ARM code or needs a chroot. The system has
Python, systemd and udev, but no pip, compiler or PortAudio.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from arm_root import CACHE, unpack_debian

BASE = (
    "base-files base-passwd bash coreutils dash dpkg grep libc-bin libstdc++6 login mount sed tar util-linux"
)
SYSTEM = "busybox-static dbus kmod libasound2 linux-image-arm64 python3 systemd systemd-sysv udev"
PORTAUDIO = "libjack-jackd2-0 libopus0 libsamplerate0 libportaudio2"
EXTRA = {"bookworm": "", "trixie": "cloud-init hostname mawk"}
MODULES = "virtio_pci virtio_mmio virtio_blk virtio_console crc32c ext4 vfat nls_cp437 nls_ascii i6300esb"
INIT = f"""#!/busybox sh
/busybox mount -t devtmpfs dev /dev
for module in {MODULES}; do /busybox modprobe $module; done
until /busybox mount -t ext4 /dev/vda /root; do /busybox sleep 1; done
exec /busybox switch_root /root /sbin/init
"""
FILES = {
    "etc/hostname": "nacelle\n",
    "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
    "etc/fstab": "/dev/vda / ext4 defaults,noatime 0 0\n"
    "/dev/vdb /boot/firmware vfat defaults,x-systemd.device-timeout=600 0 0\n",
    "etc/udev/rules.d/99-com.rules": 'KERNEL=="ttyAMA0", SYMLINK+="serial0"\n',
    "etc/cloud/cloud.cfg.d/99_raspberry-pi.cfg": "datasource_list: [NoCloud, None]\n"
    "datasource:\n  NoCloud:\n    seedfrom: file:///boot/firmware/\n",
    # The UART belongs to the monitor, so the log leaves by another way.
    "etc/systemd/system/log.service": "[Unit]\nDefaultDependencies=no\nAfter=systemd-journald.service\n"
    "[Service]\nRestart=always\n"
    "ExecStart=/bin/sh -c 'journalctl -b -f -n all -o short-monotonic >/dev/hvc0'\n",
}
ALTERNATIVES = {"awk": "mawk", "nc": "nc.openbsd", "which": "which.debianutils"}
MASKED = ("serial-getty@hvc0", "getty@tty1", "getty-static", "systemd-firstboot", "systemd-hwdb-update")


def build(release: str) -> Path:
    """A folder with vmlinuz, initrd and root.img."""
    folder = CACHE / f"guest-{release}"
    if not (folder / "root.img").exists():
        root = folder / "root"
        shutil.rmtree(folder, ignore_errors=True)
        unpack(release, f"{BASE} {SYSTEM} {EXTRA[release]}".split(), root)
        _merge_usr(root)
        _take_kernel(root, folder)
        _configure(root)
        run("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "new.img", "3G")
        shutil.rmtree(root)
        (folder / "new.img").rename(folder / "root.img")
    return folder


def unpack(release: str, packages: list[str], into: Path) -> None:
    with patch.dict(os.environ, APT_CONFIG=str(apt_settings(release))):
        unpack_debian(packages, into)


def apt_settings(release: str) -> Path:
    """A settings file that turns apt to `release` on the host's own Debian mirror."""
    mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]
    sources, settings = CACHE / f"{release}.list", CACHE / f"{release}.conf"
    CACHE.mkdir(parents=True, exist_ok=True)
    sources.write_text(f"deb {mirror} {release} main\n")
    settings.write_text(f'Dir::Etc::sourcelist "{sources}";\nDir::Etc::sourceparts "-";\n')
    return settings


def portaudio(release: str) -> Path:
    """A folder with the packages that the installation guide lists."""
    folder = CACHE / f"portaudio-{release}"
    if not any(folder.glob("libportaudio2_*.deb")):
        (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        options = ("APT::Architecture=arm64", "APT::Architectures=arm64", "APT::Sandbox::User=root")
        apt = ["apt-get", "-qq", f"-c{apt_settings(release)}", *(f"-o{each}" for each in options)]
        apt += [f"-oDir::State::lists={folder}/lists", f"-oDir::Cache={folder}/lists"]
        for words in (["update"], ["download", *PORTAUDIO.split()]):
            subprocess.run([*apt, *words], check=True, cwd=folder)
    return folder


def _merge_usr(root: Path) -> None:
    for name in ("bin", "sbin", "lib"):
        if not (root / name).is_symlink():
            run("cp", "-a", root / name, root / "usr")
            shutil.rmtree(root / name)
            (root / name).symlink_to(f"usr/{name}")


def _take_kernel(root: Path, folder: Path) -> None:
    next(root.glob("boot/vmlinuz-*")).rename(folder / "vmlinuz")
    modules, early = next(root.glob("usr/lib/modules/*")), folder / "early"
    run("depmod", "-b", root, modules.name)
    needed = run("modprobe", "-d", root, "-S", modules.name, "--show-depends", "-a", *MODULES.split())
    kept = early / "lib/modules" / modules.name
    for name in (kept, early / "dev", early / "root"):
        name.mkdir(parents=True)
    for line in needed.splitlines():
        if line.startswith("insmod"):
            shutil.copy(line.split()[1], kept)
    for listing in (*modules.glob("modules.builtin*"), modules / "modules.order"):
        shutil.copy(listing, kept)
    run("depmod", "-b", early, modules.name)
    shutil.rmtree(modules)
    shutil.copy(root / "usr/bin/busybox", early)
    (early / "init").write_text(INIT)
    (early / "init").chmod(0o755)
    subprocess.run("find . | cpio -o -H newc --quiet > ../initrd", shell=True, check=True, cwd=early)


def _configure(root: Path) -> None:
    """What the packages' own scripts would have done, as far as a boot needs it."""
    for name in ("passwd", "group"):
        shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
    for name in ("boot/firmware", "opt", "usr/local/bin", "etc/systemd/system/sysinit.target.wants"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for name, program in ALTERNATIVES.items():
        if (root / "usr/bin" / program).exists():
            (root / "usr/bin" / name).symlink_to(program)
    # cloud-init does not start without them.
    if certificates := sorted(root.glob("usr/share/ca-certificates/*/*.crt")):
        (root / "etc/ssl/certs/ca-certificates.crt").write_bytes(b"".join(map(Path.read_bytes, certificates)))
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    units = root / "etc/systemd/system"
    (units / "sysinit.target.wants/log.service").symlink_to("../log.service")
    for name in MASKED:
        (units / f"{name}.service").symlink_to("/dev/null")
    run("systemd-sysusers", "--root", root)
    (units / "cloud-init.target.wants").mkdir()
    for unit in root.glob("usr/lib/systemd/system/cloud-*.service"):
        if "WantedBy=cloud-init.target" in unit.read_text():
            (units / "cloud-init.target.wants" / unit.name).symlink_to("/" / unit.relative_to(root))


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


if __name__ == "__main__":
    print(build(sys.argv[1]))
