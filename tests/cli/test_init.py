import re

import pytest
from gazetask.cli.init import init
from gazetask.cli.options import SourceOptions
from gazetask.decoder.errors import InputError
from gazetask.streams.inspection import inspect_study
from gazetask.streams.simulate import simulate_study, write_study
from gazetask.streams.study import load_study
from gazetask.training.fit import train

PEOPLE, TASKS = ("P1", "P2"), ("rate", "search")


def csv(header="", *trials):
    rows = [f"{1000 * n + at},1,2{cells}" for n, cells in enumerate(trials or [""]) for at in range(20)]
    return "\n".join([f"time_ms,x_deg,y_deg{header}", *rows, ""])


def asc(message):
    return "".join(
        f"MSG\t{n}000 TRIALID {n}\nMSG\t{n}000 {message.format(task)}\n"
        + "".join(f"{n}0{at}\t1.0\t2.0\t3.0\t...\n" for at in range(10, 30))
        for n, task in enumerate(TASKS, 1)
    )


NUMBERED, LOG = csv(",trial", ",1", ",2"), "trial,condition\n1,rate\n2,search\n"
FOLDERS = {
    "a column": {f"{p}.csv": csv(",hand,Task_Type", ",l,rate", ",r,search") for p in PEOPLE},
    "the one worded column": {f"{p}.csv": csv(",trial,goal", ",1,rate", ",2,search") for p in PEOPLE},
    "a variable": {f"{p}.asc": asc("!V TRIAL_VAR cond {}") for p in PEOPLE}
    | {"P1.edf": "SR_RESEARCH", "pilot.asc": asc("hello")},
    "a message": {f"raw/{p}.asc": asc("TASK: {}") for p in PEOPLE},
    "names": {f"exp_{p}_{t}.csv": csv() for p in PEOPLE for t in TASKS} | {"notes.csv": "a,b\n1,2\n"},
    "folders": {f"{p}/{t}/gaze.csv": csv() for p in PEOPLE for t in TASKS},
    "one table": {f"{p}.csv": NUMBERED for p in PEOPLE} | {"trials.csv": LOG},
    "a table each": {f"{p}{end}.csv": text for p in PEOPLE for end, text in [("", NUMBERED), ("_log", LOG)]},
}  # fmt: skip


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("kind", FOLDERS)
def test_the_label_and_the_people_are_found(tmp_path, kind):
    fill(tmp_path, FOLDERS[kind])
    init(tmp_path)
    found = inspect_study(load_study(tmp_path / "study.toml"))
    assert (found.errors, found.participants, found.labels) == ([], list(PEOPLE), dict.fromkeys(TASKS, 2))


def test_the_study_trains_as_it_stands_and_is_never_overwritten(tmp_path):
    write_study(tmp_path, simulate_study(people=3, trials_per_task=3, rate_hz=100)).unlink()
    init(tmp_path, source=SourceOptions(screen="1024x768,24x18deg"))
    assert train(tmp_path / "study.toml", kind="lda").tasks == ("memorize", "rate", "search")
    with pytest.raises(InputError, match="left alone"):
        init(tmp_path)


def test_what_cannot_be_told_is_asked_for_and_every_example_is_valid(tmp_path, capsys):
    text = csv(",trial,hand,goal", ",1,l,a", ",2,r,b").replace("_deg", "_px").replace(",1,2,", ",300,200,")
    fill(tmp_path, {f"{person}.csv": text for person in PEOPLE})
    init(tmp_path)
    assert re.search(r"(?s)Set `label`.*hand, goal.*no screen size", capsys.readouterr().out)
    path = tmp_path / "study.toml"
    assert load_study(path).label is None
    path.write_text(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", path.read_text()))
    assert load_study(path).labels.merge == {"view": ("memorize", "rate")}


def test_a_folder_without_recordings_gives_the_reason(tmp_path):
    fill(tmp_path, {"fixations.txt": "TRIAL_INDEX\tCURRENT_FIX_X\n1\t2\n"})
    with pytest.raises(InputError, match="fixation report"):
        init(tmp_path)
