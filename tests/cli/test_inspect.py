import json

import pytest
from gazetask.cli.inspect import inspect
from gazetask.cli.options import SourceOptions
from gazetask.decoder.errors import InputError
from gazetask.decoder.geometry import Screen
from gazetask.streams.simulate import simulate_study, write_study
from gazetask.streams.study import Columns


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    recordings = simulate_study(people=2, trials_per_task=2, trial_s=2, rate_hz=250)
    return write_study(tmp_path_factory.mktemp("study"), recordings)


@pytest.fixture
def faulty(tmp_path):
    """250 Hz, with ten lost rows, a gap of three samples, a repeat, a step back and a pause."""
    times = [*range(0, 400, 4), *range(412, 800, 4), 796, 790, *range(2000, 2404, 4)]
    rows = [
        f"{t},{'' if 100 <= t < 140 else 500 + at % 2 * 3},{400 + at % 2 * 4},\x1b[2J"
        for at, t in enumerate(times)
    ]
    (path := tmp_path / "faulty.csv").write_text("time_ms,x_px,y_px,task\n" + "\n".join(rows) + "\n5,6\n")
    return path


def test_the_figures_of_a_file_with_known_faults(gazetask, faulty):
    found = json.loads(gazetask("inspect", faulty, "--json").stdout)
    expected = {
        "samples": 300, "rate_hz": 250, "missing_fraction": 10 / 300, "gaps": 1, "gap_s": 0.012, "pauses": 1,
        "steps_back": 1, "repeats": 1, "precision": 5, "precision_unit": "px", "skipped": {"damaged rows": 1},
    }  # fmt: skip
    assert {key: found[key] for key in expected} == expected
    assert "no screen size" in found["problem"]


def test_the_text_shows_what_was_skipped_and_keeps_the_terminal_safe(faulty, capsys):
    inspect(faulty, source=SourceOptions(screen="1000x800,25x20deg"))
    text = capsys.readouterr().out
    assert (
        "1 damaged rows" in text
        and "1 steps back" in text
        and "0.13 deg" in text
        and "decodes      yes" in text
    )
    assert "?[2J" in text and "\x1b" not in text


def test_a_whole_study(study, capsys):
    inspect(study, json=True)
    found = json.loads(capsys.readouterr().out)
    assert (found["samples"], found["participants"], found["trials"]) == (6000, ["S01", "S02"], 12)
    assert found["labels"] == {"memorize": 4, "rate": 4, "search": 4}
    assert [file["trial_s"] for file in found["files"]] == [2, 2]


def test_a_wrong_label_is_an_error_that_still_lists_the_candidates(study, capsys):
    (wrong := study.with_name("wrong.toml")).write_text(study.read_text().replace('"task"', '"condition"'))
    with pytest.raises(InputError, match=r"S01\.csv has no values for 'condition'"):
        inspect(wrong)
    assert "candidates   task: memorize, rate, search" in capsys.readouterr().out


def test_the_plot_shows_events_and_replaces_only_an_earlier_plot(study, tmp_path):
    file, plot = study.with_name("S01.csv"), tmp_path / "trace.svg"
    inspect(file, plot=plot)
    assert "No events" in plot.read_text()
    inspect(file, plot=plot, start=3.5, source=SourceOptions(study=study))
    assert "saccade" in plot.read_text()
    with pytest.raises(InputError, match="--start must be from 0"):
        inspect(file, plot=plot, start=99)
    plot.write_text("a stimulus")
    with pytest.raises(InputError, match="left alone"):
        inspect(file, plot=plot)


def test_flags_win_over_the_study_file(study):
    loaded = SourceOptions(study=study, screen="1920x1080, 53x30cm, 60cm", columns="x=gx, y_up=true").load()
    assert loaded.screen == Screen((1920, 1080), size_cm=(53, 30), distance_cm=60)
    assert (loaded.columns, loaded.label) == (Columns(x="gx", y_up=True), "task")


@pytest.mark.parametrize("flag", [{"screen": "1920x1080"}, {"columns": "x"}, {"columns": "z=1"}])
def test_a_malformed_flag_gets_an_example(flag):
    with pytest.raises(InputError, match=r"(?s)can't be .*(as in|such as)"):
        SourceOptions(**flag).load()
