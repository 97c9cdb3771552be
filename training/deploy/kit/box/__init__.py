"""The installer. It runs on the box's own Python, straight from the kit's gearwatch wheel.

No dependency is installed by then, so everything but `trial` imports only the standard library.
"""
