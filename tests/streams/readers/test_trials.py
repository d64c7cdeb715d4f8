import pytest
from gazetask.decoder.errors import InputError
from gazetask.streams.readers.read import read_recording
from gazetask.streams.study import Study
from hypothesis import given
from hypothesis import strategies as st

TASK = "label = 'task'\n"


def asc(*parts):
    """A number is that many samples, and text is a message or START."""
    lines, time = ["** CONVERTED FROM a.edf"], 1000
    for part in parts:
        if isinstance(part, int):
            lines += [f"{time + at}\t500.0\t400.0\t900.0\t..." for at in range(part)]
            time += part
        else:
            lines.append(f"START\t{time} \tLEFT" if part == "START" else f"MSG\t{time} {part}")
    return "\n".join(lines) + "\n"


def csv(header, *runs):
    cells = [run for count, run in zip(runs[::2], runs[1::2], strict=True) for _ in range(count)]
    return f"time_ms,x_deg,y_deg,{header}\n" + "".join(f"{at},1,2,{run}\n" for at, run in enumerate(cells))


def summary(recording):
    return [(trial.id, trial.label, trial.stop - trial.start) for trial in recording.trials]


DIALECTS = {
    "Experiment Builder": (
        lambda n, t, k: [f"TRIALID {n}", "START", k, f"!V TRIAL_VAR task {t}", "TRIAL_RESULT 0"], ""
    ),
    "after the result": (lambda n, t, k: [f"TRIALID {n}", k, "TRIAL_RESULT 0", f"!V TRIAL_VAR task {t}"], ""),
    "OpenSesame": (lambda n, t, k: [f"start_trial {n}", k, f"var task {t}", "stop_trial"], ""),
    "ahead": (lambda n, t, k: [f"!V TRIAL_VAR task {t}", f"TRIALID {n}", k, "TRIAL_RESULT 0"], ""),
    "no end": (lambda n, t, k: [f"COND={t}", f"TRIALID {n}", k], "[trials]\nvariables = 'COND={task}'"),
    "a lab's own": (lambda n, t, k: [f"Go  {t}_{n} now", k], "[trials]\nstart = 'go {task}_{trial} *'"),
}  # fmt: skip


@pytest.mark.parametrize("dialect", DIALECTS)
@given(trials=st.lists(st.tuples(st.sampled_from(["a", "b", "c d"]), st.sampled_from([0, 3, 8])), max_size=6))
def test_a_label_travels_with_its_trial_when_others_have_no_samples(read, dialect, trials):
    write, study = DIALECTS[dialect]
    trials = [*trials, ("a", 5)]
    parts = [part for number, (task, count) in enumerate(trials) for part in write(number, task, count)]
    expected = [(str(number), task, count) for number, (task, count) in enumerate(trials) if count]
    assert summary(read(asc(*parts), TASK + study)) == expected


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (  # a trial that lacks its label does not take its neighbour's
            [2, "TRIALID 1", 3, "var task a", "TRIALID 2", 4, "TRIALID 3", 5, "var task b", "stop_trial", 2],
            [("", None, 2), ("1", "a", 3), ("2", None, 4), ("3", "b", 5), ("", None, 2)],
        ),
        (  # a label for each block of trials
            ["var task a", "TRIALID 1", 3, "stop_trial", "TRIALID 2", 3, "stop_trial",
             "var task b", "TRIALID 3", 3, "stop_trial", "TRIALID 4", 3],
            [("1", "a", 3), ("2", "a", 3), ("3", "b", 3), ("4", "b", 3)],
        ),
        (["START", 3, "var task a", "START", 4, "var task b"], [("1", "a", 3), ("2", "b", 4)]),
        ([2, "var task a", 3, "var task b", 4], [("", None, 2), ("1", "a", 3), ("2", "b", 4)]),
        ([5, "var task a"], [("", "a", 5)]),
        ([5, "2 exp TRIALID 7 FP: 1", "var task a", 5], [("", None, 3), ("7", "a", 7)]),
        (["TRIALID 1", "start_trial 0", 3, "var task a", "TRIALID 2", 3, "var task A "],
         [("1", "a", 3), ("2", "a", 3)]),
    ],
)  # fmt: skip
def test_trials_from_messages(read, parts, expected):
    assert summary(read(asc(*parts), TASK)) == expected


def test_labels_stay_in_place_where_the_clock_restarts(read):
    joined = asc("TRIALID 1", 900, "var task a", "stop_trial") + asc("TRIALID 2", 700, "var task b")
    assert summary(read(joined, TASK)) == [("1", "a", 900), ("2", "b", 700)]


def test_a_label_cut_short_by_the_files_end_is_no_new_task(read):
    text = asc("TRIALID 1", 3, "var task search", "TRIALID 2", 3, "var task search")
    assert [trial.label for trial in read(text[:-4], TASK).trials] == ["search", None]


