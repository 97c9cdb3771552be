"""The console on its serial port and on the local socket, each on threads that nothing waits for."""

import socket
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

import serial

from edge.console.client import SOCKET_NAME
from edge.console.dialogue import Dialogue
from edge.console.pin import Gate
from edge.console.session import converse
from edge.console.terminal import READ_TIMEOUT_S, WRITE_TIMEOUT_S, SerialTerminal, SocketTerminal, Terminal
from edge.daemon import Daemon
from edge.status import Concern, Instrument

_MOST_LOCAL_USERS = 4
_REOPEN_S = 1.0


class Console:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._gate = Gate(Path(daemon.config.pin_file))
        self._closing = threading.Event()
        self._seats = threading.Semaphore(_MOST_LOCAL_USERS)
        self._troubles: dict[str, str] = {}
        self._serial: threading.Thread | None = None
        if daemon.config.console:
            terminal = SerialTerminal(daemon.config.console)
            self._serial = threading.Thread(
                target=self._serve_port, args=(terminal,), name="console", daemon=True
            )
            self._serial.start()
        if sys.platform != "win32":
            self._listen(Path(daemon.config.state) / SOCKET_NAME)

    @property
    def concerns(self) -> list[Concern]:
        return [Concern(Instrument.MAINTENANCE, text) for text in self._troubles.copy().values()]

    def _attach(self, connection: socket.socket) -> None:
        threading.Thread(
            target=self._serve_connection, args=(connection,), name="local console", daemon=True
        ).start()

    def close(self) -> None:
        self._closing.set()
        if self._serial:
            self._serial.join(READ_TIMEOUT_S + WRITE_TIMEOUT_S)

    def _converse(self, terminal: Terminal) -> None:
        try:
            converse(Dialogue(terminal, self._daemon, self._gate, self._closing.is_set))
        except OSError:
            raise
        except Exception:  # A fault in one command must not cost the technician the console.
            traceback.print_exc()
            terminal.write(b"\r\nThat command failed. The cause is in the system's journal.\r\n")

    def _serve_port(self, terminal: SerialTerminal) -> None:
        while not self._closing.is_set():
            try:
                if not terminal.port.is_open:
                    terminal.port.open()
                    self._troubles.pop("serial", None)
                self._converse(terminal)
            except serial.SerialTimeoutException:
                terminal.port.reset_input_buffer()
            except OSError as error:
                self._troubles["serial"] = f"the console's port {terminal.port.port} fails: {error}"
                terminal.port.close()
                self._closing.wait(_REOPEN_S)
        terminal.port.close()

    def _listen(self, path: Path) -> None:
        listener = socket.socket(socket.AF_UNIX)
        try:
            # The state's lock is held, so a socket that is there is a dead monitor's.
            path.unlink(missing_ok=True)
            listener.bind(str(path))
            listener.listen()
        except OSError as error:
            listener.close()
            self._troubles["socket"] = f"there is no local console: {path}: {error.strerror or error}"
        else:
            threading.Thread(
                target=self._accept, args=(listener,), name="console socket", daemon=True
            ).start()

    def _accept(self, listener: socket.socket) -> None:
        with listener:
            listener.settimeout(1.0)
            while not self._closing.is_set():
                with suppress(TimeoutError):
                    self._attach(listener.accept()[0])

    def _serve_connection(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            if not self._seats.acquire(blocking=False):
                connection.sendall(b"Too many consoles are open. Close one.\r\n")
                return
            try:
                self._converse(SocketTerminal(connection))
            finally:
                self._seats.release()
