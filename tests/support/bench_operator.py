"""People at the bench: one who calls it from Python, and one at the installed command's terminal."""

import re

import pexpect

from training.bench.dry_run import check_plan
from training.bench.plan import read_plan
from training.bench.recording import record_plan
from training.bench.schedule import recording_takes

STOP_SEQUENCE = ["stop", "speed 0", "CURR 0.000", "OUTP OFF"]
_FIT = re.compile(r"Fit specimen (\S+), mounting (\d+)")


def fit(rig, text):
    if found := _FIT.search(text):
        rig.mechanics.change(state=found[1], mounting=int(found[2]) if rig.remounts else 1)


class Scripted:
    """Does as told, and notes each question among the rig's commands."""

    def __init__(self, rig):
        self.rig, self.interruptions = rig, []
        self.said, self.shouted, self.asked = [], [], []
        self._cues, self._answer = [], None

    def when(self, cue, act):
        """Act once, on the first text with `cue`. A string that `act` returns is typed."""
        self._cues.append((cue, act))

    def say(self, text):
        self.said.append(text)
        self._react(text)

    def shout(self, text):
        self.shouted.append(text)
        self._react(text)

    def ask(self, text, word):
        self.asked.append(text)
        self.rig.commands.append(f"? {word.split()[0] if word else text}")
        fit(self.rig, text)
        typed = self._react(text)
        self._answer = typed if isinstance(typed, str) else word
        assert self._answer is not None, text

    def answer(self):
        answer, self._answer = self._answer, None
        return answer

    def _react(self, text):
        for cue in self._cues:
            if cue[0] in text:
                self._cues.remove(cue)
                return cue[1]()
        return None

    def record(self, **changes):
        plan = read_plan(self.rig.write_plan(**changes))
        takes = recording_takes(plan.settings)
        check_plan(plan, takes, accept=False)
        plan.output.mkdir(exist_ok=True)
        record_plan(plan, takes, self)
        return plan


class AtTerminal:
    def __init__(self, command, rig, *arguments):
        self.rig, self.screen = rig, ""
        self.child = pexpect.spawn(
            str(command), ["bench", *map(str, arguments)], encoding="utf-8", timeout=180, echo=False
        )
        self.child.delaybeforesend = None

    def until(self, pattern=pexpect.EOF):
        """Do as told until `pattern` shows."""
        while True:
            found = self.child.expect([pattern, r"type ([A-Z]+(?: \d+)?):"])
            self.screen += self.child.before + (self.child.after if self.child.match != pexpect.EOF else "")
            if not found:
                return self.child.match
            fit(self.rig, self.child.before)
            self.rig.commands.append(f"? {self.child.match[1].split()[0]}")
            self.child.sendline(self.child.match[1])

    def finish(self):
        self.until()
        self.child.wait()
        assert "Traceback" not in self.screen, self.screen
        return self.child.exitstatus

    def close(self):
        self.child.close(force=True)
