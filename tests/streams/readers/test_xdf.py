"""XDF files laid out as LabRecorder writes them, built here from the format's specification."""

import gzip
import struct
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
import pyxdf
from gazetask.decoder import InputError
from gazetask.streams import read_recording
from gazetask.streams.study import Streams, Study
from gazetask.streams.xdf_format import find_streams
from hypothesis import given
from hypothesis import strategies as st

BOUNDARY = b"\x01\x12\x05\x00" + bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")


def chunk(tag, stream, content):
    return struct.pack("<BIHI", 4, len(content) + 6, tag, stream) + content


def header(stream, name, kind="Gaze", labels=("x_deg", "y_deg"), format="float32"):
    channels = "".join(f"<channel><label>{label}</label></channel>" for label in labels)
    xml = (
        f"<info><name>{name}</name><type>{kind}</type><channel_count>{len(labels)}</channel_count>"
        f"<nominal_srate>100</nominal_srate><channel_format>{format}</channel_format>"
        f"<desc><channels>{channels}</channels></desc></info>"
    )
    return chunk(2, stream, xml.encode())


def gaze(stream, stamps, first):
    """x and y count the samples. A stamp of None is left out, to be deduced."""
    rows = [
        (b"\0" if stamp is None else struct.pack("<Bd", 8, stamp)) + struct.pack("<ff", n, -n)
        for n, stamp in enumerate(stamps, first)
    ]
    return chunk(3, stream, struct.pack("<BI", 4, len(rows)) + b"".join(rows)) + BOUNDARY


def markers(*timed):
    rows = [struct.pack("<BdBB", 8, time, 1, len(text)) + text.encode() for time, text in timed]
    return header(9, "cues", "Markers", ["text"], "string") + chunk(
        3, 9, bytes([1, len(rows)]) + b"".join(rows)
    )


def offset(stream, time, value):
    return chunk(4, stream, struct.pack("<dd", time, value))


SESSION = b"".join(
    [
        b"XDF:",
        header(1, "tracker"),
        offset(1, 500, -400),
        gaze(1, [500] + [None] * 99, 1),
        gaze(1, 501.2 + np.arange(100) / 100, 101),  # after a gap
        offset(1, 505, -400),
        markers(
            (10.095, "trial_start 7"), (10.095, "task=rate"), (10.2, "image=a.png"), (11.695, "trial_end")
        ),
        offset(9, 10, 90),
    ]
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("xdf") / "P1.xdf"

    def read(content, study=None):
        path.write_bytes(content)
        return read_recording(path, study)

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_gaps_stay_and_markers_are_lined_up_across_clocks(read, pack):
    recording = read(pack(SESSION), Study(label="task"))
    assert recording.time_us[[0, 99, 100]].tolist() == [500_000_000, 500_990_000, 501_200_000]
    (trial,) = [trial for trial in recording.trials if trial.id]
    assert (trial.start, trial.stop, trial.id, trial.label) == (10, 150, "7", "rate")
    assert trial.variables["image"] == "a.png"


def test_markers_find_their_samples_after_the_sources_clock_was_reset(read):
    stamps = np.arange(100) / 100
    content = b"XDF:" + header(1, "tracker") + offset(1, 500, -400) + gaze(1, 500 + stamps, 1)
    content += gaze(1, 3 + stamps, 101) + offset(1, 4, 117) + markers((120.495, "label rate"))
    (trial,) = [trial for trial in read(content, Study(label="label")).trials if trial.label]
    assert (trial.start, trial.stop) == (150, 200)


def test_a_restarted_source_is_joined_but_two_at_once_need_a_choice(read):
    stamps = np.arange(100) / 100
    first = b"XDF:" + header(1, "tracker") + gaze(1, 1 + stamps, 1)
    assert read(first + header(2, "tracker") + gaze(2, 5 + stamps, 101)).x.tolist() == list(range(1, 201))
    both = first + header(2, "other") + gaze(2, 1 + stamps, 101)
    with pytest.raises(InputError, match=r'(?s)2 streams match.*\[streams\] gaze = "tracker"'):
        read(both)
    assert read(both, Study(streams=Streams(gaze="other")).unlabelled()).x[0] == 101
    with pytest.raises(InputError, match=r"no gaze stream.*'cues' \(Markers\)"):
        read(b"XDF:" + markers((1, "reset")))


@given(st.integers(4, len(SESSION)))
def test_a_cut_file_gives_its_first_samples_and_no_others(read, length):
    with suppress(InputError):
        recording = read(SESSION[:length])
        assert recording.x.tolist() == list(range(1, len(recording.x) + 1))


def test_reading_goes_on_after_damage_and_counts_it(read):
    at = SESSION.index(gaze(1, [500] + [None] * 99, 1))
    recording = read(SESSION[:at] + b"\x07" + SESSION[at + 1 :])
    assert recording.x.tolist() == list(range(101, 201))
    assert recording.skipped == {"cut or damaged chunks": 1}


@given(st.integers(4, len(SESSION)), st.binary(min_size=1, max_size=12))
def test_damage_never_crashes_or_adds_samples(read, at, noise):
    with suppress(InputError):
        assert len(read(SESSION[:at] + noise + SESSION[at + len(noise) :]).x) <= 200


def test_real_files_hold_what_pyxdf_finds(shared):
    paths = sorted((shared / "formats" / "xdf").glob("*.xdf"))
    assert paths
    for path in paths:
        ours, skipped = find_streams(path, Counter()), Counter()
        for theirs in pyxdf.load_xdf(path, dejitter_timestamps=False)[0]:
            _, stamps, values = ours[theirs["info"]["stream_id"]].read(skipped)
            np.testing.assert_allclose(stamps, theirs["time_stamps"], rtol=0, atol=2e-3)
            if values.dtype == object:
                assert [[text.decode() for text in row] for row in values] == theirs["time_series"]
            else:
                np.testing.assert_array_equal(values, theirs["time_series"])
        assert not skipped
