from pathlib import Path

from .. import streams, training
from ..decoder.settings import WINDOW_S
from .evaluate import evaluate
from .progress import show_progress


def train(
    study: Path,
    /,
    *,
    out: Path,
    model: str = "general",
    window: float = WINDOW_S,
    epochs: int | None = None,
    seed: int = 0,
    notes: str = "",
    report: Path | None = None,
) -> None:
    """Fit a model to a study.

    Args:
        study: The study file.
        out: The .onnx file to write.
        model: general, general-pupil, lda, qda, gnb-linear, gnb-quadratic, hybrid, timeline-cnn,
            image-cnn or live-cnn.
        window: Seconds of gaze that each prediction sees.
        epochs: The most epochs that a network may train for.
        seed: Makes a network's training repeatable.
        notes: Text for the model's card, such as the data's source and the model's limits.
        report: Also write the HTML report that `evaluate` gives for this kind, on people it never saw.
    """
    from ..streams.output import check_model_output
    from ..streams.spelling import printable

    check_model_output(out)
    if report:
        from ..training.report.page import check_report_output

        check_report_output(report)
    with show_progress() as progress:
        trained = training.train(
            study, kind=model, window_s=window, epochs=epochs, seed=seed, notes=notes, progress=progress
        )
    streams.save_model(trained, out)
    data, scores = trained.card.data, trained.card.scores
    trials = printable(", ".join(f"{count} {task}" for task, count in data.trials.items()))
    people = "1 person" if data.participants == 1 else f"{data.participants} people"
    print(f"Wrote {out}: {model}, from {people} at {data.rate_hz:g} Hz. Trials: {trials}.")
    if scores:
        print(
            f"Balanced accuracy on new people ({scores.folds} folds): {scores.balanced_accuracy:.1%} "
            f"a window, where chance is {1 / len(trained.tasks):.1%}."
        )
    if report:
        evaluate(study, model=(model,), window=window, epochs=epochs, seed=seed, report=report)
