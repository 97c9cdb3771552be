from contextlib import closing

import pytest
from linked_box import Box


@pytest.fixture
def box(tmp_path_factory, command):
    with closing(Box(tmp_path_factory.mktemp("box"), command)) as made:
        yield made
