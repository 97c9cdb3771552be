"""A Modbus RTU drive on a pty and an SCPI supply on loopback, which steer the simulator.

They share no protocol code with the drivers, and keep one list of the commands that they received.
"""

import os
import select
import socket
import struct
import threading
import time
import tty
from contextlib import suppress

import msgspec
from needs import ROOT

from training.bench.drivers.simulated import Mechanics
from training.bench.plan import SimulatedBrakeSettings

TORQUE = ((0.0, 0.2), (0.4, 5.0), (0.8, 11.8), (1.0, 14.0))
# The map of docs/examples/drive-profile.toml.
COMMAND, SET_HZ, STATUS, OUTPUT_HZ, FAULT, TIMEOUT, ACTION = 100, 101, 200, 201, 202, 300, 301
RUN, STOP = 0x12, 0x01
SHAFT_HZ_PER_DRIVE_HZ = 0.6


def wait_until(holds):
    deadline_s = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def framed(body):
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 * (crc & 1)
    return body + struct.pack("<H", crc)


class Served:
    """Calls `serve` on a thread until it is closed."""

    def begin(self):
        self._closing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        while not self._closing:
            self.serve()

    def close(self):
        if not self._closing:
            self._closing = True
            self._thread.join()
            self.release()


class Pty(Served):
    def begin(self):
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self.master, False)
        self.port = os.ttyname(self._slave)
        super().begin()

    def send(self, content):
        """As on a wire, what nobody reads is lost."""
        with suppress(BlockingIOError):
            os.write(self.master, content)

    def received(self):
        return os.read(self.master, 4096) if select.select([self.master], [], [], 0.02)[0] else b""

    def release(self):
        os.close(self.master)
        os.close(self._slave)


class Drive(Pty):
    def __init__(self, mechanics, commands):
        self._mechanics, self._commands = mechanics, commands
        self.run_word, self.stop_word = RUN, STOP
        self.frozen = set()
        """Registers whose writes are acknowledged and ignored."""
        self.powered = self.answers = True
        self.damage_next = 0
        self.shaft_factor = 1.0
        self.requests, self.functions = 0, set()
        self.running = False
        self.on_command = lambda: None
        self.registers = dict.fromkeys((COMMAND, SET_HZ, STATUS, OUTPUT_HZ, FAULT, TIMEOUT, ACTION), 0)
        self._heard_s, self._speed_hz = time.monotonic(), 0.0
        self.begin()

    def serve(self):
        request, registers = self.received(), self.registers
        if not self.powered:
            registers[TIMEOUT] = registers[ACTION] = 0
            return
        silence_s = time.monotonic() - self._heard_s
        if self.running and registers[ACTION] == 1 and 0 < registers[TIMEOUT] / 10 < silence_s:
            self.running, registers[FAULT] = False, 58
            self._commands.append("drive timed out")
        self._turn()
        if len(request) >= 8 and request == framed(request[:-2]) and request[0] == 1:
            self._heard_s, self.requests = time.monotonic(), self.requests + 1
            reply = framed(request[:1] + self.reply(request[1:-2]))
            if self.damage_next:
                self.damage_next, reply = self.damage_next - 1, reply[:-1] + bytes([reply[-1] ^ 1])
            if self.answers:
                self.send(reply)

    def reply(self, request):
        function, address, number = struct.unpack(">BHH", request[:5])
        self.functions.add(function)
        addresses = range(address, address + (1 if function == 6 else number))
        if not self.registers.keys() >= set(addresses):
            return bytes([function | 0x80, 2])
        if function in (3, 4):
            return struct.pack(f">BB{number}H", function, 2 * number, *map(self.registers.get, addresses))
        values = [number] if function == 6 else struct.unpack(f">{number}H", request[6:])
        for each, value in zip(addresses, values, strict=True):
            self._write(each, value)
        self._turn()
        return request[:5]

    def _write(self, address, value):
        if address == COMMAND:
            self._commands.append({self.run_word: "run", self.stop_word: "stop"}[value])
            self.on_command()
        else:
            name = {SET_HZ: "speed", TIMEOUT: "timeout", ACTION: "action"}.get(address, address)
            self._commands.append(f"{name} {value}")
        if address not in self.frozen:
            self.registers[address] = value
            if address == COMMAND:
                self.running = value == self.run_word and not self.registers[FAULT]

    def _turn(self):
        registers = self.registers
        registers[STATUS], registers[OUTPUT_HZ] = 0x0500 + 3 * self.running, registers[SET_HZ] * self.running
        speed_hz = registers[OUTPUT_HZ] / 100 * SHAFT_HZ_PER_DRIVE_HZ * self.shaft_factor
        if speed_hz != self._speed_hz:
            self._speed_hz = speed_hz
            self._mechanics.change(no_slip_hz=speed_hz)


