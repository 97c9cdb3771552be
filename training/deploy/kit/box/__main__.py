"""Started by a kit's install.sh, with the kit's folder and perhaps --at-boot."""

import fcntl
import os
import sys
from pathlib import Path

from training.deploy.kit.box.install import Installation
from training.deploy.kit.box.system import System

if __name__ == "__main__":
    if os.geteuid():
        sys.exit("The installer needs root. Run it with sudo.")
    os.umask(0o022)
    with Path("/run/gearwatch-install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        passed = Installation(System(Path("/")), Path(sys.argv[1])).run(at_boot="--at-boot" in sys.argv[2:])
    sys.exit(0 if passed else 1)
