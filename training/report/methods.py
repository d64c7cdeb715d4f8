"""A methods paragraph, from the settings that were really used."""

from importlib.metadata import version

from ...decoder.settings import MAX_LOST_FRACTION
from ...models.kinds import KINDS
from ..evaluation import Evaluation
from ..scores import RESAMPLES


def describe(result: Evaluation) -> str:
    plan, first, split = result.plan, result.models[result.model], result.split
    strides = " and ".join(f"{s:g}" for s in sorted({KINDS[kind].stride_s for kind in plan.kinds}))
    unit = f"windows of {plan.window_s:g} s, one every {strides} s, that never crossed a trial's edge"
    sentences = [
        f"Gaze from {len(first.people)} people ({first.trials} tested trials, at {result.rate_hz:g} Hz) "
        f"was classified into {len(result.tasks)} tasks ({', '.join(result.tasks)}) with gazetask "
        f"{version('gazetask')}, using {'the models' if len(plan.kinds) > 1 else 'the model'} "
        f"{', '.join(plan.kinds)}.",
        "Fixations, saccades and blinks were found by the causal detector that gazetask uses live.",
        f"Models were given {'whole trials' if plan.whole_trials else unit}.",
        f"Those with over {MAX_LOST_FRACTION:.0%} of samples lost were left out "
        f"({result.poor_window_fraction:.1%}).",
        f"The split was: {split.description} (seed {plan.seed}).",
        "The same people were in training and test data."
        if split.same_people_on_both_sides
        else "Nobody was in both the training and the test data of a fold.",
        f"People skipped for too few trials: {len(split.skipped)}." if split.skipped else "",
        "No trial was on both sides, and no test data informed scaling, outlier limits or early stopping.",
        f"Networks trained for at most {plan.epochs} epochs." if plan.epochs else "",
        "Balanced accuracy is the mean recall of the tasks, pooled over all held-out windows. A trial's call "
        "is the task with the highest mean log probability over its full windows.",
        f"Intervals are expanded percentiles of {RESAMPLES} bootstrap samples of people."
        if first.interval
        else "",
    ]
    if test := first.permutation:
        how = "refitting every fold each time"
        if not test.refitted:
            how = "holding the predictions fixed and doubling the variance of the null, an approximation"
        sentences.append(f"The trials' tasks were shuffled within people {test.shuffles} times, {how}.")
    return " ".join(filter(None, sentences))
