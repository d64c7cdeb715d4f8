"""The ways to part a study into training and test data. They deal whole trials, never windows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ..decoder.errors import InputError
from ..decoder.jit import Bools, Ints
from ..streams.spelling import fold as spelling
from ..streams.spelling import listing
from .examples import Examples
from .plan import Plan

TRIAL_FOLDS = 10
REPEATS = {"within": 100, "cole": 10}


@dataclass(frozen=True)
class Design:
    """Who did what. Every array has one entry for each of `Examples.trials`."""

    tasks: tuple[str, ...]
    participants: tuple[str, ...]
    person: Ints
    label: Ints  # -1 without one
    usable: Bools
    variables: Sequence[Mapping[str, str]]

    @classmethod
    def of(cls, collections: Sequence[Examples]) -> Self:
        """From one study, as collected for each model. A trial is usable if any of them can use it."""
        first = collections[0]
        tasks, trials = first.windows.tasks, first.trials
        people = {name: index for index, name in enumerate(first.participants)}
        return cls(
            tasks,
            first.participants,
            person=np.array([people[trial.participant] for trial in trials]),
            label=np.array([-1 if trial.task is None else tasks.index(trial.task) for trial in trials]),
            usable=np.isin(np.arange(len(trials)), np.concatenate([c.windows.trial for c in collections])),
            variables=[{"file": trial.file, **trial.variables} for trial in trials],
        )

    def by_task(self, person: int | None = None) -> list[Ints]:
        """The usable trials of each task, of one person or of all."""
        chosen = self.usable if person is None else self.usable & (self.person == person)
        return [np.flatnonzero(chosen & (self.label == task)) for task in range(len(self.tasks))]

    def column(self, name: str) -> list[str]:
        """Each trial's value, or "" where it has none. Case and spaces make no difference."""
        values = [
            next((spelling(value) for key, value in own.items() if spelling(key) == spelling(name)), "")
            for own in self.variables
        ]
        if not any(values):
            known = sorted({key for variables in self.variables for key in variables})
            raise InputError(f"No trial has a value for {name!r}. The study's columns are {listing(known)}.")
        return values


@dataclass(frozen=True)
class Fold:
    """The trials of one fit."""

    train: Ints
    test: Ints
    validation: Ints | None = None
    person: int | None = None  # whose model this is, in a split within people
    seed: int = 0
    labels: Ints | None = None  # of every trial, in place of the true ones


@dataclass(frozen=True)
class Split:
    name: str
    description: str
    folds: list[Fold]
    repeats: int
    shares_people: bool  # whether anyone is on both sides of a fold
    skipped: dict[str, str] = field(default_factory=dict)  # participant to reason


def make_split(design: Design, plan: Plan) -> Split:
    """The folds that `plan` asks for. They depend on the study and the seed, and not on the model."""
    rng = np.random.default_rng(plan.seed)
    repeats = plan.repeats or REPEATS.get(plan.split, 1)
    counts = {name: [len(t) for t in design.by_task(i)] for i, name in enumerate(design.participants)}
    skipped = {name: "no usable trial" for name, count in counts.items() if not any(count)}
    if plan.split == "within":
        skipped |= {
            name: f"{min(count)} usable trials of {design.tasks[np.argmin(count)]!r}, where 2 are needed"
            for name, count in counts.items()
            if min(count) < 2
        }
        people = [i for i, name in enumerate(design.participants) if name not in skipped]
        folds = [_within(design, person, rng) for person in people for _ in range(repeats)]
        description = f"within each person, {repeats} random splits into 90% training and 10% test trials"
    elif plan.split == "cole":
        folds = [_cole(design, rng) for _ in range(repeats)]
        description = f"{repeats} random splits of all trials into 70% training, 15% validation and 15% test"
    else:
        folds = [fold for _ in range(repeats) for fold in _grouped(design, plan, rng)]
        description = f"{len(folds) // repeats} folds, each holding out other values of {plan.split!r}"
        if plan.split == "participant":
            description = f"{len(folds) // repeats} folds of held-out people"
        elif plan.split == "trial":
            description = f"{len(folds) // repeats} folds of held-out trials, with everyone's pooled"
        description += f", repeated {repeats} times" if repeats > 1 else ""
    if not folds:
        raise InputError(_why_no_folds(plan.split))
    shares = any(np.isin(design.person[fold.test], design.person[fold.train]).any() for fold in folds)
    folds = [replace(fold, seed=plan.seed + i) for i, fold in enumerate(folds)]
    return Split(plan.split, description, folds, repeats, shares, skipped)


