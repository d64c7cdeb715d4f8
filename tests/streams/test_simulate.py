import numpy as np
import polars as pl
import pytest
from gazetask.decoder.errors import InputError
from gazetask.streams import list_events, load_study, read_recording
from gazetask.streams.simulate import STYLES, simulate_recording, simulate_study, write_study


def test_a_seed_and_a_name_fix_the_viewer():
    first, again = (simulate_recording(["rate"], seed=1) for _ in range(2))
    np.testing.assert_array_equal(first.x, again.x)
    for other in (
        simulate_recording(["rate"], seed=2),
        simulate_recording(["rate"], seed=1, participant="B"),
    ):
        assert not np.array_equal(first.x, other.x, equal_nan=True)


def test_detected_events_differ_between_tasks_as_in_kardans_table():
    found = {task: list_events(simulate_recording([task] * 12)) for task in STYLES}
    durations, amplitudes = (
        [events.filter(pl.col("kind") == kind)[column] for events in found.values()]
        for kind, column in (("fixation", "duration_s"), ("saccade", "amplitude_deg"))
    )
    search, memorize, rate = durations
    assert search.std() > memorize.std() > rate.std()
    assert len(search) < len(memorize) < len(rate)
    search, memorize, rate = amplitudes
    assert search.mean() < memorize.mean() < rate.mean()
    assert search.skew() > memorize.skew() > 0
    for style, duration, amplitude in zip(STYLES.values(), durations, amplitudes, strict=True):
        assert duration.mean() == pytest.approx(style.fixation_s[0], rel=0.2)
        assert amplitude.mean() == pytest.approx(style.amplitude_deg[0], rel=0.2)
    assert all((events["kind"] == "blink").any() for events in found.values())


@pytest.mark.parametrize("rate_hz", [30, 2000])
def test_a_written_study_reads_back_the_same(tmp_path, rate_hz):
    recordings = simulate_study(people=2, trials_per_task=1, trial_s=3, rate_hz=rate_hz)
    study = load_study(write_study(tmp_path, recordings))
    for path, made in zip(study.paths(), recordings, strict=True):
        read = read_recording(path, study)
        np.testing.assert_array_equal(read.samples(), made.samples())
        assert read.screen == made.screen
        assert [(t.start, t.id, t.label) for t in read.trials] == [
            (t.start, t.id, t.label) for t in made.trials
        ]
    with pytest.raises(InputError, match="exists and is left alone"):
        write_study(tmp_path, recordings)


def test_an_unknown_task_is_refused():
    with pytest.raises(InputError, match="search, memorize, rate"):
        simulate_recording(["read"])
