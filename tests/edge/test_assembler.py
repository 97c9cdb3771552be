import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.assembler import Assembler
from edge.capture import wire
from edge.column import Column
from edge.machine import plain_machine

LENGTH = 10
WIRING = wire(plain_machine(1), [Column("ch0")], LENGTH)


@given(st.lists(st.tuples(st.sampled_from([0, 0, 0, 1, 7]), st.integers(1, 25))))
def test_no_capture_spans_a_gap_and_less_than_half_a_capture_is_left_of_each_stretch(blocks):
    assembler, captures, stretches, index = Assembler(WIRING, LENGTH), [], [[]], 0
    for gap, frames in blocks:
        index += gap
        stretches += [[]] if gap else []
        stretches[-1] += range(index, index + frames)
        captures += assembler.push(np.arange(index, index + frames, dtype=np.float32)[:, None], index)
        index += frames
    captures += assembler.cut()

    judged = set()
    for capture in captures:
        indices = list(range(capture.first_index, capture.first_index + LENGTH))
        assert capture.samples_g[0].tolist() == indices
        assert any(set(indices) <= set(stretch) for stretch in stretches)
        judged.update(indices)
    for stretch in stretches:
        assert len(stretch) < LENGTH or len(set(stretch) - judged) < LENGTH / 2
