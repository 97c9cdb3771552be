from mmap import mmap

class Ring:
    def __init__(self, memory: mmap | bytearray) -> None: ...
    @property
    def overruns(self) -> int:
        """How many blocks the writer has dropped."""

    def has_room(self, size: int) -> bool: ...
    def write(self, block: bytes | memoryview, first_index: int, time_s: float, flags: int) -> bool:
        """Copy a block in, or count an overrun and return False."""

    def read(self) -> tuple[bytes, int, float, int] | None:
        """The oldest block, as it was given to `write`."""
