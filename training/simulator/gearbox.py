"""The simulated gearbox's geometry, and the states that it can be in."""

from edge.machine import Bearing, Channel, Gear, Machine, Mesh, Tachometer

HEALTHY, CRACK, PITTING, INNER_RACE, OUTER_RACE = "healthy", "crack", "pitting", "inner-race", "outer-race"
FAULTS = (CRACK, PITTING, INNER_RACE, OUTER_RACE)
STATES = (HEALTHY, *FAULTS, f"{CRACK}+{INNER_RACE}", f"{PITTING}+{OUTER_RACE}")

SHAFTS = ("input", "intermediate", "output")
CHANNELS = ("input", "output", "intermediate", "axial")
RANGE_G = 50.0
"""A 100 mV/g accelerometer on a 5 V input."""
RATED_HZ = 30.0

# Tooth counts with no common factor, as a designer would choose them.
MESHES = (
    Mesh(Gear("input", 19), Gear("intermediate", 34)),
    Mesh(Gear("intermediate", 21), Gear("output", 44)),
)
# The input bearing has the dimensions of a 6205.
BEARINGS = (
    Bearing("input bearing", "input", 9, 7.94, 39.04),
    Bearing("intermediate bearing", "intermediate", 10, 7.2, 50.0, 15.0),
    Bearing("output bearing", "output", 11, 11.1, 53.5, 15.0),
)


def rig_machine(accelerometers: int, pulses_per_rev: int) -> Machine:
    return Machine(
        channels=tuple(Channel(name, n, RANGE_G) for n, name in enumerate(CHANNELS[:accelerometers])),
        name="Simulated two-stage bevel rig",
        speed_shaft=SHAFTS[0],
        tachometer=Tachometer(accelerometers, pulses_per_rev),
        meshes=MESHES,
        bearings=BEARINGS,
        simulated=True,
    )


SHAFT_RATIOS = rig_machine(1, 1).shaft_ratios()
