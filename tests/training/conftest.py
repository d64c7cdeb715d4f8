from dataclasses import replace
from pathlib import Path

import pytest
from gazetask.streams.simulate import simulate_study


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Long runs save their fits under the home folder, which must not be the developer's."""
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture(scope="session")
def viewers():
    return simulate_study(people=5, trials_per_task=4, trial_s=8, rate_hz=250)


@pytest.fixture(scope="session")
def edited():
    """A study with each trial changed by `change(trial)`, which gives the fields to replace."""

    def edit(recordings, change):
        return [replace(r, trials=tuple(replace(t, **change(t)) for t in r.trials)) for r in recordings]

    return edit
