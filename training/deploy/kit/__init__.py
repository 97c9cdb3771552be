"""The offline install kit: built and written on the desktop, installed on the box by `box`."""
