import re

import numpy as np
import polars as pl
import pytest
from gazetask.decoder.errors import InputError

SCREEN = "[screen]\nsize_px = [1000, 800]\nsize_deg = [25, 20]\n"


def table(header, row, count=30, step=4):
    return header + "\n" + "".join(row.format(t=step * at) + "\n" for at in range(count))


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "change",
    [
        semicolons,
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
        lambda text: re.sub(r"(?m)^(\d\d)(\d{3});", r"\1.\2;", semicolons(text)),
        lambda text: re.sub(r"(?m)^(\d\d)(\d{3}),", r'"\1,\2",', text),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace(
            "time_ms,x_px,y_px,pupil,trial,task", "Time (ms),X_PX,y px,Pupil,TRIAL, Task "
        ),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("\n", "\r\n\r\n,,,,,\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", ",\n"),
        lambda text: 'Study "7", pilot\nsep=,\nexported,2024\n\n' + text,
        lambda text: text.replace(",,,", ",NA,n/a,"),
        lambda text: re.sub(r",,,,\d,\w+", ",,,,,", text),
        lambda text: text.replace(",,,,", ",.,.,.,").replace(",", "  "),
        lambda text: text.replace(",search", ", SEARCH ", 7).rstrip(),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(read, session, assert_same, change):
    text = session.csv().decode()
    assert ",,," in text
    assert_same(read(change(text), "label = 'task'"), read(text, "label = 'task'"))


def test_types_are_not_guessed_from_the_first_rows(read):
    recording = read(table("time_ms,x_px,y_px,trial", "{t},500,300,1", 20_000) + "80000.5,1.25,,01b\n")
    assert (recording.time_us[-1], recording.trials[-1].id, recording.skipped) == (80_000_500, "01b", {})


@pytest.mark.parametrize(
    ("text", "study", "message"),
    [
        (table("time_ms;x_px;y_px", "{t};1,234;5,678"), "", "decimal mark or a thousands mark"),
        (table("time_ms,x_px,y_px", "{t},512,3,384,7"), "", "(?s)3 columns.*5 cells.*decimal commas"),
        (table("time_ms,x_px,y_px", "0:00:{t},512,384"), "", "'time_ms' should hold numbers"),
        (table("time_ms,x_px,x_px,y_px", "{t},1,2,3"), "", "two columns named 'x_px'"),
        (table("time_ms,a,b", "{t},1,2"), "", r"(?s)no column for gaze.*time_ms, a, b.*\[columns\]"),
        (table("n,x_px,y_px", "{t},1,2"), "", "no column for time"),
        (table("time_ms,gazex,gazey", "{t},1,2"), "[columns]\nx = 'gaze_x'", "Did you mean 'gazex'"),
        ("time_ms,x_px,y_px\n", "", "header but no samples"),
        (table("time_ms,x_px,y_px", "168508881317507{t:04},1,2"), "", "too large to be in ms"),
    ],
    ids=lambda value: value[:25],
)
def test_a_table_that_cannot_be_read_names_the_cause(read, text, study, message):
    with pytest.raises(InputError, match=message):
        read(text, study)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("time_ms,x_px,y_px", "{t},500,400", step=0.004), 'time_unit = "s"'),
        (table("time_ms,x_px,y_px", "{t},500,400", step=4000), 'time_unit = "us"'),
        (table("time_ms,x_px,y_px", "{t},500,400", step=100), "rate of 10 Hz"),
        (table("time_ms,x_px,y_px", "{t},500,400", step=0), "never advances"),
        (table("time_ms,x_px,y_px", "{t},500,400", step=-4), "out of order"),
        (table("time,x,y", "{t},0.5,0.4"), "does not look like pixels"),
        (table("time,x,y", "{t},-300,200"), "does not look like pixels"),
        (table("time,x_px,y_px", "{t},0.{t},0.4"), "unlike the px"),
        (table("time,x_deg,y_deg", "{t},500,400"), "unlike the deg"),
        (table("time,x_mm,y_mm", "{t},200,100"), "millimetres"),
    ],
    ids=lambda value: value[:25],
)
def test_a_wrong_unit_can_be_inspected_but_not_decoded(read, text, message):
    recording = read(text, SCREEN)
    assert len(recording.x) == 30
    with pytest.raises(InputError, match=message):
        recording.geometry()


def test_pixels_need_a_screen(read):
    with pytest.raises(InputError, match=r"(?s)pixels but no screen.*--screen"):
        read(table("time_ms,x_px,y_px", "{t},500,400")).geometry()


