import gzip
import io

import numpy as np
import pytest
from gazetask.decoder.errors import InputError
from gazetask.streams import content
from gazetask.streams.offline import predict
from gazetask.streams.readers.read import read_recording
from gazetask.streams.simulate import simulate_study
from gazetask.streams.study import Study
from gazetask.training.fit import train
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace


def test_one_session_in_every_format_gives_the_same_predictions(session, tmp_path, assert_same):
    model = train(simulate_study(people=3, trials_per_task=3, rate_hz=250), kind="lda")
    study = Study(label="task", screen=session.recording.screen)
    (tmp_path / "a.csv").write_bytes(session.csv())
    (tmp_path / "a.asc.gz").write_bytes(gzip.compress(session.asc()))
    (tmp_path / "a.xdf").write_bytes(session.xdf())
    session.table.write_parquet(tmp_path / "a.parquet")
    plain, *others = [read_recording(path, study) for path in sorted(tmp_path.iterdir())]
    others.append(read_recording(session.bids(tmp_path), replace(study, label="trial_type")))
    expected = predict(model, plain)
    assert expected["p_search"].count() >= 30
    assert [trial.label for trial in plain.trials] == ["search", "rate", "memorize"]
    for other in others:
        assert_same(other, plain)
        assert predict(model, other).equals(expected), other.name


def test_the_label_marker_needs_no_setting(read, short_session):
    xdf = short_session.xdf().replace(b"task=search", b"label watch").replace(b"task=rate", b"label see")
    assert [trial.label for trial in read(xdf, "").trials][:2] == ["watch", "see"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (gzip.compress(b""), "is empty"),
        (b"PK\x03\x04 xl/workbook", "Save the sheet as CSV"),
        (b"0       X F 02-MAY-1951", "European Data Format"),
        (bytes(range(1, 256)) * 9, "not a recording"),
        (b"PAR1 and no more", "damaged Parquet"),
        (gzip.compress(b"time_ms,x_px,y_px\n1,2,3\n")[:-8] + bytes(8), "damaged gzip"),
        (b"MSG\t1 hello\n" + b"7" * 3_000_000, "line of over 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_recording_is_refused_with_the_reason(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_missing_file_and_a_folder_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_recording(tmp_path / "P01.asc")
    with pytest.raises(InputError, match="is a folder"):
        read_recording(tmp_path)


def test_the_size_limits_hold_after_unzipping(read, monkeypatch, session):
    with pytest.raises(InputError, match="too large"):
        read(gzip.compress(b"0" * (1 << 20)) * 200)
    monkeypatch.setattr(content, "MAX_BYTES", len(session.csv()) - 1)
    for data in (session.csv(), gzip.compress(session.csv())):
        with pytest.raises(InputError, match="too large"):
            read(data)


def rows(recording):
    return list(map(tuple, np.nan_to_num(recording.samples(), nan=-1).T))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("kind", ["asc", "csv", "numbers"])
@given(share=st.floats(0, 1))
def test_a_cut_file_gives_its_first_samples_and_no_others(read, short_session, kind, zipped, share):
    data = (
        short_session.table[:, :3].write_csv().encode()
        if kind == "numbers"
        else getattr(short_session, kind)()
    )
    whole = rows(read(data))
    data = gzip.compress(data) if zipped else data
    try:
        cut = read(data[: int(share * len(data))])
    except InputError:
        assert share < 0.3
        return
    for got, expected in zip(rows(cut), whole, strict=False):
        assert got in (expected, (expected[0], -1, -1, -1))
    assert len(cut.x) >= 0.7 * (share - 0.2) * len(whole)
    assert cut.skipped or not zipped or share == 1


@pytest.mark.parametrize("kind", ["asc", "csv"])
@given(data=st.data())
def test_damaged_lines_are_counted_and_the_rest_is_kept(read, short_session, kind, data):
    clean = getattr(short_session, kind)()
    whole, lines = read(clean), clean.splitlines(keepends=True)
    numbered = [at for at, line in enumerate(lines) if line[:1].isdigit() and lines[at + 1 : at + 2]]
    at = data.draw(st.sampled_from([at for at in numbered[5:] if lines[at + 1][:1].isdigit()]))
    kept = lines[at][: data.draw(st.integers(8, 15))]
    lines[at] = kept + data.draw(st.sampled_from([b"\n", b"\xff\x00?\n", lines[at].strip() + b"\n"]))
    damaged = read(b"".join(lines))
    assert damaged.skipped == {"damaged rows": 1}
    assert len(damaged.x) == len(whole.x) - 1
    assert set(rows(damaged)) < set(rows(whole))
    assert [trial.label for trial in damaged.trials] == [trial.label for trial in whole.trials]


@pytest.mark.parametrize("kind", ["asc", "csv", "parquet"])
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=12)), max_size=12))
def test_any_bytes_give_a_sound_recording_or_a_message(read, short_session, kind, edits):
    if kind == "parquet":
        short_session.table.write_parquet(buffer := io.BytesIO())
    data = bytearray(buffer.getvalue() if kind == "parquet" else getattr(short_session, kind)())
    for share, length, new in edits:
        data[int(share * len(data)) : int(share * len(data)) + length] = new
    try:
        recording = read(bytes(data))
    except InputError as error:
        assert "P01.csv" in str(error)
        return
    edges = [edge for trial in recording.trials for edge in (trial.start, trial.stop)]
    assert (
        edges[0] == 0 and edges[1:-1:2] == edges[2::2] and edges[-1] == len(recording.x) <= 300 + len(edits)
    )
