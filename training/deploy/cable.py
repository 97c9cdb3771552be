"""What `push` and `pull` share on the command line: the cable's options, and a bar for a transfer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, get_args

import click

from edge.config import Baud
from edge.text import printable

_Command = TypeVar("_Command", bound=Callable[..., Any])
_RATES = click.Choice(get_args(Baud))


def cable_options(command: _Command) -> _Command:
    for option in (
        click.option(
            "--max-baud", type=_RATES, metavar="N", default=921600, help="The fastest rate to try meanwhile."
        ),
        click.option("--baud", type=_RATES, metavar="N", default=115200, help="The console's own rate."),
        click.option("--port", metavar="PORT", help="The console cable, such as /dev/ttyUSB0 or COM3."),
    ):
        command = option(command)
    return command


@contextmanager
def transfer_bar(what: str) -> Iterator[Callable[[int, int], None]]:
    """It shows only while bytes move, so that it does not run into a question."""
    from tqdm import tqdm

    bars: list[Any] = []

    def close() -> None:
        while bars:
            bars.pop().close()

    def show(done: int, total: int) -> None:
        if not bars:
            layout: dict[str, Any] = {"unit": "B", "unit_scale": True, "leave": False, "disable": None}
            bars.append(tqdm(desc=printable(what), initial=done, total=total, **layout))
        bars[0].update(done - bars[0].n)
        if done >= total:
            close()

    try:
        yield show
    finally:
        close()
