"""Public recordings, as labs saved them."""

import csv
import warnings

import numpy as np
import pytest
from gazetask.decoder.errors import InputError
from gazetask.decoder.geometry import Screen
from gazetask.streams.inspection import inspect_recording
from gazetask.streams.offline import list_events
from gazetask.streams.readers.read import read_raw, read_recording
from gazetask.streams.study import Study, load_study


def sources(shared):
    with (shared / "formats" / "SOURCES.tsv").open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if row["outcome"]]


@pytest.mark.parametrize("folder", ["asc", "bids", "csv", "edf", "xdf"])
def test_every_file_has_its_outcome_count_and_rate(shared, folder):
    if folder == "edf":
        pytest.importorskip("eyelinkio")
    rows = [row for row in sources(shared) if row["file"].startswith(folder)]
    assert rows
    for row in rows:
        path = shared / "formats" / row["file"]
        if row["outcome"] == "refused":
            with pytest.raises(InputError, match=r"(?s)no (samples|gaze).*(Export|Convert|Record)"):
                read_recording(path)
            continue
        found = inspect_recording(path, Study(screen=Screen((1920, 1080), (48, 28))))
        assert (found.problem is None) == (row["outcome"] == "decodes"), row["file"]
        assert found.samples == int(row["samples"] or found.samples), row["file"]
        assert found.rate_hz == pytest.approx(float(row["rate_hz"] or found.rate_hz), rel=1e-3), row["file"]
        assert not found.skipped, row["file"]


def test_values_equal_a_plain_split_of_the_rows(shared):
    for path in (shared / "formats" / "asc").glob("cili_*.asc"):
        rows = [line.split() for line in path.read_text().splitlines() if line[:1].isdigit()]
        eyes = read_raw(path, Study()).eyes
        ours = np.concatenate(list(eyes.values())).T
        expected = [[float(cell) for cell in row[1 : 1 + 3 * len(eyes)]] for row in rows]
        np.testing.assert_array_equal(ours, expected)


def test_values_equal_mne(shared):
    mne = pytest.importorskip("mne", reason="the peers are in the extra `bench`")
    path = shared / "formats" / "asc" / "eyeris_memory.asc"
    with warnings.catch_warnings(action="ignore"):
        theirs = mne.io.read_raw_eyelink(path, verbose="error").get_data(["xpos_right", "ypos_right"])
    ours = read_recording(path)
    seen = ~np.isnan(ours.x)  # MNE fills pauses with NaN
    np.testing.assert_array_equal([ours.x[seen], ours.y[seen]], theirs[:, ~np.isnan(theirs[0])])


def test_an_edf_and_its_asc_are_one_recording(shared, assert_same):
    pytest.importorskip("eyelinkio")
    edf, asc = (
        read_recording(shared / "formats" / kind / f"syelink_left_eye.{kind}") for kind in ("edf", "asc")
    )
    assert_same(edf, asc)
    assert edf.trials == asc.trials
    assert edf.screen == asc.screen
    assert np.ptp(edf.time_s) == pytest.approx(244.0, abs=0.05)
    assert list_events(edf).equals(list_events(asc))


@pytest.mark.parametrize("kept", [0.0001, 0.5])
def test_a_cut_edf_is_refused_or_gives_its_first_samples(shared, read, kept):
    pytest.importorskip("eyelinkio")
    content = (shared / "formats" / "edf" / "syelink_left_eye.edf").read_bytes()
    whole = read_recording(shared / "formats" / "asc" / "syelink_left_eye.asc")
    try:
        cut = read(content[: int(len(content) * kept)], name="sujet é.edf")
    except InputError as error:
        assert "cut short or damaged" in str(error)
    else:
        assert cut.skipped
        np.testing.assert_array_equal(cut.samples(), whole.samples(0, len(cut.x)))


@pytest.mark.parametrize(
    ("file", "label", "ids", "labels"),
    [
        ("cili_mono500.asc", "direction", ["0", "1"], ["Right", "Left"]),
        ("eyelinkparser_data1.asc", "startPos", ["0"], ["left"]),
    ],
)
def test_labels_from_experiment_builder_and_opensesame(shared, file, label, ids, labels):
    trials = [t for t in read_recording(shared / "formats" / "asc" / file, Study(label=label)).trials if t.id]
    assert [(t.id, t.label) for t in trials[: len(ids)]] == list(zip(ids, labels, strict=True))


def test_labels_from_a_labs_own_messages(shared, read):
    content = (shared / "formats" / "asc" / "ispector_rea_11_000.asc").read_bytes()
    study = 'label = "type"\n[trials]\nstart = "trialbeg * {trial} * {type}"\nonset = "DISPLAY ON"'
    trials = read(content, study, "zep.asc").trials
    assert [(t.id, t.label) for t in trials if t.id] == [("3", "CNDA"), ("4", "CNDB")]


def test_a_study_of_plain_tables(shared):
    study = load_study(shared / "data" / "scene-tasks" / "study.toml")
    recording = read_recording(study.paths()[0], study)
    assert len(study.paths()) == 17
    assert {(t.stop - t.start, t.participant) for t in recording.trials} == {(6000, "P01")}
    assert {t.label for t in recording.trials} == {"search", "memorize", "rate"}
