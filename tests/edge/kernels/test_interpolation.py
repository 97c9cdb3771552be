import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.kernels.interpolation import interpolate


@given(st.integers(6, 40), st.lists(st.floats(-100, 100), max_size=12))
def test_it_is_the_polynomial_through_six_samples_of_a_repeating_row(length, positions):
    rows = np.random.default_rng(length).standard_normal((2, length), np.float32)
    for got, position in zip(interpolate(rows, np.array(positions, float)).T, positions, strict=True):
        near = np.floor(position).astype(int) + np.arange(-2, 4)
        expected = np.polyfit(near - position, rows[:, near % length].T.astype(float), 5)[-1]
        assert got == pytest.approx(expected, abs=1e-4)


def test_many_positions():
    row = np.sin(2 * np.pi * np.arange(100) / 20).astype(np.float32)
    positions = np.linspace(0, 100, 1001)
    assert interpolate(row[None], positions)[0] == pytest.approx(np.sin(2 * np.pi * positions / 20), abs=1e-4)


@pytest.mark.parametrize(("length", "position"), [(5, 0.0), (8, np.nan), (8, np.inf), (8, -1e300)])
def test_what_would_read_outside_the_rows_is_refused(length, position):
    with pytest.raises(ValueError, match=r"six samples|finite"):
        interpolate(np.zeros((1, length), np.float32), np.array([position]))
