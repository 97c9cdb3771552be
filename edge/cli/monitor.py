"""`gearwatch monitor`, live and on recordings."""

import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FILE, FOLDER, RECORDINGS, json_option, machine_option, rate_option
from edge.config import Config, Judging, SerialSettings, read_config
from edge.errors import InputError
from edge.text import printable

if TYPE_CHECKING:
    from edge.update.slots import Slots

_REPLAY_BACKLOG = 100_000


@click.command()
@click.option("--config", "config_path", type=FILE, help="monitor.toml, as `gearwatch init` writes it.")
@click.option(
    "--replay", "manifest", type=RECORDINGS, help="Run a manifest, a folder or one recording at full speed."
)
@click.option(
    "--state",
    type=FOLDER,
    help="Where alarms, baseline and history are kept.  [default: from the settings; a replay keeps none]",
)
@click.option("--model", "model_path", type=FILE, help="A model from `gearwatch train`.")
@click.option(
    "--learn",
    type=click.IntRange(min=1),
    metavar="N",
    help="Make a replay's first N recordings the baseline.",
)
@click.option(
    "--accept-model", is_flag=True, help="Let a model from another machine raise flags. It is logged."
)
@click.option("--self-test", is_flag=True, help="Start, check the box, print the result and stop.")
@click.option("--serial", "port", metavar="PORT", help="Send the flag line to this serial port.")
@rate_option
@machine_option
@json_option
def monitor(
    config_path: Path | None,
    manifest: Path | None,
    state: Path | None,
    model_path: Path | None,
    learn: int | None,
    accept_model: bool,
    self_test: bool,
    port: str | None,
    rate_hz: float | None,
    machine_path: Path | None,
    as_json: bool,
) -> None:
    """Watch a gearbox, or replay recordings, and raise fault flags.

    Options override the settings file. A replay takes only the model and the settings that decide a
    status from that file, and leaves its state and outputs alone. In a folder from `gearwatch pull`, it
    starts with the box's own model, settings and baseline.
    """
    if manifest and not config_path:
        from edge.link.folders import settings_in

        config_path = settings_in(_folder_of(manifest))
    config = read_config(config_path) if config_path else None
    flags = SerialSettings(port) if port else None
    if manifest:
        model_path = model_path or (Path(config.model) if config and config.model else None)
        _replay(
            manifest, machine_path, rate_hz, config, state, model_path, learn, accept_model, flags, as_json
        )
    elif config is None:
        raise click.UsageError("give --config monitor.toml, or --replay manifest.csv.")
    elif rate_hz:
        raise click.UsageError("--rate goes with --replay. An ADC's rate is set in monitor.toml.")
    elif learn:
        raise click.UsageError('--learn goes with --replay. On a test rig, set `learn = "bench"`.')
    else:
        from edge.update.slots import Slots

        paths = {"state": state, "model": model_path, "machine": machine_path}
        changes = {name: str(path) for name, path in paths.items() if path} | (
            {"flags": flags} if flags else {}
        )
        slots = Slots(config.changed(**changes), ("flags",) if flags else ())
        _self_test(slots.settled().config) if self_test else _live(slots, accept_model, as_json)


def _live(slots: "Slots", accept_model: bool, as_json: bool) -> None:
    from edge.daemon import Daemon
    from edge.outputs.lines import StandardOutput
    from edge.startup import start
    from edge.update.running import run_releases

    running: Daemon | None = None
    stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        # Until the loop runs, a stop unwinds the start, which leaves the outputs safe.
        running.stop() if running else sys.exit()

    @contextmanager
    def started(config: Config) -> Iterator[Daemon]:
        nonlocal running, accept_model
        running = None
        if stopped:
            sys.exit()
        with start(config, [StandardOutput(as_json)]) as daemon:
            running = daemon
            if accept_model:
                daemon.submit(lambda watch: watch.accept_model("on the command line"))
            # It was given for this model, and not for one that is pushed later.
            accept_model = False
            yield daemon

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    run_releases(slots, started)


def _self_test(config: Config) -> None:
    from edge.self_test import self_test
    from edge.startup import start
    from edge.status import Instrument

    with start(config) as daemon:
        daemon.submit(lambda watch: watch.set_check("self-test"))
        daemon.run(until=lambda status: status.captures >= 2 or status.instrument is Instrument.FAILURE)
        checks = self_test(daemon.watch)
    click.echo("\n".join(printable(str(check)) for check in checks))
    if not all(check.passed for check in checks):
        raise InputError("the self-test failed. Mend what is marked FAIL.")


def _folder_of(manifest: Path) -> Path:
    return manifest if manifest.is_dir() else manifest.parent


def _replay(
    manifest: Path,
    machine_path: Path | None,
    rate_hz: float | None,
    config: Config | None,
    state: Path | None,
    model_path: Path | None,
    learn: int | None,
    accept_model: bool,
    flags: SerialSettings | None,
    as_json: bool,
) -> None:
    from edge.diagnosis.network.judge import ModelJudge
    from edge.link.folders import start_state
    from edge.outputs.fan_out import FanOut
    from edge.outputs.flag_line import FlagPort
    from edge.outputs.lines import json_line, text_line
    from edge.recordings.manifest import read_entries
    from edge.replay import replay, watch_for_replay
    from edge.storage.store import Store

    entries = read_entries([manifest], machine_path, rate_hz)
    if learn and learn > len(entries):
        raise InputError(f"{manifest}: it lists {len(entries)} recordings, fewer than --learn {learn}.")
    model = ModelJudge.load(model_path) if model_path else None
    errors = []
    with ExitStack() as stack:
        state = state or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not learn:
            start_state(_folder_of(manifest), state)
        store = stack.enter_context(closing(Store(state)))
        outputs = stack.enter_context(closing(FanOut()))
        if flags:
            outputs.add(FlagPort(flags), _REPLAY_BACKLOG)
        watch = stack.enter_context(closing(watch_for_replay(store, config or Judging(), model, learn)))
        if accept_model:
            watch.accept_model("on the command line")
        for each in replay(watch, entries, learn):
            outputs.publish(each.status)
            click.echo((json_line if as_json else text_line)(each.status, each.entry.file))
            errors += [each.error] if each.error else []
    if troubles := [concern.text for concern in (*outputs.concerns, *store.write_concerns)]:
        raise InputError(f"{troubles[0]}. Mend that, and replay again.")
    if errors:
        raise InputError(f"{errors[0]}" + (f" ({len(errors)} recordings failed.)" if errors[1:] else ""))
