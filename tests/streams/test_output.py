import csv

import polars as pl
import pytest
from gazetask.decoder import InputError
from gazetask.streams.output import atomic, check_output, write_table


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("result.csv", "old")]


def test_only_an_earlier_result_may_be_replaced(tmp_path):
    (tmp_path / "result.csv").write_text("kind,onset_s\n")
    (tmp_path / "gaze.csv").write_text("time_ms,x_deg,y_deg\n")
    check_output(tmp_path / "result.csv", b"kind,onset_s")
    for name, message in (
        ("gaze.csv", "left alone"),
        ("no/such.csv", "does not exist"),
        (".", "is a folder"),
    ):
        with pytest.raises(InputError, match=message):
            check_output(tmp_path / name, b"kind,onset_s")


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    table = pl.DataFrame(
        {"=name": ["=1+1", "@x", "-3", "a,b"], "time_s": [1700000000.000001, -1e-6, 0, 2]}, strict=False
    )
    write_table(table, tmp_path / "t.csv")
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["'=name", "time_s"], ["'=1+1", "1700000000.000001"], ["'@x", "-0.000001"], ["-3", "0"], ["a,b", "2"],
    ]  # fmt: skip
