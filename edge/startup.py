"""From monitor.toml to a daemon: the choice of outputs, and the order of starting and stopping."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from edge.config import BridgeSettings, Config, check_against
from edge.console.server import Console
from edge.daemon import Daemon
from edge.diagnosis.baseline.judge import POLICIES
from edge.diagnosis.memory import Memory
from edge.diagnosis.network.judge import ModelJudge, checked_faults
from edge.machine import read_machine
from edge.monitor import Monitor
from edge.outputs.fan_out import FanOut
from edge.outputs.flag_line import FlagPort
from edge.outputs.outlet import Output
from edge.sampling.sampler import Sampler
from edge.status import Concern, Instrument, Moment
from edge.storage.store import Store
from edge.watch import Watch

_VIEWER_BACKLOG = 256


@contextmanager
def start(config: Config, viewers: Sequence[Output] = ()) -> Iterator[Daemon]:
    """`viewers` are outputs that want every status, not only the newest."""
    machine = read_machine(Path(config.machine))
    check_against(config, machine)
    with ExitStack() as stack:
        # The state's lock comes first: a second monitor must not touch the first one's devices.
        store = stack.enter_context(closing(Store(Path(config.state))))
        outputs = stack.enter_context(closing(FanOut(Monitor(config, store.memory).status)))
        stack.push(lambda _kind, error, _traceback: _say_stopped(config, outputs, error))
        _open_outputs(config, viewers, outputs)
        sampler = stack.enter_context(closing(Sampler(config.source, machine)))
        model = ModelJudge.load(Path(config.model)) if config.model else None
        faults = checked_faults(config, model)
        if config.modbus:
            from edge.modbus.register_map import part_names
            from edge.modbus.server import ModbusServer

            outputs.add(
                ModbusServer(
                    config.modbus, machine.channel_names, faults, outputs.status, part_names(machine)
                )
            )
        policy = POLICIES.get(config.baseline.learn)
        watch = stack.enter_context(closing(Watch(store, config, model, policy, live=True)))
        daemon = Daemon(config, machine, sampler, watch, outputs)
        if config.controller:
            from edge.modbus.controller import Controller

            daemon.controller = stack.enter_context(closing(Controller(config.controller)))
        daemon.services.append(stack.enter_context(closing(Console(daemon))))
        yield daemon


def _open_outputs(config: Config, viewers: Sequence[Output], outputs: FanOut) -> None:
    for viewer in viewers:
        outputs.add(viewer, _VIEWER_BACKLOG)
    if config.gpio:
        from edge.outputs.gpio import GpioLines

        outputs.add(GpioLines(config.gpio, outputs.status))
    if isinstance(config.source, BridgeSettings):
        from edge.outputs.bridge import BridgeOutput

        outputs.add(BridgeOutput(config.source))
    if config.flags:
        outputs.add(FlagPort(config.flags))


def _say_stopped(config: Config, outputs: FanOut, error: BaseException | None) -> None:
    """A GPIO line keeps its level when the process ends, so the last word must not be OK."""
    last = outputs.status
    monitor = Monitor(config, Memory(last.findings))
    why = "the monitor has stopped" + (f": {error}" if error else "")
    monitor.idle(Moment(last.elapsed_s, last.time_s), Concern(Instrument.FAILURE, why))
    outputs.publish(replace(monitor.status, captures=last.captures, simulated=last.simulated))
