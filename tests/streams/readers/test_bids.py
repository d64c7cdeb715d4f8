import gzip
import json

import numpy as np
import pytest
from gazetask.decoder.errors import InputError
from gazetask.streams.readers.read import read_recording
from gazetask.streams.study import Study

LABELLED = Study(label="trial_type")


@pytest.mark.parametrize(
    "clock",
    [
        {},
        {"onset_source": "timestamp", "onsets": lambda ms: ms},
        {"onset_source": "timestamp", "onsets": lambda ms: ms / 1000},
    ],
)
def test_events_are_trials_on_whichever_clock_they_use(short_session, tmp_path, clock):
    recording = read_recording(short_session.bids(tmp_path, **clock), LABELLED)
    assert [(t.start, t.label) for t in recording.trials] == [(0, "search"), (100, "rate"), (200, "memorize")]
    trial = recording.trials[0]
    assert (trial.participant, trial.variables["task"], trial.variables["run"]) == ("sub-01", "scenes", "1")
    assert (recording.screen.size_cm, recording.screen.distance_cm) == ((40, 30), 60)


def test_the_two_eyes_files_are_one_recording(short_session, tmp_path):
    right = short_session.bids(tmp_path)
    left = right.with_name(right.name.replace("eye1", "eye2"))
    rows = short_session.table[1:, :4]
    rows = rows.with_columns(rows["x_px"] + 10).write_csv(include_header=False, separator="\t")
    left.write_bytes(gzip.compress(rows.encode()))
    left.with_name(left.name.replace(".tsv.gz", ".json")).write_text(
        '{"RecordedEye": "left", "StartTime": 2}'
    )
    assert Study(files=("**/*_physio.tsv.gz",), folder=str(tmp_path)).paths() == [right]
    alone = read_recording(right, Study(eye="right"))
    np.testing.assert_array_equal(alone.x, short_session.recording.x)
    np.testing.assert_allclose(read_recording(left).x[100:], alone.x[100:] + 5)


def test_labels_come_from_the_trackers_messages_too(short_session, tmp_path):
    path = short_session.bids(tmp_path)
    rows = (
        "49990\tTRIALID 0\n50500\t!V TRIAL_VAR cue left\n51390\tTRIALID 1\n51500\tn/a\n51900\tvar cue right\n"
    )
    path.with_name(path.name.replace("physio", "physioevents")).write_bytes(gzip.compress(rows.encode()))
    sidecar = {"Columns": ["onset", "message"], "OnsetSource": "timestamp"}
    (tmp_path / "task-scenes_physioevents.json").write_text(json.dumps(sidecar))
    assert [trial.label for trial in read_recording(path, Study(label="cue")).trials][:2] == ["left", "right"]


def test_time_is_counted_where_there_are_no_stamps(read, tmp_path):
    sidecar = {"Columns": ["x_coordinate", "y_coordinate"], "SamplingFrequency": 100, "StartTime": -1}
    (tmp_path / "sub-a_physio.json").write_text(json.dumps(sidecar))
    assert read("500\t400\n" * 3, name="sub-a_physio.tsv").time_s.tolist() == [-1, -0.99, -0.98]


@pytest.mark.parametrize(("sidecar", "message"), [("{}", "no sidecar"), ('{"Columns": [1,', "is not valid")])
def test_a_missing_or_broken_sidecar_is_named(short_session, tmp_path, sidecar, message):
    path = short_session.bids(tmp_path)
    (tmp_path / "task-scenes_physio.json").write_text(sidecar)
    with pytest.raises(InputError, match=message):
        read_recording(path)


@pytest.mark.parametrize(
    ("events", "starts"),
    [
        ("2\t7\n3\t0.5\n4\t0\n10\t7\n18\t7\n", [0, 1750, 3500]),  # events within trials
        ("2\t7\n10\t7\n18\t7\n" + "".join(f"{at}\t7\n" for at in range(30, 900, 8)), [0, 1750, 3500]),
        ("2\t0.5\n4\t0.5\n9\tn/a\n", [0]),  # stimuli
        ("", [0]),
    ],
    ids=["nested", "recording stopped early", "brief", "none"],
)
def test_only_events_that_are_trials_cut_the_recording(session, tmp_path, events, starts):
    path = session.bids(tmp_path)
    rows = session.table[:, :4].with_columns(session.table["time_ms"] - 50_000)
    path.write_bytes(rows.write_csv(include_header=False, separator="\t").encode())
    next(tmp_path.rglob("*_events.tsv")).write_text("onset\tduration\n" + events)
    assert [trial.start for trial in read_recording(path).trials] == starts