def test_windows_can_start_and_stop_at_a_message(read):
    parts = ["TRIALID 1", 2, "image on 7", 5, "key 1.5", 2, "var task a", "TRIALID 2", 4, "var task b"]
    recording = read(asc(*parts), TASK + "[trials]\nonset = 'image on *'\nstop = 'key {rt}'")
    assert summary(recording) == [("", None, 2), ("1", "a", 5), ("", None, 2), ("2", None, 4)]
    assert recording.trials[1].variables["rt"] == "1.5"
    assert recording.skipped == {"trials without the onset message": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (csv("task", 3, "a", 2, "", 4, "b", 2, "a"),
         [("1", "a", 3), ("", None, 2), ("2", "b", 4), ("3", "a", 2)]),
        (csv("trial,task", 2, "1,a", 3, "1,b", 2, ",", 4, "2,b"),
         [("1", "a", 2), ("1", "b", 3), ("", None, 2), ("2", "b", 4)]),
        (csv("trial,task", 1, "1,a", 2, ",", 1, "2,", 2, ",", 1, "3,b", 2, ","),
         [("1", "a", 3), ("2", None, 3), ("3", "b", 3)]),
        (csv("trial,task", 5, "1,Free view", 2, "2, free  VIEW", 2, "2.0,freeview"),
         [("1", "Free view", 5), ("2", "Free view", 4)]),
    ],
    ids=["runs", "pieces", "first rows only", "spelling"],
)  # fmt: skip
def test_trials_from_columns(read, text, expected):
    assert summary(read(text, TASK)) == expected


def test_participants_and_other_constants_come_from_columns(read):
    text = csv(
        "participant,trial,session,rt,noise", 2, "A,1,x,,1", 1, "A,1,x,0.8,2", 3, "B,1,y,,3", 1, "B,1,y,,4"
    )
    assert [trial.variables for trial in read(text).trials] == [
        {"participant": "A", "session": "x", "rt": "0.8"},
        {"participant": "B", "session": "y"},
    ]


def test_a_file_to_decode_needs_no_labels_and_is_not_cut_at_them(read, tmp_path):
    read(csv("trial,task", 2, "1,a", 3, "1,b", 4, "2,c"))
    for label, labels in [("task", ["a", "c"]), ("absent", [None, None])]:
        study = Study(label=label, file_name="{a}-{b}").unlabelled()
        assert summary(read_recording(tmp_path / "P01.csv", study)) == [
            ("1", labels[0], 5),
            ("2", labels[1], 4),
        ]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("P.7_search.csv.gz", "{participant}_{task}"), ("P.7/search.tsv", "{participant}/{task}")],
)
def test_label_and_participant_from_the_files_name(read, name, pattern):
    (trial,) = read(csv("pupil", 3, "1"), f"{TASK}file_name = '{pattern}'", name).trials
    assert (trial.participant, trial.label) == ("P.7", "search")


def test_labels_are_merged_kept_and_excluded(read):
    text = csv("trial,task,practice", *[x for n, t in enumerate("abcdaa") for x in (2, f"{n},{t},{n == 0}")])
    study = """
        [labels]
        keep = ["A", "view"]
        merge = {view = ["b", "C"]}
        [trials]
        exclude = [{practice = true}, {participant = "p01", trial = [5, 9]}, {participant = "P02", trial = 4}]
    """
    recording = read(text, TASK + study)
    assert [trial.label for trial in recording.trials] == [None, "view", "view", None, "A", None]
    assert recording.skipped == {"trials that the study leaves out": 3}


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        ("Trial list\n\nSubject;Trial;task\nP02;1;x\nP01;3;c\np01;1;a\n", ["a", None, "c"]),
        ("file\ttask\nP01.csv\ta\nP02.csv\tb\n", ["a", "a", "a"]),
        ("onset,duration,task\n0,0.004,a\n0.006,0.003,b", ["a", None, "b"]),
        ("onset_ms,task\n0,a\n5,b\n", ["a", "b"]),
    ],
)
def test_labels_from_a_trial_table(read, tmp_path, table, labels):
    (tmp_path / "P01_log.txt").write_text(table)
    recording = read(csv("trial", 3, "1", 3, "2", 3, "3"), TASK + "[trials]\ntable = '{participant}_log.txt'")
    assert [trial.label for trial in recording.trials] == labels


@pytest.mark.parametrize(
    ("study", "table", "message"),
    [
        ("label = 'tsak'", "", "no values for 'tsak'.*Did you mean 'task'"),
        (TASK + "[trials]\nexclude = {practise = 1}", "", "no values for 'practise', which `exclude` names"),
        (TASK + "[trials]\nstart = 'go'", "", "No message in P01.csv fits start = 'go'"),
        (TASK + "[trials]\nonset = 'go'", "", "fits onset"),
        (TASK + "[columns]\nparticipant = 'who'", "", "no column or variable 'who'"),
        (TASK + "file_name = '{participant}_{task}'", "", "does not fit file_name"),
        (TASK + "[trials]\ntable = 'absent.csv'", "", "There is no trial table"),
        (TASK + "[trials]\ntable = 'log.csv'", "n,task\n1,a\n", "needs a column named trial"),
        (TASK + "[trials]\ntable = 'log.csv'", "trial,task\n1,a\n1,b\n", "several rows"),
        (TASK + "[trials]\ntable = 'log.csv'", "trial,task\n1,a\n2,b\n", "has trials 0 to 1, but .* 1 to 2"),
        (TASK + "[trials]\ntable = 'log.csv'", "participant,task\n1,a\n", "no row with the participant"),
    ],
)
def test_a_rule_that_does_not_fit_is_named(read, tmp_path, study, table, message):
    (tmp_path / "log.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        read(csv("trial,task", 3, "0,a", 3, "1,b"), study)


def test_a_tables_message_column_marks_trials(read):
    text = csv("message", 2, "", 1, "show a", 3, "", 1, "show b", 1, "")
    recording = read(text, TASK + "[trials]\nstart = 'show {task}'")
    assert summary(recording) == [("", None, 2), ("1", "a", 4), ("2", "b", 2)]
