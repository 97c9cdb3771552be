import pyte
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.console.line_editor import LONGEST_LINE, Echo, Key, LineEditor

UP, DOWN, RIGHT, LEFT, HOME, END, DELETE = (
    b"\x1b[" + key for key in (b"A", b"B", b"C", b"D", b"1~", b"F", b"3~")
)


def typed(*pieces):
    editor = LineEditor()
    return [each for piece in pieces for each in editor.feed(piece) if not isinstance(each, Echo)]


@pytest.mark.parametrize(
    ("keys", "lines"),
    [
        (b"a\rb\nc\r\nd\r\0\r\n", ["a", "b", "c", "d", ""]),
        (b"stx\x7fay\btus\r", ["status"]),
        (b"satus" + LEFT * 4 + b"t" + RIGHT * 9 + b"\r", ["status"]),
        (b"xelp" + HOME + DELETE + b"h" + END + b"\r", ["help"]),
        (b"one\rtwo\r" + UP * 5 + DOWN + b"\r" + b"\x1bOA\r", ["one", "two", "two", "two"]),
        (b"123456\r" + UP + b"\r", ["123456", ""]),
        (b"\x1b[200~trend\trms\x1b[201~\r", ["trend rms"]),
        (b"reset\x03\r", [Key.INTERRUPT, ""]),
        (b"reset\xff\xfe\0\r", [""]),
        (b"sta\x13\x11tus\r", ["status"]),
        (b"reset" + b" " * 5000 + b"x\rhelp\r", [Key.TOO_LONG, "help"]),
    ],
)
def test_keys_give_the_same_lines_in_one_piece_and_byte_by_byte(keys, lines):
    assert typed(keys) == typed(*(bytes([key]) for key in keys)) == lines


@given(st.lists(st.sampled_from([b"a", b"bc", b"x" * 30, b"\x7f", b"\x15", LEFT, RIGHT, HOME, END, DELETE])))
def test_the_screen_shows_the_line_that_is_entered(keys):
    editor, screen = LineEditor(), pyte.Screen(80, 24)
    *echoes, line = editor.feed(b"".join(keys) + b"\r")
    pyte.ByteStream(screen).feed(b"".join(each.data for each in echoes))
    assert line is Key.TOO_LONG or screen.display[0].rstrip() == line


@given(st.lists(st.binary(max_size=200)))
def test_noise_gives_only_short_printable_lines(pieces):
    for each in typed(*pieces):
        assert isinstance(each, Key) or (each.isascii() and each.isprintable() and len(each) <= LONGEST_LINE)
