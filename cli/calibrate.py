from pathlib import Path

from .. import models, streams, training
from .progress import show_progress


def calibrate(model: Path, study: Path, /, *, out: Path, participant: str | None = None) -> None:
    """Adapt a model to one person.

    Args:
        model: A model of the default kind, or `starter`.
        study: A study file for the person's gaze: a few labelled trials, or an unlabelled mix of the tasks.
        out: The .onnx file to write.
        participant: Whom to adapt to, if the study has several people.
    """
    from ..streams.output import check_model_output
    from ..streams.spelling import printable

    check_model_output(out, keep=model)
    with show_progress() as progress:
        result = training.calibrate(
            models.load_model(model), study, participant=participant, progress=progress
        )
    streams.save_model(result.model, out)
    person = result.model.card.person
    assert person is not None
    labelled = ", ".join(f"{seconds:.0f} s of {task}" for task, seconds in person.labelled_s.items())
    unlabelled = f"{person.unlabelled_s:.0f} s of unlabelled gaze"
    print(f"Wrote {out}, from {printable(labelled) if result.trials else unlabelled}.")
    if result.before is None:
        print("No accuracy can be given: that needs at least two labelled trials.")
    else:
        print(
            f"Balanced accuracy on these {result.trials} trials, each left out of its own calibration: "
            f"{result.before:.1%} before, {result.after:.1%} after."
        )
        print("Few trials give a rough figure, and it flatters a model that was trained on this person.")
