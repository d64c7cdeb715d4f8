"""A study with its folds, on which any number of models can be tried."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ..decoder.errors import InputError
from ..decoder.settings import MAX_WINDOW_S, MIN_WINDOW_S
from ..decoder.spec import Spec
from ..models.fitting import Progress, Windows
from ..models.kinds import DEFAULT_KIND, Kind, find_kind
from ..streams.recording import Recording
from ..streams.spelling import listing
from .chance import PermutationTest, can_shuffle, compare, shuffle
from .examples import Examples, check_trainable, collect
from .folds import Method, Outcome
from .plan import Plan
from .predictions import Predictions
from .runner import Runner
from .source import Source, recordings_of
from .splits import Design, make_split

SHUFFLES_AT_ONCE = 50


class Experiment:
    def __init__(self, study: Source, plan: Plan, runner: Runner, progress: Progress) -> None:
        self.kinds = {name: find_kind(name) for name in plan.kinds or (DEFAULT_KIND,)}
        self.study, self.runner, self.progress = study, runner, progress
        window_s = longest_trial_s(self.recordings()) if plan.whole_trials else plan.window_s
        self.plan = replace(plan, kinds=tuple(self.kinds), window_s=window_s)
        self._collected: dict[tuple[Spec, float], Examples] = {}
        collections = [self.examples(kind) for kind in self.kinds.values()]
        for examples in collections:
            check_trainable(examples)
        self.design = Design.of(collections)
        self.split = make_split(self.design, self.plan)
        if plan.response_time:  # a mistake in it should not wait for the fits
            task, column = plan.response_time
            self.design.column(column)
            if task not in self.design.tasks:
                raise InputError(
                    f"--response-time names {task!r}, but the tasks are {listing(self.design.tasks)}."
                )

    def recordings(self) -> Iterable[Recording]:
        return recordings_of(self.study, self.progress)

    def examples(self, kind: Kind) -> Examples:
        """The study's windows for this kind. Kinds with the same inputs share them."""
        key = kind.spec(self.plan.window_s), kind.stride_s
        if key not in self._collected:
            self._collected[key] = self.collect(kind)
        return self._collected[key]

    def collect(self, kind: Kind) -> Examples:
        stride_s = None if self.plan.whole_trials else kind.stride_s
        return collect(self.recordings(), kind.spec(self.plan.window_s), stride_s=stride_s)

    def method(self, kind: Kind) -> Method:
        return Method(kind.fit, self.plan.epochs)

    def run(self, windows: Windows, method: Method, stage: str) -> list[Outcome]:
        """Fit every fold. Only a split within people can do without some: it skips those people."""
        outcomes = self.runner.run(windows, method, self.split.folds, stage)
        refusals = [outcome.refusal for outcome in outcomes if outcome.refusal]
        if len(refusals) == len(outcomes) or (refusals and self.split.name != "within"):
            raise InputError(
                f"{stage} can't be fitted in {len(refusals)} of {len(outcomes)} folds. {refusals[0]}"
            )
        return outcomes

    def predict(self, windows: Windows, method: Method, stage: str) -> Predictions:
        """The held-out windows that count towards a score."""
        return Predictions.of(windows, self.split.folds, self.run(windows, method, stage)).scored()

    def skip_refused(self, outcomes: dict[str, list[Outcome]]) -> dict[str, list[Outcome]]:
        """Take out of the split whoever has too few trials for any model, so that all share their folds."""
        folds, names = self.split.folds, self.design.participants
        refused = {
            fold.person: f"{kind} can't be fitted. {outcome.refusal.splitlines()[0].rstrip('.')}"
            for kind, own in outcomes.items()
            for fold, outcome in zip(folds, own, strict=True)
            if outcome.refusal and fold.person is not None
        }
        kept = [i for i, fold in enumerate(folds) if fold.person not in refused]
        if not kept:
            raise InputError(f"Nobody has enough trials for every model: {next(iter(refused.values()))}.")
        skipped = self.split.skipped | {names[person]: reason for person, reason in refused.items()}
        self.split = replace(self.split, folds=[folds[i] for i in kept], skipped=skipped)
        return {kind: [own[i] for i in kept] for kind, own in outcomes.items()}

    def refitted_test(self, name: str, scored: Predictions) -> PermutationTest | None:
        """Shuffle the tasks within people, then draw the folds and fit the model again, each time."""
        design, kind, total = self.design, self.kinds[name], self.plan.permutations
        windows, rng, null = self.examples(kind).windows, np.random.default_rng(self.plan.seed), []
        skipped = np.isin(np.array(design.participants)[design.person], list(self.split.skipped))
        design, trials = replace(design, usable=design.usable & ~skipped), np.unique(windows.trial)
        if not can_shuffle(design.label[trials], design.person[trials]):
            return None
        for done in range(0, total, SHUFFLES_AT_ONCE):
            orders = np.tile(design.label, (min(SHUFFLES_AT_ONCE, total - done), 1))
            orders[:, trials] = shuffle(design.label[trials], design.person[trials], len(orders), rng)
            splits = [
                [
                    replace(fold, labels=order)
                    for fold in make_split(replace(design, label=order), self.plan).folds
                ]
                for order in orders
            ]
            stage = f"{name}, shuffles {done + 1} to {done + len(orders)} of {total}"
            outcomes = iter(self.runner.run(windows, self.method(kind), list(chain(*splits)), stage))
            for order, folds in zip(orders, splits, strict=True):
                shuffled = replace(windows, label=order[windows.trial])
                predictions = Predictions.of(shuffled, folds, list(islice(outcomes, len(folds))))
                if len(predictions.row):
                    null.append(predictions.scored().balanced_accuracy())
        return compare(scored.balanced_accuracy(), np.array(null), refitted=True) if null else None


def longest_trial_s(recordings: Iterable[Recording]) -> float:
    spans_us = [
        int(np.ptp(recording.time_us[trial.start : trial.stop]))
        for recording in recordings
        for trial in recording.trials
        if trial.label is not None and trial.stop > trial.start
    ]
    longest_s = max(MIN_WINDOW_S, math.floor(max(spans_us, default=0) / 1e5 + 1) / 10)
    if longest_s > MAX_WINDOW_S:
        raise InputError(
            f"The longest trial lasts {longest_s:g} s, and --whole-trials takes up to {MAX_WINDOW_S:g}. "
            "Use --window instead."
        )
    return longest_s
