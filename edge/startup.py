"""From monitor.toml to a running daemon: the one place that chooses the hardware, and the order of starting."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from edge.config import Config, check_against
from edge.daemon import Daemon
from edge.diagnosis import baseline_judge
from edge.diagnosis.memory import Memory
from edge.diagnosis.model import Model, load_model
from edge.errors import InputError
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
        model = load_model(Path(config.model)) if config.model else None
        check_fault_lines(config, model)
        policy = baseline_judge.POLICIES.get(config.baseline.learn)
        watch = stack.enter_context(closing(Watch(store, config, model, policy, live=True)))
        yield Daemon(config, machine, sampler, watch, outputs)


def check_fault_lines(config: Config, model: Model | None) -> None:
    known = dict.fromkeys((*(model.faults if model else ()), *baseline_judge.FAULTS))
    for fault in config.gpio.faults if config.gpio else ():
        if fault not in known:
            raise InputError(f"`gpio.faults` names {fault!r}. Use one of {', '.join(known)}.")


def _open_outputs(config: Config, viewers: Sequence[Output], outputs: FanOut) -> None:
    for viewer in viewers:
        outputs.add(viewer, _VIEWER_BACKLOG)
    if config.gpio:
        from edge.outputs.gpio import GpioLines

        outputs.add(GpioLines(config.gpio, outputs.status))
    if config.flags:
        outputs.add(FlagPort(config.flags))


def _say_stopped(config: Config, outputs: FanOut, error: BaseException | None) -> None:
    """A GPIO line keeps its level when the process ends, so the last word must not be OK."""
    last = outputs.status
    monitor = Monitor(config, Memory(last.findings))
    why = "the monitor has stopped" + (f": {error}" if error else "")
    monitor.idle(Moment(last.elapsed_s, last.time_s), Concern(Instrument.FAILURE, why))
    outputs.publish(replace(monitor.status, captures=last.captures, simulated=last.simulated))
