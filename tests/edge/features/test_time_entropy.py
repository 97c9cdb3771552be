import math
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from definitions import all_pairs, eight_features
from hypothesis import given
from hypothesis import strategies as st

import edge
from edge.errors import InputError
from edge.features.time_entropy import match_counts, windows_of
from edge.kernels import dsp

NOISE = np.random.default_rng(1).normal(size=4096)


@pytest.fixture(scope="module", params=dsp.usable_paths())
def path(request):
    dsp.use_path(request.param)
    yield
    dsp.use_path(dsp.usable_paths()[0])


@given(
    x=st.lists(st.floats(-1e150, 1e150) | st.integers(-3, 3).map(lambda k: k / 10), min_size=1, max_size=150),
    m=st.integers(1, 4),
    offset=st.sampled_from([0, 1, 1e12]),
    data=st.data(),
)
def test_counts_equal_the_definition(path, x, m, offset, data):
    x = np.array(x) + offset
    r = data.draw(st.floats(min_value=0) | st.sampled_from(np.abs(x - x[0]).tolist()))
    assert match_counts(x, m, r) == all_pairs(x, m, r)


def test_a_long_signal_agrees_with_a_tree_search(path):
    from scipy.spatial import KDTree

    x = np.random.default_rng(2).normal(size=40_000)
    templates = np.lib.stride_tricks.sliding_window_view(x, 3)
    trees = KDTree(templates), KDTree(templates[:, :2])
    expected = tuple((tree.count_neighbors(tree, 0.02, p=np.inf) - len(templates)) // 2 for tree in trees)
    assert match_counts(x, 2, 0.02) == expected


def test_counts_pass_32_bits():
    assert match_counts(np.zeros(100_000)) == (math.comb(99_998, 2),) * 2


def test_entropy_agrees_with_antropy():
    import antropy

    for m in (2, 3):
        for x in windows_of(NOISE):
            expected = antropy.sample_entropy(x, m, float(0.2 * x.std(ddof=1)))
            assert edge.sample_entropy(x, m) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("dtype", [*"bBhHiIlLqQefdg?", ">f4", ">f8", ">i2", np.dtype(">f8").newbyteorder()])
def test_every_type_and_layout_gives_the_same(dtype):
    windows = np.abs(NOISE[:600] * 20).round().reshape(3, 200).astype(dtype)
    expected = edge.time_entropy_features(windows.astype(float))
    np.testing.assert_allclose(expected, [eight_features(window) for window in windows], rtol=1e-12)
    unaligned_read_only = np.frombuffer(b"x" + windows.tobytes(), dtype, offset=1).reshape(3, 200)
    strided = np.repeat(windows, 2, axis=1)[:, ::2]
    backwards = windows[::-1, ::-1].copy()[::-1, ::-1]
    spaced = np.repeat(windows, 2, axis=0)[::2]
    for layout in (
        windows,
        unaligned_read_only,
        strided,
        backwards,
        spaced,
        windows.T.copy().T,
        windows.tolist(),
    ):
        np.testing.assert_array_equal(edge.time_entropy_features(layout), expected)
        assert edge.sample_entropy(layout[1]) == expected[1, 7]


def test_integer_extremes_do_not_wrap():
    x = np.tile(np.array([-32768, 32767, 32767], np.int16), 20)
    np.testing.assert_allclose(edge.time_entropy_features(x)[0], eight_features(x), atol=1e-12)


def test_many_windows_keep_their_order():
    windows = np.random.default_rng(3).normal(size=(300, 1024))
    assert edge.time_entropy_features(windows)[:, 7].tolist() == [edge.sample_entropy(x) for x in windows]


def test_undefined_entropy_is_not_a_number_but_features_are_finite():
    assert edge.sample_entropy([0, 0, 0, 9], r=1) == math.inf
    assert math.isnan(edge.sample_entropy([0, 5, 10, 15], r=1))
    assert math.isnan(edge.sample_entropy([1, 2, 3], m=10**30))
    assert edge.time_entropy_features([0, 5, 10, 15, 20, 25])[0, 7] == math.log(6)


@pytest.mark.parametrize("level", [0.0, 0.1, -2.2])
@pytest.mark.parametrize("length", [1, 3, 1024])
def test_a_flat_window(level, length):
    size = abs(level)
    features = edge.time_entropy_features(np.full((1, length), level))
    np.testing.assert_allclose(features, [[level, size, size, size, 0, 1, 1, 0]], rtol=1e-13)


@given(st.lists(st.floats(-1e150, 1e150), min_size=1, max_size=40))
def test_features_are_always_finite(x):
    assert np.isfinite(edge.time_entropy_features(x)).all()


@pytest.mark.parametrize(
    "x",
    [
        [],
        3.0,
        [1, np.nan],
        [np.inf, -np.inf],
        [1e200, 0],
        [1j, 2],
        ["1"],
        [None],
        [[1, 2], [3]],
        np.ones((2, 2, 9)),
        np.ma.masked_equal([1, 2, 3], 2),
    ],
)
def test_bad_samples_are_refused(x):
    for function in (edge.sample_entropy, edge.time_entropy_features):
        with pytest.raises(InputError):
            function(x)


@pytest.mark.parametrize("options", [{"m": 0}, {"m": 1.5}, {"r": -1}, {"r": math.nan}, {"r": "1"}])
def test_bad_settings_are_refused(options):
    with pytest.raises(InputError, match=f"^{next(iter(options))} must"):
        edge.sample_entropy(NOISE, **options)


def test_too_long_a_signal_is_refused():
    with pytest.raises(InputError, match="at most 16,777,216"):
        edge.sample_entropy(np.zeros(2**24 + 1, np.float32))


@pytest.mark.parametrize("m", [2, 60])
def test_a_signal_handler_ends_a_long_count(m):
    def give_up(*_):
        raise TimeoutError

    x = np.random.default_rng(4).normal(size=2_000_000)
    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
    with pytest.raises(TimeoutError) as raised:
        edge.sample_entropy(x, m)
    signal.signal(signal.SIGVTALRM, before)
    assert any("dsp.check" in entry.name for entry in raised.traceback)


def test_threads_do_not_disturb_each_other():
    batches = np.random.default_rng(5).normal(size=(16, 50, 1024))
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(edge.time_entropy_features, batches))
    np.testing.assert_array_equal(together, [edge.time_entropy_features(batch) for batch in batches])


def test_windows_are_a_view_without_the_remainder():
    x = np.arange(22)[::2]
    assert windows_of(x, 4).tolist() == [[0, 2, 4, 6], [8, 10, 12, 14]]
    assert np.shares_memory(windows_of(x, 4), x)
    assert edge.time_entropy_features(windows_of(x)).shape == (0, 8)


def test_the_package_loads_without_numpy():
    code = "import sys, edge.kernels.dsp; assert 'numpy' not in sys.modules; from edge import sample_entropy"
    subprocess.run([sys.executable, "-c", code], check=True)
