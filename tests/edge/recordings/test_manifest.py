import csv

import pytest
from saved_files import RATE, SIGNAL

from edge.errors import InputError
from edge.machine import Channel, Machine, write_machine
from edge.recordings import manifest
from edge.recordings.audio import write_audio
from edge.recordings.manifest import read_entries, read_manifest, write_manifest

CLEAN = (
    "file,label,speed_hz,load,time\n"
    "healthy/run1.wav,healthy,29.5,high,2024-03-01T09:05:00\n"
    "crack/run1.wav,crack,30,0.5,2024-03-02\n"
)


@pytest.fixture
def folder(tmp_path):
    for name in (
        "healthy/run1.wav",
        "healthy/run10.wav",
        "healthy/day/run2.flac",
        "healthy/run2.wav",
        "crack/run1.wav",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_audio(tmp_path / name, SIGNAL[:10], RATE)
    return tmp_path


def listed(folder, text):
    (folder / "list.csv").write_bytes(text.encode())
    entries = read_entries([folder / "list.csv"])
    return [(each.path, each.label, each.speed_hz, each.load, each.time_s) for each in entries]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".5", ",5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", ",,\n,,,\n\n"),
        "Bench day 3\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("file,label,speed_hz", "File name,LABEL,Speed (Hz)").replace("high", "High"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("healthy/run1.wav", ".\\Healthy\\RUN1.WAV"),
        CLEAN.replace("healthy/", '"D:\\Rig data\\healthy\\').replace(".wav,h", '.wav",h'),
        CLEAN.replace("crack/", "\\\\server\\share\\crack\\"),
        CLEAN.replace("2024-03-01T09:05:00", "2024/3/1 9:05").replace("2024-03-02", "02.03.2024"),
        CLEAN.replace("09:05:00", "10:05:00.0+01:00").replace("03-02", "03-02T00:00:00Z"),
    ],
)
def test_every_spelling_gives_the_clean_result(folder, text):
    assert listed(folder, text) == [
        (folder / "healthy/run1.wav", "healthy", 29.5, "high", 1709283900),
        (folder / "crack/run1.wav", "crack", 30, 0.5, 1709337600),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("file", "where"), "no column is called `file`"),
        (CLEAN.replace("load", "Label"), "twice"),
        ("file,label\n", "no recordings"),
        (CLEAN.replace("29.5", "29,5"), "line 2 has more cells"),
        (CLEAN.replace("29.5", '"1,770"'), "line 2: .*thousands"),
        (CLEAN.replace(",30,", ",nan,"), "line 3: `speed_hz`"),
        (CLEAN.replace("2024-03-02", "03/02/2024"), "line 3: `time`"),
        (CLEAN.replace("crack/run1.wav", ""), "line 3: the `file` cell"),
        (CLEAN.replace("high", '"high'), "quotes"),
        ("file\nC:\\may\\crack\\run1.wav\nC:\\june\\crack\\run1.wav\n", "line 3: both"),
    ],
)
def test_refusals_name_the_line(folder, text, cause):
    with pytest.raises(InputError, match=f"list.csv: .*{cause}"):
        listed(folder, text)


@pytest.mark.parametrize(
    "times", [("01/03/2024 00:05", "13/03/2024 21:05"), ("3/1/2024 12:05 AM", "3/13/2024 9:05:00 pm")]
)
def test_one_date_tells_the_order_of_day_and_month(folder, times):
    text = "file,time\n" + "".join(f"crack/run1.wav,{time}\n" for time in times)
    assert [each[-1] for each in listed(folder, text)] == [1709251500, 1710363900]


def test_thousands(folder):
    assert listed(folder, "file;speed_hz;load\na.wav;29.125 Hz;1\xa0500")[0][2:4] == (29.125, 1500)
    assert [each[3] for each in listed(folder, "file;load\na.wav;1.250,5\nb.wav;1,250.5")] == [1250.5] * 2
    with pytest.raises(InputError, match="decimals or thousands"):
        listed(folder, "file;speed_hz;load\na.wav;29,5;1.500")


def test_letter_case_is_not_guessed(folder):
    (folder / "crack" / "Run1.wav").touch()
    with pytest.raises(InputError, match=r"Run1\.wav or run1\.wav"):
        listed(folder, "file\ncrack/RUN1.wav")


def test_a_missing_file_fails_alone(folder):
    (folder / "list.csv").write_text("file\nlost\n2004.02.12.10.32.39\n" + "x" * 300 + "\ncrack/run1.wav")
    *lost, there = read_entries([folder / "list.csv"])
    assert (len(lost), there.open().frames) == (3, 10)
    for entry in lost:
        with pytest.raises(InputError, match="no such file"):
            entry.open()


def test_what_is_no_manifest(folder):
    (folder / "wide.csv").write_text(CLEAN, "utf-16")
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(manifest.MOST_BYTES + 1)
    (folder / "empty").mkdir()
    causes = {"wide.csv": "UTF-8", "huge.csv": "200 MB", "lost.csv": "No such", "empty": "no recordings"}
    for name, cause in {**causes, "crack/run1.wav": "one recording"}.items():
        with pytest.raises(InputError, match=cause):
            read_manifest(folder / name)


def test_a_folder_of_labels(folder):
    for name in ("README.txt", "healthy/._run1.wav", "crack/photo.jpg", "crack/notes.txt"):
        (folder / name).write_text("words")
    (folder / "labels.csv").write_text(CLEAN)
    (folder / "crack" / "loop").symlink_to(folder)
    write_machine(folder / "machine.toml", Machine((Channel("top", 0),)))
    write_machine(folder / "crack" / "machine.toml", Machine((Channel("own", 0),)))
    assert [(each.file, each.label, *each.open().wiring.channels) for each in read_entries([folder])] == [
        ("crack/run1.wav", "crack", "own"),
        *(
            (f"healthy/{name}", "healthy", "top")
            for name in ("day/run2.flac", "run1.wav", "run2.wav", "run10.wav")
        ),
    ]
    assert [each.label for each in read_manifest(folder / "crack" / "loop" / "healthy" / "day")] == [None]
    (folder / "manifest.csv").write_text(CLEAN)
    assert [each.speed_hz for each in read_manifest(folder)] == [29.5, 30]


def test_a_csv_that_is_a_recording_takes_the_rate(folder):
    (folder / "run.csv").write_text("File,run.wav\naccel\n" + "0.5\n-0.25\n" * 10)
    (entry,) = read_entries([folder / "run.csv"], rate_hz=RATE)
    assert (entry.open().frames, entry.open().wiring.rate_hz) == (20, RATE)


def test_a_written_manifest_loses_no_character(tmp_path):
    row = {"file": "run\xa01.wav", "note": "oil changed\nbolts checked"}
    write_manifest(tmp_path / "manifest.csv", [row])
    assert [each.cells for each in read_manifest(tmp_path)] == [row]


def test_labels_stay_text_in_a_spreadsheet_and_read_back(tmp_path):
    path = tmp_path / "manifest.csv"
    write_manifest(path, [{"file": "-1.wav", "label": '=A1,"x"', "load": "-5"}])
    assert list(csv.reader(path.read_text().splitlines()))[1] == ["'-1.wav", '\'=A1,"x"', "-5"]
    with pytest.raises(FileExistsError):
        write_manifest(path, [{"file": "other.wav"}])
    (entry,) = read_manifest(path)
    assert (entry.file, entry.label, entry.load) == ("-1.wav", '=A1,"x"', -5)