@pytest.mark.parametrize(
    ("header", "row", "step", "columns"),
    [
        ("timestamp,gaze_x,gaze_y", "{t},250,200", 0.004, ""),
        ("Time,L POR X [px],L POR Y [px]", "{t},250,200", 4000, ""),
        ("time_s,x_left,y_left,x_right,y_right", "{t},240,190,260,210", 0.004, ""),
        ("time_ms,x_deg,y_deg,x_px,y_px", "{t},1,2,250,200", 4, ""),
        ("time_ms,x_px,y_px", "{t},250,200", 0.004, "time_unit = 's'"),
        (
            "n,a,b,x_px,y_px",
            "{t},0.25,0.75,1,1",
            4,
            "time = 'N'\nx = 'a'\ny = 'b'\nunit = 'fraction'\ny_up = true",
        ),
        ("TIME(2022/09/19 13:34),BPOGX,BPOGY,BPOGV,", "{t},0.25,0.25,1,", 0.004, ""),
        ("gaze_timestamp,x_norm,y_norm,on_surf,confidence", "{t},0.25,0.75,True,0.9", 0.004, ""),
    ],
)
def test_columns_are_found_by_name_by_vendor_or_by_the_study(read, header, row, step, columns):
    recording = read(table(header, row, step=step), f"{SCREEN}[columns]\n{columns}")
    assert recording.geometry().size_px == (1000, 800)
    assert (recording.time_us[-1], recording.x[-1], recording.y[-1]) == (116_000, 250, 200)


def test_a_data_viewer_sample_report(read):
    rows = ["RECORDING_SESSION_LABEL\tTRIAL_INDEX\tTIMESTAMP\tLEFT_GAZE_X\tLEFT_GAZE_Y\tLEFT_PUPIL_SIZE"]
    rows[0] += "\tRIGHT_GAZE_X\tRIGHT_GAZE_Y\tRIGHT_PUPIL_SIZE\tSAMPLE_MESSAGE\tcondition"
    for person, trial, task in [("ann", 1, "search"), ("ann", 2, "rate"), ("bo", 1, "rate")]:
        for at in range(40):
            gaze = ".\t.\t." if at == 30 else "512,25\t384,00\t1200,00"
            message = "beep;IMAGE_ON" if at == 10 else "."
            rows.append(f"{person}\t{trial}\t{trial * 9000 + at // 2},00\t.\t.\t.\t{gaze}\t{message}\t{task}")
    study = "label = 'condition'\n[trials]\nonset = 'IMAGE_ON'"
    recording = read("\r\n".join(rows).encode("utf-16"), study, "samples.xls")
    assert [(t.participant, t.id, t.label, t.start, t.stop) for t in recording.trials if t.id] == [
        ("ann", "1", "search", 10, 40),
        ("ann", "2", "rate", 50, 80),
        ("bo", "1", "rate", 90, 120),
    ]
    assert (recording.x[0], np.isnan(recording.x).sum(), recording.time_us[1]) == (512.25, 3, 9_000_500)


def test_a_tobii_export_has_samples_only_from_the_eye_tracker(read):
    header = "Recording timestamp [μs]\tSensor\tParticipant name\tEvent\tEvent value\tGaze point X (MCSnorm)"
    header += "\tGaze point Y (MCSnorm)\tGaze point X [DACS px]\tGaze point Y [DACS px]"
    rows = table(header, "{t}\tEye Tracker\tann\t\t\t0,5\t0,5\t960\t540", step=8333).splitlines()
    rows.insert(11, "80000\t\tann\tImageStimulusStart\tforest\t\t\t\t")
    rows.insert(20, "150000\tMouse\tann\t\t\t\t\t\t")
    recording = read("\n".join(rows), "label = 'image'\n[trials]\nstart = 'ImageStimulusStart {image}'")
    assert (len(recording.x), recording.unit, set(recording.x)) == (30, "px", {960})
    assert [(t.start, t.label, t.participant) for t in recording.trials] == [
        (0, None, "ann"),
        (10, "forest", "ann"),
    ]


def test_parquet_keeps_its_types(read, tmp_path):
    columns = {"time_s": [0.0, 0.01], "x_deg": [1, None], "y_deg": 2.5, "trial": 7, "extra": [[1], [2]]}
    pl.DataFrame(columns).with_columns(task=pl.lit("rate", pl.Categorical)).write_parquet(tmp_path / "a")
    recording = read((tmp_path / "a").read_bytes(), "label = 'task'")
    np.testing.assert_array_equal(recording.samples()[:3], [[0, 0.01], [1, np.nan], [2.5, np.nan]])
    assert (recording.trials[0].id, recording.trials[0].label) == ("7", "rate")


def test_rows_that_are_skipped_are_counted(read):
    text = table("time_ms,x_px,y_px", "{t},500,400") + "time_ms,x_px,y_px\n200,oops,400\n204,1,2,3\n208,7,8\n"
    assert read(text).skipped == {
        "damaged rows": 1,
        "rows without a time": 1,
        "cells that are not numbers": 4,
    }
