"""The files by which a freshly written Raspberry Pi OS card is known, with each of its first-boot hooks."""

from pathlib import Path

RELEASES = {"kernel": "bookworm", "imager": "bookworm", "cloud-init": "trixie"}
_COMMAND_LINE = "console=serial0,115200 console=tty1 root=PARTUUID=35684e8a-02 rootfstype=ext4 rootwait"
_BOOKWORM = f"{_COMMAND_LINE} quiet init=/usr/lib/raspberrypi-sys-mods/firstboot"
_USER_COMMAND = "echo yes > /boot/firmware/user-ran; sync"
_HOOKS = {
    "kernel": {"cmdline.txt": f"{_BOOKWORM}\n"},
    # As they stand once the Pi's initramfs has corrected Imager's paths.
    "imager": {
        "cmdline.txt": f"{_BOOKWORM} systemd.run=/boot/firmware/firstrun.sh "
        "systemd.run_success_action=reboot systemd.unit=kernel-command-line.target",
        "firstrun.sh": f"#!/bin/bash\n\nset +e\n{_USER_COMMAND}\nrm -f /boot/firmware/firstrun.sh\n"
        "sed -i 's| systemd[.][^ ]*||g' /boot/firmware/cmdline.txt\nexit 0\n",
    },
    "cloud-init": {
        "cmdline.txt": f"{_COMMAND_LINE} resize\n",
        "meta-data": "dsmode: local\ninstance_id: rpios-image\n",
        "user-data": f"#cloud-config\nhostname: nacelle\nruncmd:\n  - {_USER_COMMAND}\n",
    },
}


def write_stock_card(boot: Path, hook: str) -> None:
    config = "dtparam=audio=on\n#dtparam=spi=on\ndtoverlay=vc4-kms-v3d\n\n[cm4]\notg_mode=1\n"
    boot.mkdir(exist_ok=True)
    for name, text in ({"config.txt": config, "kernel8.img": "", "initramfs8": ""} | _HOOKS[hook]).items():
        (boot / name).write_text(text)
