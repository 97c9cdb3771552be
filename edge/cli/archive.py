"""What the commands that go through many recordings share: their options, progress bar and errors."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import click

from edge.errors import InputError
from edge.text import printable

if TYPE_CHECKING:
    from edge.recordings.manifest import Entry

R = TypeVar("R")

jobs_option = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes for a long batch.  [default: all cores]",
)
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="Run on this Dask scheduler, whose workers see the same files."
)


class Archive:
    def __init__(self, entries: "Sequence[Entry]", jobs: int | None, cluster: str | None) -> None:
        self._entries, self._jobs, self._cluster = entries, jobs, cluster
        self._failed = 0

    def results(self, work: "Callable[[Entry], R]") -> "Iterator[tuple[Entry, R]]":
        """Those of the files that could be read. The others' errors go to standard error."""
        from edge.batch import run_batch

        shown = sys.stderr.isatty() and len(self._entries) > 1
        results = run_batch(work, self._entries, self._jobs, self._cluster)
        with click.progressbar(
            length=len(self._entries), show_pos=True, file=sys.stderr, hidden=not shown
        ) as bar:
            for entry, result in zip(self._entries, results, strict=True):
                click.echo("\r\x1b[K" * shown, err=True, nl=False)
                if isinstance(result, InputError):
                    click.echo(printable(f"Error: {result}"), err=True)
                    self._failed += 1
                else:
                    yield entry, result
                bar.update(1)

    def exit_if_any_failed(self) -> None:
        if self._failed:
            raise SystemExit(1)
