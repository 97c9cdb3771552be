"""Settings files, read into typed structures."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from edge.errors import InputError

# The upper bound keeps out TOML's `inf`; `nan` fails both bounds.
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
NotNegative = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Count = Annotated[int, msgspec.Meta(ge=1)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=100)]

_MOST_CHARS = 10**6

T = TypeVar("T")


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A TOML table in which a misspelt key is an error."""


def read_toml(path: Path, kind: type[T]) -> T:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_CHARS + 1)
        if len(text) > _MOST_CHARS:
            raise InputError(f"{path}: it is over 1 MB, so it is no settings file. Check the path.")
        table = msgspec.toml.decode(text)
        _refuse_newer(path, table, kind)
        return msgspec.convert(table, kind)
    except RecursionError as error:
        raise InputError(f"{path}: its brackets are nested too deeply. Correct that entry.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    except msgspec.DecodeError as error:
        cause = str(error).replace("`$.", "`").replace("Object contains unknown field", "unknown key")
        cause = cause.replace("Object missing required field", "missing key")
        if place := re.search(r"\(at line (\d+), column \d+\)$", cause):
            # Quoted, a no-break space or a Windows path's backslash shows.
            line = text.split("\n")[int(place[1]) - 1]
            cause += f": {line[:80]!r}"
        raise InputError(f"{path}: {cause}. Correct that entry.") from error


def _refuse_newer(path: Path, table: dict[str, Any], kind: type[Any]) -> None:
    """First of all, because a newer file's new keys would be reported as misspelt."""
    defaults = {field.name: field.default for field in msgspec.structs.fields(kind)}
    version, known = table.get("format_version"), defaults.get("format_version")
    if isinstance(version, int) and isinstance(known, int) and version > known:
        raise InputError(f"{path}: `format_version` {version} needs a newer gearwatch. Update it.")
