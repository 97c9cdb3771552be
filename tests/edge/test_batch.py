import os
from pathlib import Path

import pexpect
import pytest
from batch_work import slow_and_fragile

from edge.batch import run_batch
from edge.recordings.manifest import Entry


def test_a_long_batch_spreads_over_processes_in_order_and_outlives_bad_files():
    names = list(map(str, range(20)))
    names[1], names[8], names[5] = "bad", "odd", "crash"
    results = list(run_batch(slow_and_fragile, [Entry(name, Path(name), None) for name in names], jobs=2))
    errors = {number: str(each) for number, each in enumerate(results) if isinstance(each, Exception)}
    assert [text.partition(":")[0] for text in errors.values()] == ["bad", "crash", "odd"]
    assert list(errors) == [1, 5, 8]
    good = [each for number, each in enumerate(results) if number not in errors]
    assert [name for name, _ in good] == [name for name in names if name.isdigit()]
    assert len({pid for _, pid in good} - {os.getpid()}) >= 2


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as local:
        yield local


@pytest.mark.parametrize("name", ["diagnose", "analyze"])
def test_a_dask_cluster_gives_the_same_results(name, cluster, gearwatch, crack_model):
    arguments = (name, *[crack_model.name] * (name == "diagnose"), "missing.wav", "manifest.csv", "--json")
    alone, spread = (
        gearwatch(*arguments, *options, cwd=crack_model.parent, fails=True)
        for options in (("--jobs", "1"), ("--cluster", cluster.scheduler_address))
    )
    assert len(alone.stdout.splitlines()) == 12
    assert spread.stdout == alone.stdout
    assert "missing.wav: no such file" in spread.stderr
    with cluster.get_client() as client:
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_terminal_gets_a_progress_bar(command, crack_model):
    shown = pexpect.run(f"{command} diagnose model.tflite manifest.csv", cwd=crack_model.parent, timeout=120)
    assert b"12/12" in shown
