"""What a laptop asks and a box answers. A frame's payload is a number, which the answer repeats, and these
fields as MessagePack. Every request may be sent again."""

from typing import Annotated, Literal

import msgspec

from edge.config import Baud
from edge.update.slots import Outcome
from firmware_bridge.framing import PULL_KINDS, PUSH_KINDS, SESSION_KINDS, Frame, encode

VERSION = 1
COMMAND = "link"
GREETING = "Frames from here on."
SILENCE_S = 3.0
"""With no whole frame for this long, the console is text again, at its own baud rate."""
CHUNK_BYTES = 4096
BITS_PER_BYTE = 10

Offset = Annotated[int, msgspec.Meta(ge=0, le=2**40)]
Digest = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]


class Message(msgspec.Struct, frozen=True, array_like=True):
    pass


class Hello(Message, frozen=True):
    pass


class About(Message, frozen=True):
    version: int
    box: str
    machine: str
    running: str
    """Empty where the monitor takes no updates, or not yet."""
    sequence: int = 0
    trial: int | None = None
    outcome: Outcome | None = None


class Speed(Message, frozen=True):
    baud: Baud


class Data(Message, frozen=True):
    """As a request, it is echoed."""

    data: bytes


class Unlock(Message, frozen=True):
    pin: str


class Leave(Message, frozen=True):
    pass


class Done(Message, frozen=True):
    pass


class Busy(Message, frozen=True):
    pass


class Again(Message, frozen=True):
    """What came was damaged."""


class Refused(Message, frozen=True):
    text: str
    cure: Literal["", "unlock", "start over"] = ""


class Offer(Message, frozen=True):
    head: bytes


class Write(Message, frozen=True):
    sequence: int
    offset: Offset
    data: bytes


class Received(Message, frozen=True):
    count: Offset


class Check(Message, frozen=True):
    sequence: int


class Checked(Message, frozen=True):
    changes: list[str]
    warnings: list[str]


class Install(Message, frozen=True):
    sequence: int


class Pack(Message, frozen=True):
    waveform: Offset | None
    """None: the events, the trends and the list of waveforms."""


class Piece(Message, frozen=True):
    digest: Digest
    """Of the content once it is unpacked."""
    size: Offset


class Read(Message, frozen=True):
    digest: Digest
    offset: Offset
    size: Annotated[int, msgspec.Meta(ge=1, le=CHUNK_BYTES)]


_GROUPS: dict[range, tuple[type[Message], ...]] = {
    SESSION_KINDS: (Hello, About, Speed, Data, Unlock, Leave, Done, Busy, Again, Refused),
    PUSH_KINDS: (Offer, Write, Received, Check, Checked, Install),
    PULL_KINDS: (Pack, Piece, Read),
}
_TYPES = {kind: each for kinds, types in _GROUPS.items() for kind, each in zip(kinds, types, strict=False)}
_KINDS = {each: kind for kind, each in _TYPES.items()}


class StartOverError(Exception):
    """The box has lost what a request builds on, as it does in a restart."""


def to_frame(number: int, message: Message) -> bytes:
    return encode(_KINDS[type(message)], number.to_bytes(4, "little") + msgspec.msgpack.encode(message))


def from_frame(frame: Frame) -> tuple[int, Message | None]:
    """None for a message that this version does not know."""
    number = int.from_bytes(frame.payload[:4], "little")
    try:
        return number, msgspec.msgpack.decode(frame.payload[4:], type=_TYPES[frame.kind])
    except (KeyError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return number, None


def shortened(text: str, most_bytes: int) -> str:
    return text.encode(errors="replace")[:most_bytes].decode(errors="ignore")
