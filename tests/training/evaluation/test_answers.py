import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

from training.evaluation.answers import Answers, percent


def answers(labels, truth, choices):
    return Answers(labels, np.array(truth, np.intp), np.eye(len(labels))[choices])


def test_a_wrong_fault_name_still_counts_as_a_fault_found():
    found = answers(("crack", "Normal", "pit"), [1, 1, 1, 1, 0, 0, 2, 2, 2], [1, 1, 1, 0, 2, 1, 2, 2, 2])
    assert found.accuracy == pytest.approx(6 / 9)
    assert (found.fault.sensitivity, found.fault.specificity) == (4 / 5, 3 / 4)
    assert (found.states[2].sensitivity, found.states[2].specificity) == (1, pytest.approx(5 / 6))


def test_what_cannot_be_measured_is_none():
    found = answers(("crack", "pit"), [0, 0], [0, 1])
    assert found.fault is None
    assert (found.states[0].specificity, found.states[1].sensitivity, found.states[1].auc) == (None,) * 3
    assert answers(("crack", "pit"), [], []).accuracy is None


@given(st.integers(0, 2**32 - 1))
def test_figures_follow_their_definitions(seed):
    rng = np.random.default_rng(seed)
    truth, scores = np.arange(30) % 3, rng.integers(0, 5, (30, 3)) / 4
    found = Answers(("healthy", "crack", "pit"), truth, scores)
    assert (found.confusion == confusion_matrix(truth, scores.argmax(axis=1))).all()
    wins = np.sign(scores[truth == 0, 0, np.newaxis] - scores[truth != 0, 0])
    assert found.fault.auc == pytest.approx((wins.mean() + 1) / 2)


@pytest.mark.parametrize(
    ("share", "text"),
    [(1, "100.0"), (0.99999, "99.9"), (0.5, "50.0"), (1e-6, "0.1"), (0, "0.0"), (None, "-")],
)
def test_rounding_hides_no_miss(share, text):
    assert percent(share) == text
