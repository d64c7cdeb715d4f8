from dataclasses import replace

import numpy as np
import pytest
from gazetask.decoder import Spec
from gazetask.decoder.inputs import GeneralCuts
from gazetask.models.adapt import UNLABELLED, personalize
from gazetask.models.fitting import FitOptions, Windows
from gazetask.models.general import fit_general

SPEC = Spec(GeneralCuts(), min_span_s=2)


def made_up(person, label, *, signal=1.0, traits=0.0, seed=0):
    """One window a trial, of noise. Task k raises feature k; a person's traits move the first four."""
    inputs = np.random.default_rng(seed).normal(size=(len(label), *SPEC.shape)).astype(np.float32)
    inputs[np.arange(len(label)), :, label] += signal
    inputs[:, :, :4] += traits * np.random.default_rng(7).normal(size=(100, 1, 4))[person]
    inputs[:, :, -1] = np.log([6, 2, 3.5])
    rows = np.arange(len(label))
    return Windows(("a", "b", "c"), SPEC, inputs, label, person, rows, rows, rows * 0 + 6.0, rows >= 0)


def study(people, trials, **options):
    return made_up(np.repeat(people, trials), np.arange(len(people) * trials) % 3, **options)


def accuracy(model, windows):
    return (model.predict(windows.inputs).argmax(axis=1) == windows.label).mean()


@pytest.fixture(scope="module")
def population():
    return fit_general(study(range(30), 30, signal=2, traits=1.5), FitOptions())


@pytest.mark.parametrize("signal", [0, 1, 3])
def test_confidence_matches_accuracy(signal):
    model = fit_general(study(range(10), 60, signal=signal), FitOptions())
    test = study([10], 1500, signal=signal, seed=1)
    assert model.predict(test.inputs).max(axis=1).mean() == pytest.approx(accuracy(model, test), abs=0.06)
    assert accuracy(model, test) == pytest.approx({0: 0.33, 1: 0.6, 3: 0.96}[signal], abs=0.06)


def test_strange_gaze_gets_flat_probabilities_in_the_same_order(population):
    usual = study([50], 90, signal=4)
    strange = replace(usual, inputs=usual.inputs.copy())
    strange.inputs[:, :, 100:-1] *= 9
    assert np.median(population.predict(usual.inputs).max(axis=1)) > 0.7
    assert population.predict(strange.inputs).max() < 0.45
    assert accuracy(population, strange) > 0.6


def test_it_fits_where_each_person_did_one_task():
    person = np.repeat(np.arange(9), 20)
    assert (
        accuracy(
            fit_general(made_up(person, person % 3, signal=4), FitOptions()), study([9], 90, signal=4, seed=1)
        )
        > 0.9
    )


def test_it_fits_one_trial_of_each_task():
    model = fit_general(study([0], 3), FitOptions())
    assert np.isfinite(model.predict(study([1], 9).inputs)).all()


def test_calibration_removes_a_persons_traits(population):
    gains = []
    for person in range(60, 70):
        given, test = (study([person], trials, signal=2, traits=1.5, seed=trials) for trials in (9, 300))
        gains.append(accuracy(personalize(population, given), test) - accuracy(population, test))
    assert np.mean(gains) > 0.08


@pytest.mark.parametrize("labelled", [True, False])
def test_one_tasks_trials_do_not_erase_that_task(population, labelled):
    zeros = np.zeros(300, int)
    given, test = (made_up(zeros, zeros, signal=2, seed=seed) for seed in (1, 2))
    own = personalize(population, given if labelled else replace(given, label=zeros + UNLABELLED))
    assert accuracy(own, test) > (0.7 if labelled else 0.55)
