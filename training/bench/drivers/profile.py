"""A drive's register map. Makes differ even in which word runs the motor, so nothing here has a default."""

from typing import Annotated

import msgspec

from edge.config import Register
from edge.toml_file import Count, Positive, Table

FORMAT_VERSION = 1

Word = Annotated[int, msgspec.Meta(ge=0, le=65535)]


class Write(Table, frozen=True):
    address: Word
    value: Word


class Bits(Table, frozen=True):
    """True where the register's bits under `mask` equal `value`; with no `value`, where any is set."""

    register: Register
    mask: Annotated[int, msgspec.Meta(ge=1, le=65535)] = 0xFFFF
    value: Word | None = None

    def __post_init__(self) -> None:
        if self.register.type != "uint16" or self.register.scale != 1:
            raise ValueError("a register of bits takes no `type` or `scale`")
        if (self.value or 0) & ~self.mask:
            raise ValueError("`value` has bits outside `mask`, and so can never match")

    def holds(self, word: int) -> bool:
        return bool(word & self.mask) if self.value is None else word & self.mask == self.value


Writes = Annotated[tuple[Write, ...], msgspec.Meta(min_length=1)]


class CommunicationTimeout(Table, frozen=True):
    register: Register
    """Its `scale` gives seconds."""
    seconds: Annotated[float, msgspec.Meta(ge=1, le=10)] = 3.0
    action: tuple[Write, ...] = ()
    """The parameters that make a timeout stop the motor, where the drive would only warn."""

    def __post_init__(self) -> None:
        if self.seconds < self.register.scale:
            raise ValueError("`seconds` is less than one step of the register, and 0 turns a timeout off")


class Profile(Table, frozen=True):
    max_hz: Positive
    run: Writes
    stop: Writes
    set_hz: Register
    output_hz: Register
    running: Bits
    fault: Bits | None = None
    timeout: CommunicationTimeout | None = None
    write_multiple: bool = False
    """For a drive that takes function 16 only."""
    format_version: Count = FORMAT_VERSION

    def __post_init__(self) -> None:
        if self.run[-1] in self.stop:
            raise ValueError("`stop` holds the word that `run` ends with")
        written = [(self.set_hz, self.max_hz)]
        if self.timeout:
            written.append((self.timeout.register, self.timeout.seconds))
        for register, most in written:
            if register.table != "holding":
                raise ValueError(f"register {register.address} is written to, so it must be a holding one")
            if most / register.scale > {"uint16": 65535, "int16": 32767}.get(register.type, 2**31 - 1):
                raise ValueError(f"register {register.address} cannot hold {most:g} at its `scale`")
