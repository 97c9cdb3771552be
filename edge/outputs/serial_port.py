"""Opening a serial port the same way for every use."""

import os

import serial

from edge.config import SerialSettings
from edge.errors import InputError


def open_port(settings: SerialSettings, *, timeout_s: float, write_timeout_s: float) -> serial.Serial:
    """8N1 without flow control, and locked, because a second reader would steal bytes."""
    try:
        return serial.Serial(
            settings.port, settings.baud, timeout=timeout_s, write_timeout=write_timeout_s, exclusive=True
        )
    except serial.SerialException as error:
        cause = os.strerror(error.errno) if error.errno else "not a serial port"
        if "exclusively" in str(error):
            cause = "another program is using it"
        raise InputError(
            f"serial port {settings.port}: {cause}. Check its name, the cable, and that you are in the "
            "group dialout."
        ) from error
