import os
import subprocess
import sys

import polars as pl
import pytest
from gazetask.cli.main import COMMANDS
from gazetask.streams.simulate import simulate_study, write_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    recordings = simulate_study(people=3, trials_per_task=2, trial_s=6.05, rate_hz=200)
    return write_study(tmp_path_factory.mktemp("study"), recordings)


def first_file(study):
    return min(study.parent.glob("*.csv*"))


def test_train_calibrate_and_predict(gazetask, study, tmp_path):
    assert "3 people" in gazetask("train", study, "--out", tmp_path / "m.onnx").stdout
    arguments = tmp_path / "m.onnx", study, "--participant", "S01", "--out", tmp_path / "own.onnx"
    assert "before" in gazetask("calibrate", *arguments).stdout
    gazetask(
        "predict", tmp_path / "own.onnx", first_file(study), "--study", study, "--out", tmp_path / "p.csv"
    )
    table = pl.read_csv(tmp_path / "p.csv", infer_schema_length=None)
    assert table.columns[:10] == ["time_s", "trial", "state", "task"] + [
        f"{name}_{task}" for name in ("p", "belief") for task in ("memorize", "rate", "search")
    ]
    assert table["trial"].to_list() == [trial for trial in range(1, 7) for _ in range(61)]
    assert table["task"].is_null().equals(table["state"] != "ok")


def test_events_and_the_recording_that_it_must_not_replace(gazetask, study, tmp_path):
    file, before = first_file(study), first_file(study).read_bytes()
    gazetask("events", file, "--study", study, "--out", tmp_path / "e.csv")
    assert {"fixation", "saccade"} <= set(pl.read_csv(tmp_path / "e.csv")["kind"])
    refused = gazetask("events", file, "--study", study, "--out", file, check=False)
    assert refused.returncode == 1 and "left alone" in refused.stderr
    assert file.read_bytes() == before


def test_pixels_without_a_screen_are_refused(gazetask, study, tmp_path):
    result = gazetask("predict", "starter", first_file(study), "--out", tmp_path / "p.csv", check=False)
    assert result.returncode == 1 and "no screen size" in result.stderr
    assert not list(tmp_path.iterdir())


def test_damaged_rows_are_told_of_and_any_label_can_be_printed(gazetask, study, tmp_path):
    lines = first_file(study).read_text().replace("search", "搜索").splitlines()
    (tmp_path / "P.csv").write_text("\n".join([*lines[:9], "1,2", *lines[9:]]) + "\n", encoding="utf-8")
    result = gazetask("events", tmp_path / "P.csv", "--study", study, "--out", tmp_path / "e.csv")
    assert "P.csv was not read whole (damaged rows: 1)" in result.stderr
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert r"\u641c\u7d22" in gazetask("inspect", tmp_path / "P.csv", env=narrow).stdout


def test_no_help_page_loads_a_heavy_library():
    script = f"""
import sys
from gazetask.cli.main import app
for command in [[], *([name] for name in {list(COMMANDS)})]:
    app.help_print(command)
sys.exit(", ".join({{"numba", "onnxruntime", "polars", "pylsl", "torch"}} & set(sys.modules)) or None)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, "")


def test_ctrl_c_inside_a_callback_from_c_still_ends_the_command():
    script = """
import ctypes, signal, time
from gazetask.cli.main import app, main
signal.signal(signal.SIGINT, signal.default_int_handler)

@app.command
def work():
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
    for _ in range(3000):
        time.sleep(0.01)

main()
"""
    result = subprocess.run([sys.executable, "-c", script, "work"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "")