def _within(design: Design, person: int, rng: np.random.Generator) -> Fold:
    # Each task gives its own tenth. A draw from all would make the tested task the rarest in training.
    parts = [np.split(rng.permutation(t), [max(1, round(len(t) / 10))]) for t in design.by_task(person)]
    test, train = map(np.concatenate, zip(*parts, strict=True))
    return Fold(train, test, person=person)


def _cole(design: Design, rng: np.random.Generator) -> Fold:
    by_task = [rng.permutation(trials) for trials in design.by_task()]
    for task, trials in zip(design.tasks, by_task, strict=True):
        if len(trials) < 3:
            raise InputError(
                f"The task {task!r} has too few usable trials for the cole split: {len(trials)}, where 3 "
                "are needed.\nRecord more, or choose another --split."
            )
    held = [max(1, round(0.15 * len(trials))) for trials in by_task]
    return Fold(
        train=np.concatenate([trials[2 * n :] for trials, n in zip(by_task, held, strict=True)]),
        test=np.concatenate([trials[: min(held)] for trials in by_task]),
        validation=np.concatenate([trials[min(held) : 2 * min(held)] for trials in by_task]),
    )


def _grouped(design: Design, plan: Plan, rng: np.random.Generator) -> Iterator[Fold]:
    """Deal the trials into groups, and hold out each in turn. Group -1 takes no part."""
    if plan.split == "trial":
        group = _deal_trials(design, plan.folds or TRIAL_FOLDS, rng)
    else:
        people = [design.participants[person] for person in design.person]
        values = np.array(people if plan.split == "participant" else _column(design, plan.split))
        names, group = np.unique(values, return_inverse=True)
        if plan.folds:
            if plan.folds > len(names):
                raise InputError(
                    f"--folds is {plan.folds}, but {plan.split} has only {len(names)} values. Lower it."
                )
            group = rng.permutation(len(names))[group] % plan.folds
        if plan.split != "participant":
            group[values == ""] = -1
    used = design.usable & (group >= 0)
    for held in np.unique(group[used]):
        train = np.flatnonzero(used & (group != held))
        if len(train):
            yield Fold(train, np.flatnonzero(used & (group == held)))


def _column(design: Design, name: str) -> list[str]:
    try:
        return design.column(name)
    except InputError as error:
        raise InputError(
            f"{error}\nGive --split one of them, or participant, trial, within or cole."
        ) from None


def _deal_trials(design: Design, folds: int, rng: np.random.Generator) -> Ints:
    # A person's tasks are dealt in step. Otherwise a model that recognises the person would learn
    # which task is missing from their training trials, and score below chance on noise.
    group, start = np.full(len(design.label), -1), 0
    for person in rng.permutation(len(design.participants)):
        by_task = design.by_task(person)
        for trials in by_task:
            group[rng.permutation(trials)] = (start + np.arange(len(trials))) % folds
        start += max(map(len, by_task))
    return group


def _why_no_folds(split: str) -> str:
    if split == "within":
        return (
            "Nobody has 2 usable trials of every task, which a split within people needs.\n"
            "Use --split participant."
        )
    if split == "participant":
        return (
            "Only one person has usable trials, so nobody can be held out.\nAdd people, check `participant` "
            "in the study file, or use --split trial, which says nothing about new people."
        )
    return f"All usable trials fall into one fold of the split by {split}. Record more, or choose another."
