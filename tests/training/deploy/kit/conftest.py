import pytest
from running import write_settings
from stock_card import write_stock_card

from edge.console.pin import hash_pin
from training.deploy.keys import create_key
from training.simulator.rig import Rig

BRIDGE = {"kind": "bridge", "port": "/dev/ttyACM0", "rate_hz": 25_600}


@pytest.fixture(scope="session")
def pin_hash():
    return hash_pin("123456")


@pytest.fixture
def site(tmp_path, pin_hash):
    """Writes a site's files, and returns its monitor.toml."""
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "pin.hash").write_text(pin_hash)
    create_key(folder / "update.key")

    def write(**tables):
        usual = {"source": BRIDGE, "console": {"port": "/dev/serial0"}}
        return write_settings(folder, Rig().machine, **(usual | tables))

    return write


@pytest.fixture
def card(tmp_path):
    def write(hook="kernel"):
        write_stock_card(tmp_path / "bootfs", hook)
        return tmp_path / "bootfs"

    return write
