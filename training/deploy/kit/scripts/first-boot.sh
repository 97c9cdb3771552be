#!/bin/sh
# The system's first-boot hook runs once. This hands the work to a unit that runs at every boot, so that it
# outlasts a power cut, and finds a newer kit. It never fails, as the user's own commands may come after it.
unit=gearwatch-install.service
units=/etc/systemd/system
if [ ! -e "$units/multi-user.target.wants/$unit" ]; then
    cat "$(dirname "$0")/$unit" > "$units/$unit"
    mkdir -p "$units/multi-user.target.wants"
    sync
    ln -sf "../$unit" "$units/multi-user.target.wants/$unit"
    sync
    # Raspberry Pi Imager's own first boot ends with a restart.
    grep -q kernel-command-line.target /proc/cmdline || systemctl start --no-block "$unit"
fi
exit 0
