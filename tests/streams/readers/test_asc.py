import tracemalloc

import numpy as np
import pytest
from gazetask.decoder.errors import InputError
from gazetask.streams import content
from gazetask.streams.readers.read import read_raw, read_recording
from gazetask.streams.study import Study
from hypothesis import given
from hypothesis import strategies as st

LEFT, RIGHT = "100.5\t200.5\t900.0", "110.5\t210.5\t800.0"


def block(start, row, header="", step=2, count=20):
    return header + "".join(f"{start + step * at}\t{row}\n" for at in range(count))


@pytest.mark.parametrize(
    ("header", "row", "sides"),
    [
        ("START\t1 \tRIGHT\tSAMPLES\n", f"{LEFT}\t...", ["right"]),
        ("START\t1 \tLEFT\tRIGHT\n", f"{LEFT}\t{RIGHT}\t.....", ["left", "right"]),
        ("START\t1 \tLEFT\n", f"{LEFT}\t{RIGHT}\t.C..R", ["left", "right"]),  # the header is wrong
        ("START\t1 \tLEFT\tRIGHT\n", f"{LEFT}\t...", ["gaze"]),
        ("", f"{LEFT}\t{RIGHT}", ["left", "right"]),
        ("", f"{LEFT}\t... \t4717.0\t2908.0\t611.2 .............", ["gaze"]),
        ("", f"{LEFT}\t4717.0\t2908.0\t611.2 ....F........", ["gaze"]),
        ("SAMPLES\tGAZE\tLEFT\tVEL\tRES\n", f"{LEFT}\t1.5\t-2.5\t35.1\t35.2\t127.0\t...", ["left"]),
        ("SAMPLES\tGAZE\tLEFT\tVEL\tRES\n", f"{LEFT}\t1.5\t-2.5\t35.1\t35.2", ["left"]),
        ("START\t1 \tLEFT\nPRESCALER\t10\n", "1005\t2005\t900", ["left"]),
    ],
)
def test_the_rows_decide_which_eyes_there_are(tmp_path, header, row, sides):
    (path := tmp_path / "a.asc").write_text(block(1000, row, header))
    eyes = read_raw(path, Study()).eyes
    assert list(eyes) == sides
    assert [values[-1] for values in eyes[sides[0]]] == [100.5, 200.5, 900]
    assert len(sides) == 1 or [values[0] for values in eyes["right"]] == [110.5, 210.5, 800]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\t", " ").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("cp1252"),
        lambda text: text.translate({46: 44}).replace(",,,", "...").replace(" ,\t", " .\t").encode(),
        lambda text: text.encode() + bytes(500),
    ],
)
def test_line_ends_encodings_and_decimal_commas_change_nothing(read, session, assert_same, change):
    text = session.asc().decode().replace("memorize", "mémoire")
    changed, clean = read(change(text), name="a.txt"), read(text)
    assert_same(changed, clean)
    assert (changed.trials[2].label, changed.screen, changed.skipped) == ("mémoire", clean.screen, {})


@given(size=st.integers(200, 3000))
def test_the_size_of_the_blocks_changes_nothing(read, short_session, assert_same, size):
    expected = read(short_session.asc())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(content, "BLOCK_BYTES", size)
        assert_same(read(short_session.asc()), expected)


@given(
    st.lists(st.floats(-3000, 3000).filter(bool), min_size=2, max_size=9),
    st.sampled_from([".1f", ".6f", ".4e"]),
)
def test_numbers_are_read_as_python_reads_them(read, values, form):
    texts = [format(value, form) for value in values]
    recording = read("".join(f"{100 + at}\t{text}\t1.0\t9.0\t...\n" for at, text in enumerate(texts)))
    np.testing.assert_allclose(recording.x, list(map(float, texts)), rtol=1e-12 * ("e" in form), atol=1e-300)


def test_eye_rate_and_screen_may_change_between_blocks(read):
    def header(side, coords):
        return f"MSG\t1 GAZE_COORDS {coords}\nSTART\t1 \t{side}\tSAMPLES\n"

    recording = read(
        block(1000, "100.0\t200.0\t900.0\t...", header("LEFT", "0 0 999 799"))
        + "END\t1040 \tSAMPLES\tRES\t 40.00\t 40.00\n"
        + block(5000, "200.0\t400.0\t900.0\t...", header("RIGHT", "0 0 2000 1600"), step=4)
        + "END\t5080 \tSAMPLES\tRES\t 80.00\t 80.00\n"
        + block(9000, "-400.0\t200.0\t900.0\t...", header("RIGHT", "-500 400 500 -400"), step=1)
    )
    assert set(zip(recording.x, recording.y, strict=True)) == {(100, 200)}
    assert [np.diff(recording.time_us[t.start : t.stop]).max() for t in recording.trials] == [
        2000,
        4000,
        1000,
    ]
    assert recording.screen.size_px == (1000, 800)
    assert np.radians(recording.screen.distance_px) == pytest.approx(40)


def test_doubled_stamps_at_2000_hz_become_halves_but_a_lone_repeat_stays(read):
    stamps = [10, 10, 11, 11, 12, 12, 900, 901, 901, 902]
    recording = read("".join(f"{1000 + stamp}\t{LEFT}\t...\n" for stamp in stamps))
    assert (recording.time_us / 1000 - 1000).tolist() == [10, 10.5, 11, 11.5, 12, 12.5, 900, 901, 901, 902]


@pytest.mark.parametrize(
    "mark", [".\t.\t0.0", "NaN\tNaN\t0", "-32768.0\t-32768.0\t0", "1e+08\t1e+08\t0", "0\t0\t0"]
)
def test_every_mark_for_lost_gaze_is_nan(read, mark):
    recording = read(
        block(1000, f"{LEFT}\t...") + block(1040, f"{mark}\t...") + block(1080, "5.0\t6.0\t0.0\t...")
    )
    assert np.isnan(recording.x).tolist() == [False] * 20 + [True] * 20 + [False] * 20


def test_head_referenced_units_are_never_taken_for_pixels(read):
    study = "[screen]\nsize_px = [1024, 768]\nsize_deg = [24, 18]\n[columns]\nunit = 'px'"
    with pytest.raises(InputError, match=r"(?s)HREF.*edf2asc"):
        read(block(1000, f"{LEFT}\t...", "SAMPLES\tHREF\tLEFT\n"), study).geometry()


def test_an_eye_that_was_not_recorded_cannot_be_chosen(read):
    both = block(1000, f"{LEFT}\t{RIGHT}\t.....")
    assert [read(both, f"eye = '{eye}'").x[0] for eye in ("left", "right", "both")] == [100.5, 110.5, 105.5]
    with pytest.raises(InputError, match="only the left eye"):
        read(block(1000, f"{LEFT}\t...", "START\t1 \tLEFT\n"), "eye = 'right'")


@pytest.mark.parametrize("row", [f"{LEFT}\t...", f"{LEFT}\t{RIGHT}\t....."])
def test_memory_stays_under_three_times_the_arrays(tmp_path, read, row):
    read(block(1000, row))
    (path := tmp_path / "long.asc").write_text(block(1_000_000, row, count=1_000_000))
    tracemalloc.start()
    recording = read_recording(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 4 * recording.x.nbytes
