import re

import pexpect


def test_the_demo_goes_from_ok_to_alarm_and_hands_over_the_console(command, tmp_path):
    with pexpect.spawn(str(command), ["demo"], cwd=tmp_path, encoding="utf-8", timeout=300) as demo:
        demo.expect("Press Enter")
        assert re.search(r"simulated.*NORMAL,OK,.*cracks.*NORMAL,ALARM,.*crack", demo.before, re.DOTALL)
        demo.sendline()
        demo.expect(r"The PIN is (\d+)")
        pin = demo.match[1]
        for expected, answer in (
            (r"SUSPECT +network: crack", "ack"),
            ("PIN: ", pin),
            ("Acknowledged", "exit"),
        ):
            demo.expect(expected)
            demo.sendline(answer)
        demo.expect("What to try next")
        demo.expect(pexpect.EOF)
    assert demo.exitstatus == 0
    assert not list(tmp_path.iterdir())
