"""Opening the serial port of a Modbus RTU link."""

import termios

import serial

from edge.config import ModbusLink, SerialSettings
from edge.errors import InputError
from edge.outputs.serial_port import open_port


def character_format(link: ModbusLink) -> tuple[str, int]:
    """Parity and stop bits. Modbus fills a missing parity bit with a second stop bit, which 8N1 accepts."""
    return link.parity[0].upper(), 2 if link.parity == "none" else 1


def open_line(name: str, link: ModbusLink, timeout_s: float) -> serial.Serial:
    port = open_port(SerialSettings(name, link.baud), timeout_s=timeout_s, write_timeout_s=timeout_s)
    try:
        port.parity, port.stopbits = character_format(link)
    except (termios.error, OSError) as error:
        port.close()
        raise InputError(
            f'serial port {name}: it takes no {link.parity} parity. Set `parity = "none"` at both ends.'
        ) from error
    return port
