"""What `train` and `evaluate` have in common: options, the progress bar and the wording of scores."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from edge.cli.options import FOLDER, RECORDINGS, channels_option, json_option, machine_option, rate_option
from edge.errors import InputError
from edge.text import printable
from training.options import HEAD_NAMES, RECIPE_NAMES, Options
from training.progress import Progress

if TYPE_CHECKING:
    from training.evaluation.results import Evaluation

_Command = TypeVar("_Command", bound=Callable[..., Any])

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=Options.seed, help="Fixes the result."
)


def training_options(command: _Command) -> _Command:
    for option in (
        json_option,
        click.option("--report", "report_folder", type=FOLDER, help="Write an HTML report into this folder."),
        machine_option,
        rate_option,
        seed_option,
        channels_option,
        click.option(
            "--head", type=click.Choice(HEAD_NAMES), default=Options.head, help="Classifies the code."
        ),
        click.option(
            "--recipe",
            type=click.Choice(RECIPE_NAMES),
            default=Options.recipe,
            help="The front end and network.",
        ),
        click.argument("manifest", metavar="MANIFEST|FOLDER", type=RECORDINGS),
    ):
        command = option(command)
    return command


def make_folder(folder: Path) -> None:
    """Before the training, so that a bad path does not cost its minutes."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise InputError(f"{folder}: this folder cannot be written to. Give another.")


@contextmanager
def progress_bar() -> Iterator[tuple[Progress, Callable[[str], None]]]:
    """A bar on standard error if that is a terminal, and a function that shows each warning once above it."""
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar:20}| {elapsed} {desc}"
    with tqdm(total=1000, bar_format=layout, disable=None, leave=False, miniters=0) as bar:

        def show(stage: str, done: float) -> None:
            bar.set_description_str(printable(stage), refresh=False)
            bar.update(round(1000 * done) - bar.n)

        yield Progress(show), cache(lambda text: bar.write(printable(f"Warning: {text}"), file=sys.stderr))


def score_fields(evaluation: "Evaluation") -> dict[str, object]:
    import msgspec

    fields = {name: value for name, value in msgspec.structs.asdict(evaluation.scores).items() if value != ""}
    if fields["float_accuracy"] is None:
        del fields["float_accuracy"]
    return {**fields, "recognition": _recognition(evaluation), "simulated": evaluation.dataset.simulated}


def describe_scores(evaluation: "Evaluation") -> str:
    scores = evaluation.scores
    title = {
        None: "The model on these recordings",
        "windows": "Shuffled windows, as published, which mostly measures recognition of the recording",
    }.get(evaluation.hold_out, f"Held out by {evaluation.hold_out}")
    in_float = "" if scores.float_accuracy is None else f", {scores.float_accuracy:.2%} in float"
    lines = [
        f"{title}{' (simulated data)' if evaluation.dataset.simulated else ''}:",
        f"  accuracy {scores.accuracy:.2%} in int8{in_float}, "
        f"on {scores.inputs} inputs from {scores.recordings} recordings",
        f"  unknown  {scores.unknown_rate:.2%} of captures",
        *(f"  {share:8.1%} {label}" for label, share in _recognition(evaluation).items()),
    ]
    return "\n".join(map(printable, lines))


def _recognition(evaluation: "Evaluation") -> dict[str, float]:
    truth = evaluation.true_labels
    right = evaluation.probabilities.argmax(axis=1) == truth
    labels = enumerate(evaluation.dataset.labels)
    return {label: float(right[truth == number].mean()) for number, label in labels if number in truth}
