"""The desktop side: simulate, train, evaluate and export."""
