"""The systems that a kit is made for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    name: str
    python: str
    glibc_minor: int
    """Wheels may ask for this glibc 2.x at most."""
    suite: str
    components: tuple[str, ...] = ("main",)


TARGETS = {
    target.name: target
    for target in (
        Target("bookworm", "3.11", 36, "bookworm"),
        Target("trixie", "3.13", 39, "trixie"),
        Target("jetpack6", "3.10", 35, "jammy", ("main", "universe")),
    )
}
