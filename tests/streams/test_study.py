import subprocess
import sys

import pytest
from gazetask.decoder.errors import InputError
from gazetask.decoder.geometry import Screen
from gazetask.streams.patterns import match_pattern
from gazetask.streams.study import Columns, Study, load_study

CLEAN = 'files = ["*.csv"]\nlabel = "tâche"\n[screen]\nsize_px = [1024, 768]\nsize_deg = [24, 18.5]\n'


@pytest.fixture
def load(tmp_path):
    def save_and_load(content):
        (tmp_path / "study.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_study(tmp_path / "study.toml")

    return save_and_load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("label", "Label").replace("[screen]", "[ SCREEN ]"),
        CLEAN.replace('["*.csv"]', '" *.csv "').replace("1024", '"1024"'),
    ],
)
def test_a_study_file_as_people_type_it(load, tmp_path, text):
    screen = Screen((1024, 768), (24, 18.5))
    assert load(text) == Study(files=("*.csv",), label="tâche", screen=screen, folder=str(tmp_path))


@pytest.mark.parametrize("label", ["罢摈诞垛", "задача", "tâche"])
def test_utf_8_is_never_taken_for_another_encoding(load, label):
    assert load(CLEAN.replace("tâche", label)).label == label


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('lable = "task"', "unknown key 'lable'. Did you mean 'label'"),
        ('folder = "/"', "unknown key 'folder'"),
        ('label = "a"\nLABEL = "b"', "repeated key 'LABEL'"),
        (CLEAN + 'eye = "left"', r"'eye' in \[screen\]. It belongs above the first"),
        ('[columns]\ntime_unit = "min"', "`time_unit` can't be 'min'. It is one of: .*ms"),
        (CLEAN.replace("18.5", "18,5"), r"length 2.*screen\.size_deg"),
        (CLEAN.replace("size_deg", "size_cm"), "both size_cm and distance_cm"),
        ("[screen]\nsize_deg = [24, 18]", "size_px"),
        ("[screen]\ndistance_cm = 60,5", "(?s)line 2.*decimal points"),
        ('files = ["C:\\Users\\*.asc"]', "/ in paths"),
        ('[trials]\nstart = "go {a b}"', "needs a plain name"),
        ('file_name = "{a}_{a}"', "uses a name twice"),
        ("a = " + "[" * 100_000, "not a valid study file"),
        ("#" * 2_000_000, "over 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_missing_study_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no study file .*gazetask init"):
        load_study(tmp_path / "study.toml")


def test_paths_are_the_recordings_alone_and_each_once(load, tmp_path):
    (tmp_path / "raw").mkdir()
    for name in ("b.csv", "a[1].csv", "._a.csv", "log_b.csv", "raw/c.asc", "notes.json"):
        (tmp_path / name).touch()
    study = load("files = ['*', './b.csv', 'a[1].csv', 'raw\\*.asc']\n[trials]\ntable = 'log_{file}.csv'")
    assert study.paths() == [tmp_path / name for name in ("a[1].csv", "b.csv", "raw/c.asc")]
    with pytest.raises(InputError, match=r"No file matches '\*\.edf'"):
        load("files = ['*.csv', '*.edf']").paths()
    with pytest.raises(InputError, match="names no recordings"):
        load("").paths()


def test_numbers_may_name_channels(load):
    assert load("[columns]\nx = 1\nunit = 'PX'").columns == Columns(x="1", unit="px")


@pytest.mark.parametrize(
    ("pattern", "text", "values"),
    [
        ("TRIAL {trial} * ({task})", "trial  7 of 20 (free view)", {"trial": "7", "task": "free view"}),
        ("{participant}_{task}", "P1_free_view", {"participant": "P1", "task": "free_view"}),
        ("image on", "image on 3", None),
        ("image on*", "image on 3", {}),
        ("*a" * 30 + "b", "a" * 1000, None),  # would take years with backtracking
    ],
)
def test_patterns(pattern, text, values):
    assert match_pattern(pattern, text) == values


def test_a_study_needs_neither_polars_nor_numba():
    code = (
        "import sys, gazetask.cli.inspect, gazetask.cli.init; print({'polars', 'numba'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
