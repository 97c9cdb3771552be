"""A PulseAudio server as a stand-in ADC: real PortAudio captures from it bit for bit, at real-time pace."""

import os
import signal
import subprocess
import time
from pathlib import Path

DEVICE = "accel"
PROGRAMS = ("pulseaudio", "pactl", "pacat")
_POSITIONS = ("front-left", "front-right", "rear-left", "rear-right", "front-center", "lfe")


class SoundServer:
    """Run whatever should see the device with `env`."""

    def __init__(self, folder: Path, rate_hz: int, channels: int, device: str = DEVICE) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._rate_hz, self._channels = folder, rate_hz, channels
        self._map = ",".join(_POSITIONS[:channels])
        self._player: subprocess.Popen[bytes] | None = None
        self.env = os.environ | {
            "HOME": str(folder),
            "XDG_RUNTIME_DIR": str(folder),
            "PULSE_SERVER": f"unix:{folder}/pa",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        }
        (folder / ".asoundrc").write_text(
            f'pcm."{device}" {{ type pulse; device "{DEVICE}.monitor"; hint.description "ADC" }}\n'
        )
        self.start()

    def start(self) -> None:
        sink = f"sink_name={DEVICE} rate={self._rate_hz} channels={self._channels} channel_map={self._map}"
        self._server = subprocess.Popen(
            [
                *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"),
                *("-L", f"module-native-protocol-unix socket={self._folder}/pa"),
                *("-L", f"module-null-sink {sink} format=s32le norewinds=1"),
            ],
            env=self.env,
            stderr=subprocess.DEVNULL,
        )
        for _ in range(300):
            listed = subprocess.run(["pactl", "list", "short", "sources"], env=self.env, capture_output=True)
            if DEVICE.encode() in listed.stdout:
                return
            time.sleep(0.1)
        raise TimeoutError("PulseAudio did not start")

    def play(self, raw: Path, repeats: int = 1) -> None:
        """`raw` holds interleaved little-endian int32."""
        self._stop_player()
        options = f"--raw --rate={self._rate_hz} --channels={self._channels} --channel-map={self._map}"
        pacat = f"pacat -d {DEVICE} {options} --format=s32le --latency-msec=500"
        self._player = subprocess.Popen(
            ["sh", "-c", f'for _ in $(seq {repeats}); do cat "$0" || exit; done | {pacat}', raw],
            env=self.env,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def freeze(self) -> None:
        self._server.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._server.send_signal(signal.SIGCONT)

    def close(self) -> None:
        self._server.kill()
        self._server.wait()
        self._stop_player()

    def _stop_player(self) -> None:
        if self._player and self._player.poll() is None:
            os.killpg(self._player.pid, signal.SIGKILL)
            self._player.wait()
