"""The technician's console, on a serial port and on a local socket."""
