"""The two ways in which a run ends early."""


class Trip(Exception):
    """The rig must stop. The message says why."""


class NotStopped(Exception):
    """The rig was told to stop, and that could not be confirmed."""