class Supply(Served):
    def __init__(self, mechanics, commands):
        self._mechanics, self._commands = mechanics, commands
        self._torque_nm = SimulatedBrakeSettings(torque=TORQUE).torque_nm
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.resource = f"TCPIP::127.0.0.1::{self._listener.getsockname()[1]}::SOCKET"
        self._clients = {}
        self.set_a, self.on = 0.0, False
        self.answer = None
        """Given in place of the true current."""
        self.begin()

    def serve(self):
        for ready in select.select([self._listener, *self._clients], [], [], 0.02)[0]:
            if ready is self._listener:
                self._clients[ready.accept()[0]] = b""
                continue
            received = b""
            with suppress(ConnectionError):
                received = ready.recv(4096)
                # A delayed acknowledgement would add 40 ms to each step of a rig that runs 40 times as fast.
                ready.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
                *lines, self._clients[ready] = (self._clients[ready] + received).split(b"\n")
                for line in lines:
                    self._obey(ready, line.decode())
            if not received:
                del self._clients[ready]
                ready.close()

    def _obey(self, client, line):
        if line == "MEAS:CURR?":
            client.sendall(f"{self.answer or format(self.set_a * self.on, '+.6E')}\r\n".encode())
            return
        self._commands.append(line)
        name, _, value = line.partition(" ")
        self.set_a = float(value) if name == "CURR" else self.set_a
        self.on = value == "ON" if name == "OUTP" else self.on
        self._mechanics.change(torque_nm=self._torque_nm(self.set_a * self.on))

    def release(self):
        for each in (self._listener, *self._clients):
            each.close()


class _SharedMechanics(Mechanics):
    _lock = threading.Lock()

    def change(self, **values):
        with self._lock:
            super().change(**values)


class WiredRig:
    def __init__(self, folder):
        self.folder, self.commands = folder, []
        self.remounts = True
        self.mechanics = _SharedMechanics(folder / "controls.json")
        self.drive = Drive(self.mechanics, self.commands)
        self.supply = Supply(self.mechanics, self.commands)
        self.profile = msgspec.toml.decode((ROOT / "docs/examples/drive-profile.toml").read_bytes())
        # The timeouts here are long, because the computer may be busy.
        self.profile["timeout"]["seconds"] = 10

    def write_plan(self, **changes):
        """A table in `changes` is merged into the plan's, unless it has a `kind`. None takes a key out."""
        plan = {
            "output": "data",
            "states": ["healthy"],
            "speeds_hz": [25],
            "loads_nm": [5],
            "mountings": 1,
            "repeats": 1,
            "seconds": 2,
            "limits": {"speed_hz": 35, "current_a": 1, "brake_w": 600, "vibration_rms_g": 15},
            "steady": {"seconds": 2},
            "drive": {
                "kind": "modbus",
                "port": self.drive.port,
                "baud": 115200,
                "parity": "none",
                "profile": "profile.toml",
                "shaft_hz_per_drive_hz": SHAFT_HZ_PER_DRIVE_HZ,
                "ramp_hz_per_s": 15,
                "timeout_s": 3,
            },
            "brake": {
                "kind": "scpi",
                "resource": self.supply.resource,
                "voltage_v": 24,
                "torque": TORQUE,
                "shaft": "output",
                "ramp_a_per_s": 0.5,
                "timeout_s": 5,
            },
            "source": {"kind": "simulator", "follow": "controls.json", "rate_hz": 12800, "pace": 60},
        }
        plan["limits"]["stop_within_s"] = 20
        for key, value in changes.items():
            merged = isinstance(value, dict) and "kind" not in value
            plan[key] = plan.get(key, {}) | value if merged else value
        (self.folder / "profile.toml").write_bytes(msgspec.toml.encode(self.profile))
        path = self.folder / "plan.toml"
        path.write_bytes(msgspec.toml.encode({k: v for k, v in plan.items() if v is not None}))
        return path

    def since(self, mark):
        """The commands after `mark`, without steps of a ramp that were under way."""
        later = self.commands[self.commands.index(mark) + 1 :]
        while later and later[0].startswith(("speed", "CURR")) and float(later[0].split()[1]):
            later.pop(0)
        return later

    def close(self):
        self.drive.close()
        self.supply.close()
