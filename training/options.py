"""What a user chooses for training. Light enough for `--help` to import."""

from dataclasses import dataclass

RECIPE_NAMES = ("robust", "time-entropy", "spectrum")
HEAD_NAMES = ("softmax", "elm", "pso-svm")


@dataclass(frozen=True)
class Options:
    recipe: str = RECIPE_NAMES[0]
    head: str = HEAD_NAMES[0]
    channels: tuple[str, ...] | None = None
    """None: all."""
    seed: int = 0
    hold_out: str | None = "recordings"
    """Or a manifest column, or `windows`. None trains with no score."""
