"""One simulated session, and writers for it that share no code with the readers."""

import gzip
import json
import struct

import numpy as np
import polars as pl
import pytest
from gazetask.streams.readers.read import read_recording
from gazetask.streams.simulate import simulate_recording
from gazetask.streams.study import load_study


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it by the rules of a study file's text."""

    def save_and_read(content, study=None, name="P01.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if study is None:
            return read_recording(path)
        (tmp_path / "study.toml").write_text(study, encoding="utf-8")
        return read_recording(path, load_study(tmp_path / "study.toml"))

    return save_and_read


class Session:
    def __init__(self, trial_s, rate_hz):
        self.recording = simulate_recording(["search", "rate", "memorize"], trial_s=trial_s, rate_hz=rate_hz)
        recording, count = self.recording, round(trial_s * rate_hz)
        self.table = pl.DataFrame(
            {
                "time_ms": recording.time_us // 1000 + 50_000,
                "x_px": recording.x,
                "y_px": recording.y,
                "pupil": recording.pupil,
                "trial": np.repeat([trial.id for trial in recording.trials], count),
                "task": np.repeat([trial.label for trial in recording.trials], count),
            }
        ).fill_nan(None)
        self.trials = self.table.partition_by("trial")

    def csv(self):
        return self.table.write_csv().encode()

    def asc(self):
        lines = ["** CONVERTED FROM P01.edf", "MSG\t100 DISPLAY_COORDS 0 0 1023 767"]
        for trial in self.trials:
            first, last = trial["time_ms"][0], trial["time_ms"][-1]
            lines += [
                f"MSG\t{first - 20} TRIALID {trial['trial'][0]}",
                f"START\t{first} \tRIGHT\tSAMPLES\tEVENTS",
            ]
            for time, x, y, pupil, *_ in trial.iter_rows():
                values = "   .\t   .\t    0.0" if x is None else f"{x:7.1f}\t{y:7.1f}\t{pupil:7.1f}"
                lines.append(f"{time}\t{values}\t...")
            lines += [
                f"END\t{last + 1} \tSAMPLES\tEVENTS\tRES\t  35.00\t  35.00",
                f"MSG\t{last + 9} !V TRIAL_VAR task {trial['task'][0]}",
                f"MSG\t{last + 10} TRIAL_RESULT 0",
            ]
        return ("\n".join(lines) + "\n").encode()

    def bids(self, root, *, onset_source=None, onsets=lambda ms: (ms - 50_000) / 1000 + 2):
        """The eye tracker starts 2 s into the run."""
        (folder := root / "sub-01" / "beh").mkdir(parents=True)
        name = "sub-01_task-scenes_run-1"
        path = folder / f"{name}_recording-eye1_physio.tsv.gz"
        rows = self.table[:, :4].write_csv(include_header=False, separator="\t", null_value="n/a")
        path.write_bytes(gzip.compress(rows.encode()))
        (folder / f"{name}_recording-eye1_physio.json").write_text('{"RecordedEye": "right", "StartTime": 2}')
        physio = {
            "Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"],
            "timestamp": {"Units": "ms"},
            "x_coordinate": {"Units": "pixel"},
            "y_coordinate": {"Units": "pixel"},
        }
        (root / "task-scenes_physio.json").write_text(json.dumps(physio))
        screen = {"ScreenDistance": 0.6, "ScreenSize": [0.4, 0.3], "ScreenResolution": [1024, 768]}
        sidecar = {"StimulusPresentation": screen, "OnsetSource": onset_source or "n/a"}
        (root / "task-scenes_events.json").write_text(json.dumps(sidecar))
        events = [
            f"{onsets(t['time_ms'][0])}\t{(t['time_ms'][-1] + 1 - t['time_ms'][0]) / 1000}\t{t['task'][0]}\n"
            for t in self.trials
        ]
        (folder / f"{name}_events.tsv").write_text("onset\tduration\ttrial_type\n" + "".join(events))
        return path

    def xdf(self):
        def chunk(tag, content):
            return b"\x04" + struct.pack("<IH", len(content) + 2, tag) + content

        def header(number, name, kind, form, labels):
            channels = "".join(f"<channel><label>{label}</label></channel>" for label in labels)
            xml = (
                f"<?xml version='1.0'?><info><name>{name}</name><type>{kind}</type>"
                f"<channel_count>{len(labels)}</channel_count><nominal_srate>0</nominal_srate>"
                f"<channel_format>{form}</channel_format><desc><channels>{channels}</channels></desc></info>"
            )
            return chunk(2, struct.pack("<I", number) + xml.encode())

        def samples(number, rows):
            return chunk(3, struct.pack("<IBI", number, 4, len(rows)) + b"".join(rows))

        def marker(time_ms, text):
            return struct.pack("<BdBB", 8, time_ms / 1000, 1, len(text)) + text.encode()

        gaze = [struct.pack("<B4d", 8, row[0] / 1000, *row[1:]) for row in self.table[:, :4].to_numpy()]
        markers = [
            marker(time_ms, text)
            for trial in self.trials
            for time_ms, text in [
                (trial["time_ms"][0] - 5, f"trial_start {trial['trial'][0]}"),
                (trial["time_ms"][0] - 4, f"task={trial['task'][0]}"),
                (trial["time_ms"][-1] + 9, "trial_end"),
            ]
        ]
        return (
            b"XDF:"
            + chunk(1, b"<?xml version='1.0'?><info><version>1.0</version></info>")
            + header(1, "Tracker", "Gaze", "double64", ["x_px", "y_px", "pupil"])
            + header(2, "Experiment", "Markers", "string", ["marker"])
            + samples(1, gaze)
            + samples(2, markers)
        )


@pytest.fixture(scope="session")
def session():
    return Session(trial_s=7, rate_hz=250)


@pytest.fixture(scope="session")
def short_session():
    return Session(trial_s=0.4, rate_hz=250)


@pytest.fixture(scope="session")
def assert_same():
    def check(recording, expected):
        np.testing.assert_array_equal(recording.samples(), expected.samples())
        assert [(t.start, t.stop, t.id, t.label) for t in recording.trials] == [
            (t.start, t.stop, t.id, t.label) for t in expected.trials
        ]

    return check
