"""One piece of work for each recording of an archive, on all cores or on a Dask cluster."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from edge.errors import InputError, missing_extra
from edge.recordings.manifest import Entry

_WORKERS_START_S = 0.5
_TASK_S = 0.25
_CONNECT_TIMEOUT_S = 10

R = TypeVar("R")
Work = Callable[[Entry], R]
"""It is sent to other processes, so it is a module's function, or a `partial` of one."""


def run_batch(
    work: Work[R], entries: Sequence[Entry], jobs: int | None = None, cluster: str | None = None
) -> Iterator[R | InputError]:
    """The result for each entry, in their order. A bad file gives its error, and the batch goes on."""
    if cluster:
        # The workers have other working folders, but must see the same files.
        entries = [replace(entry, path=entry.path.absolute()) for entry in entries]
        with _dask(cluster) as (executor, workers):
            yield from _spread(executor, workers, work, entries, 1)
        return
    workers = min(jobs or _cores(), len(entries))
    spent_s = 0.0
    for done, entry in enumerate(entries, 1):
        start_s = time.perf_counter()
        result = _attempt(work, entry)
        spent_s += time.perf_counter() - start_s
        yield result
        # The first few tell whether the rest is worth the start of more processes.
        rest_s = spent_s / done * (len(entries) - done)
        if (
            spent_s > _TASK_S
            and rest_s * (1 - 1 / min(workers, max(len(entries) - done, 1))) > _WORKERS_START_S
        ):
            yield from _in_processes(work, entries[done:], workers, max(int(_TASK_S * done / spent_s), 1))
            return


def run_all(work: Work[R], entries: Sequence[Entry]) -> Iterator[R]:
    """For work that needs every file: the first error ends it."""
    for result in run_batch(work, entries):
        if isinstance(result, InputError):
            raise result
        yield result


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _attempt(work: Work[R], entry: Entry) -> R | InputError:
    try:
        return work(entry)
    except InputError as error:
        return InputError(str(error))
    except ModuleNotFoundError as error:
        return InputError(f"{entry.path}: {missing_extra(error)}")
    except OSError as error:
        return InputError(f"{entry.path}: {error.strerror or error}.")
    except Exception as error:  # A format's library may raise anything on a damaged file.
        return InputError(f"{entry.path}: it could not be processed ({type(error).__name__}: {error}).")


def _attempt_each(work: Work[R], entries: Sequence[Entry]) -> list[R | InputError]:
    return [_attempt(work, entry) for entry in entries]


def _spread(
    executor: Executor, workers: int, work: Work[R], entries: Sequence[Entry], per_task: int
) -> Iterator[R | InputError]:
    """Only a few tasks run ahead of the oldest, which bounds the results that wait in memory."""
    waiting = deque[Future[list[R | InputError]]]()
    for start in range(0, len(entries), per_task):
        waiting.append(executor.submit(_attempt_each, work, entries[start : start + per_task]))
        if len(waiting) > 4 * workers:
            yield from waiting.popleft().result()
    for future in waiting:
        yield from future.result()


def _in_processes(
    work: Work[R], entries: Sequence[Entry], workers: int, per_task: int
) -> Iterator[R | InputError]:
    left = deque(entries)
    while left:
        try:
            with _pool(workers) as pool:
                for result in _spread(pool, workers, work, list(left), per_task):
                    left.popleft()
                    yield result
        except BrokenExecutor:
            yield _alone(work, left.popleft())


def _alone(work: Work[R], entry: Entry) -> R | InputError:
    """Some file has killed its reader, and this one may be it."""
    try:
        with _pool(1) as pool:
            return pool.submit(_attempt_each, work, [entry]).result()[0]
    except BrokenExecutor:
        return InputError(f"{entry.path}: reading it crashed the process. Export it again.")


@contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    import multiprocessing
    import signal
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _dask(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError(
            '--cluster needs Dask. In the gearwatch folder, run: pip install ".[cluster]"'
        ) from error
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers ({error}). Check the address.") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise InputError(f"{address}: the scheduler has no workers. Start some with `dask worker`.")
        yield client.get_executor(pure=False), threads
