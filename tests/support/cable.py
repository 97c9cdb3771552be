"""A serial cable as a pty: the monitor opens `path`, and the test holds the other end."""

import os
import select
import time
import tty


class Cable:
    def __init__(self, path):
        self.path = path
        self.plug()

    def plug(self):
        self.end, self._far = os.openpty()
        tty.setraw(self._far)
        self.path.unlink(missing_ok=True)
        self.path.symlink_to(os.ttyname(self._far))

    def pull(self):
        self.path.unlink()
        os.close(self.end)
        os.close(self._far)

    def write(self, data):
        while data:
            data = data[os.write(self.end, data) :]

    def read(self, quiet_s=0.3):
        """Until the line has been quiet for that long."""
        data = b""
        while select.select([self.end], [], [], quiet_s)[0]:
            data += os.read(self.end, 65536)
        return data

    def read_until(self, *endings, timeout_s=30):
        data, deadline_s = b"", time.monotonic() + timeout_s
        while not data.endswith(endings):
            assert select.select([self.end], [], [], max(deadline_s - time.monotonic(), 0))[0], data[-2000:]
            data += os.read(self.end, 65536)
        return data
