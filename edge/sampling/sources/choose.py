"""The one place where settings become a source. Each driver loads only if it is chosen."""

from edge.config import BridgeSettings, Mcc172Settings, ReplaySettings, SoundCardSettings, SourceSettings
from edge.machine import Machine
from edge.sampling.sources.source import Source


def open_source(settings: SourceSettings, machine: Machine) -> Source:
    if isinstance(settings, SoundCardSettings):
        from edge.sampling.sources.sound_card import SoundCardSource

        return SoundCardSource(settings, machine)
    if isinstance(settings, Mcc172Settings):
        from edge.sampling.sources.mcc172 import Mcc172Source

        return Mcc172Source(settings, machine)
    if isinstance(settings, BridgeSettings):
        from edge.sampling.sources.bridge import BridgeSource

        return BridgeSource(settings, machine)
    if isinstance(settings, ReplaySettings):
        from edge.sampling.sources.replay import ReplaySource

        return ReplaySource(settings, machine)
    from importlib.metadata import entry_points

    simulator: Source = entry_points(group="gearwatch.sources")["simulator"].load()(settings, machine)
    return simulator
