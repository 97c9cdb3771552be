import os
import time

from edge.errors import InputError


def slow_and_fragile(entry):
    time.sleep(0.1)
    if entry.file == "crash":
        os._exit(1)
    if entry.file == "bad":
        raise InputError("bad: it is damaged.")
    if entry.file == "odd":
        raise KeyError("chunk")
    return entry.file, os.getpid()
