"""Modbus: a read-only server of the status, and a client that asks the controller for speed and load."""

import logging

# pymodbus logs an error for each byte of noise. Trouble reaches users as a concern in the status instead.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
