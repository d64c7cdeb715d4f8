import numpy as np
import pytest
from gazetask.decoder import InputError
from gazetask.training.plan import Plan
from gazetask.training.splits import Design, make_split
from hypothesis import given
from hypothesis import strategies as st


def design(counts):
    """`counts` has each person's number of trials of each task."""
    counts = np.array(counts)
    person, label = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
    names = tuple(f"P{i}" for i in range(len(counts)))
    variables = [{"stimulus": f"{'sS'[i % 3 == 0]}{i % 4}"} for i in range(len(label))]
    return Design(("a", "b", "c"), names, person, label, np.ones(len(label), bool), variables)


@given(
    st.lists(st.lists(st.integers(2, 12), min_size=3, max_size=3), min_size=2, max_size=6),
    st.sampled_from(["participant", "trial", "within", "cole", "stimulus"]),
    st.integers(0, 100),
)
def test_no_trial_is_on_two_sides(counts, name, seed):
    study = design(counts)
    split = make_split(study, Plan(split=name, seed=seed, repeats=2))
    for fold in split.folds:
        sides = np.concatenate([fold.train, fold.test, *([fold.validation] if name == "cole" else [])])
        assert len(set(sides)) == len(sides)
        assert len(fold.train) and len(fold.test)
    assert split.shares_people == (name != "participant")
    if name not in ("within", "cole"):
        assert set(np.bincount(np.concatenate([fold.test for fold in split.folds]))) == {2}


def test_groups_of_people_do_not_depend_on_which_trials_a_model_can_use():
    study = design([[2, 2, 2]] * 7)
    before = make_split(study, Plan(folds=3)).folds
    study.usable[:7] = False
    after = make_split(study, Plan(folds=3))
    assert [set(study.person[f.test]) - {0} for f in before] == [
        set(study.person[f.test]) for f in after.folds
    ]
    assert after.skipped == {"P0": "no usable trial"}


def test_a_column_holds_out_whole_values():
    study = design([[4, 4, 4]] * 2)
    folds = make_split(study, Plan(split="Stimulus")).folds
    assert [set(fold.test % 4) for fold in folds] == [{0}, {1}, {2}, {3}]


def test_within_tests_a_tenth_of_each_task_and_names_whom_it_skips():
    study = design([[40, 20, 3], [9, 1, 9]])
    split = make_split(study, Plan(split="within", repeats=3))
    assert [np.bincount(study.label[fold.test]).tolist() for fold in split.folds] == [[4, 2, 1]] * 3
    assert {person for fold in split.folds for person in study.person[fold.train]} == {0}
    assert split.skipped == {"P1": "1 usable trials of 'b', where 2 are needed"}


def test_cole_trains_on_70_percent_and_balances_the_rest():
    study = design([[50, 50, 20]] * 2)
    folds = make_split(study, Plan(split="cole")).folds
    sizes = [
        np.bincount(study.label[side]).tolist()
        for side in (folds[0].train, folds[0].validation, folds[0].test)
    ]
    assert sizes == [[70, 70, 28], [6, 6, 6], [6, 6, 6]]
    assert len({tuple(fold.test) for fold in folds}) == 10


@pytest.mark.parametrize(
    ("counts", "settings", "message"),
    [
        ([[3, 3, 3]], {}, "Only one person.*\n.*--split trial"),
        ([[1, 1, 1]] * 2, {"split": "within"}, "Nobody has 2 usable trials of every task"),
        ([[1, 2, 2]] * 2, {"split": "cole"}, "'a' has too few usable trials for the cole split: 2"),
        ([[2, 2, 2]] * 2, {"folds": 3}, "--folds is 3, but participant has only 2"),
        ([[2, 2, 2]] * 2, {"split": "sesion"}, "No trial has a value for 'sesion'.*stimulus"),
        ([[2, 2, 2]] * 2, {"split": "cole", "folds": 3}, "has no --folds"),
        ([[2, 2, 2]] * 2, {"repeats": 0}, "--repeats must be from 1"),
    ],
)
def test_refusals(counts, settings, message):
    with pytest.raises(InputError, match=message):
        make_split(design(counts), Plan(**settings))
