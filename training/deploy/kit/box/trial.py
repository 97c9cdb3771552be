"""Run by a new slot's Python before anything depends on that slot. It opens no device and no state."""

import ctypes
import pkgutil
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import edge
from edge.config import Mcc172Settings, SoundCardSettings, read_config
from edge.errors import InputError
from edge.update.checks import check_release
from edge.update.release import Release

_NEEDED = ("edge.startup", "edge.update.running", "edge.modbus.server", "edge.outputs.gpio", "edge.self_test")


def trial(settings: Path) -> None:
    config = read_config(settings)
    for name in _NEEDED:
        import_module(name)
    if isinstance(config.source, SoundCardSettings):
        ctypes.CDLL("libportaudio.so.2")
    if isinstance(config.source, Mcc172Settings):
        ctypes.CDLL("libdaqhats.so.1")
        import_module("daqhats")
    check_release(Release.read(config))
    # The service cannot write byte code, so this leaves it for all that the monitor may load.
    for name in (
        "numpy.fft",
        "numpy.random",
        *(each.name for each in pkgutil.walk_packages(edge.__path__, "edge.")),
    ):
        with suppress(ImportError, InputError, OSError):
            import_module(name)


if __name__ == "__main__":
    trial(Path(sys.argv[1]))
