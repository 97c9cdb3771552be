import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.kernels.csv_text import csv_lines


def test_prefixes_take_turns_and_numbers_are_short():
    numbers = np.array(
        [[0, -0.0, 1, -120.5], [0.001, 9.99996, 123456, 1 / 3], [1e-30, -1e20, np.nan, np.inf]]
    )
    assert csv_lines([b"a,", b"bb,"], numbers, 4).decode().splitlines() == [
        "a,0,0,1,-120.5",
        "bb,0.001,10,123456,0.3333",
        "a,1e-30,-1e+20,nan,inf",
    ]


@given(
    st.lists(st.floats(-1e300, 1e300) | st.floats(-1e-6, 1e-6) | st.floats(-1e4, 1e4), min_size=1),
    st.integers(1, 15),
)
def test_numbers_read_back_to_the_digits_asked_for(values, digits):
    cells = csv_lines([b""], np.array([values]), digits).split(b",")
    assert list(map(float, cells)) == pytest.approx(values, rel=0.6 * 10.0 ** (1 - digits), abs=0)
