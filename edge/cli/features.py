"""`gearwatch features`."""

from pathlib import Path

import click

from edge.cli.options import FILE, channels_option, machine_option, rate_option
from edge.errors import InputError, naming
from edge.text import spreadsheet_text

_WINDOWS_AT_A_TIME = 64
# Enough to tell one window's start from the next in a day's recording.
_DIGITS = 10


@click.command()
@click.argument("file", type=FILE)
@channels_option
@rate_option
@machine_option
def features(
    file: Path, channels: tuple[str, ...] | None, rate_hz: float | None, machine_path: Path | None
) -> None:
    """Print the eight features of each window of a recording as CSV.

    There is a row for each channel in each window of 1,024 samples. Amplitudes are in g, as machine.toml
    scales them. Samples after the last whole window are left out.
    """
    import numpy as np

    from edge.features.time_entropy import FEATURE_NAMES, WINDOW, time_entropy_features, windows_of
    from edge.kernels.csv_text import csv_lines
    from edge.machine import channel_rows, find_machine
    from edge.recordings.manifest import refuse_manifest
    from edge.recordings.recording import open_recording

    refuse_manifest(file)
    recording = open_recording(file, find_machine(file, machine_path), rate_hz, channels)
    wiring = recording.wiring
    with naming(file):
        rows = channel_rows(wiring.channels, channels or wiring.channels)
        if recording.frames < WINDOW:
            raise InputError(f"its {recording.frames} frames make no window of {WINDOW}. Record for longer.")
        origin = "simulated" if wiring.simulated else "recorded"
        prefixes = [f"{origin},{_cell(wiring.channels[row])},".encode() for row in rows]
        header = ",".join(("origin", "channel", "start_s", *FEATURE_NAMES)).encode() + b"\n"
        for stretch in recording.stretches(_WINDOWS_AT_A_TIME * WINDOW):
            table = np.empty((stretch.frames // WINDOW, len(rows), 1 + len(FEATURE_NAMES)))
            starts = stretch.first_index + WINDOW * np.arange(len(table))
            table[:, :, 0] = starts[:, None] / wiring.rate_hz
            for number, row in enumerate(rows):
                table[:, number, 1:] = time_entropy_features(windows_of(stretch.samples_g[row]))
            click.echo(header + csv_lines(prefixes, table.reshape(-1, table.shape[2]), _DIGITS), nl=False)
            header = b""


def _cell(text: str) -> str:
    """A CSV cell that a spreadsheet shows as text, and never runs as a formula."""
    text = spreadsheet_text(text)
    return '"{}"'.format(text.replace('"', '""')) if any(char in text for char in ',;"') else text
