"""The side of gearwatch that runs on the box."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["sample_entropy", "time_entropy_features"]

if TYPE_CHECKING:
    from edge.features.time_entropy import sample_entropy, time_entropy_features
else:
    # Loaded on first use, so that the capture process and `--help` do without NumPy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module("edge.features.time_entropy"), name)
        return globals()[name]
