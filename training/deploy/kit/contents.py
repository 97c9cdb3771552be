"""What goes into a kit."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import msgspec

from edge.config import Mcc172Settings, ReplaySettings, SimulatorSettings, SoundCardSettings
from edge.console.pin import read_hash
from edge.errors import InputError
from edge.recordings.manifest import read_entries
from edge.sampling.sources.replay import ReplaySource
from edge.setup_files import read_setup_file
from edge.update.release import Release
from edge.update.signing import read_public_key
from training.deploy.kit.box.manifest import Manifest, digest
from training.deploy.kit.box.settings import SERVICE
from training.deploy.kit.kernels import build_kernels
from training.deploy.kit.libraries import daqhats_files, portaudio_packages
from training.deploy.kit.targets import Target
from training.deploy.kit.wheels import fetch_dependencies, own_wheel
from training.deploy.site import installed_files

_SCRIPTS = Path(__file__).with_name("scripts")


@dataclass(frozen=True)
class Kit:
    release: Release
    target: Target
    files: Mapping[str, bytes]
    """By their paths in the kit."""

    def manifest(self) -> Manifest:
        config = self.release.config
        return Manifest(
            version("gearwatch"),
            self.target.name,
            self.target.python,
            ports=sorted(config.serial_ports().values()),
            spi=isinstance(config.source, Mcc172Settings),
            sha256={name: digest(content) for name, content in self.files.items()},
        )


def site_kit(release: Release, target: Target, packages: str | None, daqhats: Path | None) -> Kit:
    """All that needs neither network nor compiler, and every check of the user's files."""
    _check_fits_a_box(release, target, packages, daqhats)
    config = release.config
    for path, command in ((config.pin_file, "pin"), (config.update_key, "key")):
        if not Path(path).exists():
            raise InputError(f"{path}: it is missing. Run `gearwatch {command}` in that folder.")
    read_hash(Path(config.pin_file))
    read_public_key(Path(config.update_key))
    secrets = {
        "pin.hash": Path(config.pin_file).read_bytes(),
        "update.pub": Path(config.update_key).read_bytes(),
    }
    release, recordings = _with_own_recordings(release)
    scripts = {path.name: path.read_text("utf-8") for path in sorted(_SCRIPTS.glob("[!.]*"))}
    # Read as text, as a checkout on Windows may have other line ends.
    files = {name: text.encode() for name, text in (scripts | {SERVICE: read_setup_file(SERVICE)}).items()}
    files |= _under("etc", installed_files(release) | secrets | recordings)
    if daqhats and isinstance(config.source, Mcc172Settings):
        files |= daqhats_files(daqhats)
    return Kit(release, target, files)


def with_software(kit: Kit, packages: str | None, cache: Path, say: Callable[[str], None]) -> Kit:
    files = dict(kit.files)
    if packages and isinstance(kit.release.config.source, SoundCardSettings):
        say("Fetching PortAudio.")
        files |= _under("debs", portaudio_packages(packages, kit.target))
    say(f"Fetching the wheels for {kit.target.name}.")
    files |= _under("wheels", fetch_dependencies(kit.target))
    say("Compiling the kernels for 64-bit ARM.")
    return replace(kit, files=files | _under("wheels", own_wheel(build_kernels(cache))))


def _check_fits_a_box(release: Release, target: Target, packages: str | None, daqhats: Path | None) -> None:
    source = release.config.source
    if isinstance(source, SimulatorSettings):
        raise InputError(
            'a box has no simulator. Give it `kind = "replay"` and files from `gearwatch simulate`.'
        )
    if isinstance(source, SoundCardSettings) and not packages:
        raise InputError(
            "a sound card needs PortAudio, which the stock image lacks. Give --packages the https address of "
            f"a mirror that has {target.suite} for arm64, or a folder of .deb files."
        )
    if isinstance(source, Mcc172Settings):
        if target.name == "jetpack6":
            raise InputError(
                "the MCC 172's library runs only on a Raspberry Pi. Choose another ADC or --target."
            )
        if source.address:
            raise InputError(
                "a lone MCC 172 must have `address` 0, or the Pi does not see it. Take its jumpers off."
            )
        if not daqhats:
            raise InputError("the MCC 172 needs its maker's library. Give --daqhats a built copy of it.")
    for name, port in release.config.serial_ports().items():
        if not re.fullmatch(r"/dev/[\w#+.:=@/-]+", port) or re.match(r"/dev/(cu|tty)\.", port):
            raise InputError(f"`{name}.port` is {port!r}. Give its name on the box, such as /dev/serial0.")


def _with_own_recordings(release: Release) -> tuple[Release, dict[str, bytes]]:
    source = release.config.source
    if not isinstance(source, ReplaySettings):
        return release, {}
    ReplaySource(source, release.machine).close()
    paths = [entry.path for entry in read_entries(map(Path, source.files))]
    names = {path: f"replay/{number}{path.suffix}" for number, path in enumerate(dict.fromkeys(paths), 1)}
    source = msgspec.structs.replace(source, files=tuple(names[path] for path in paths))
    contents = {name: path.read_bytes() for path, name in names.items()}
    return replace(release, config=release.config.changed(source=source)), contents


def _under(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": content for name, content in files.items()}
