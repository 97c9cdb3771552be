"""Settings files, read into typed structures."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from edge.errors import InputError

# The upper bound keeps out TOML's `inf`; `nan` fails both bounds.
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
NotNegative = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Count = Annotated[int, msgspec.Meta(ge=1)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=100)]

T = TypeVar("T")


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A TOML table in which a misspelt key is an error."""


def read_toml(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=kind)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    except msgspec.DecodeError as error:
        cause = str(error).replace("`$.", "`").replace("Object contains unknown field", "unknown key")
        cause = cause.replace("Object missing required field", "missing key")
        raise InputError(f"{path}: {cause}. Correct that entry.") from error
