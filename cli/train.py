from pathlib import Path

from ..decoder.settings import WINDOW_S
from ..models.kinds import DEFAULT_KIND
from ..streams.output import check_model_output, save_model
from ..training import fit
from .progress import show_progress


def train(
    study: Path,
    /,
    *,
    out: Path,
    model: str = DEFAULT_KIND,
    window: float = WINDOW_S,
    epochs: int | None = None,
    seed: int = 0,
) -> None:
    """Fit a model to a study.

    Args:
        study: The study file.
        out: The .onnx file to write.
        model: The kind of model.
        window: Seconds of gaze that each prediction sees.
        epochs: The most epochs that a network may train for.
        seed: Makes training repeatable.
    """
    check_model_output(out)
    with show_progress() as progress:
        trained = fit.train(study, kind=model, window_s=window, epochs=epochs, seed=seed, progress=progress)
    save_model(trained, out)
    data = trained.card.data
    trials = ", ".join(f"{count} {task}" for task, count in data.trials.items())
    print(f"Wrote {out}: {model}, from {data.participants} people at {data.rate_hz:g} Hz. Trials: {trials}.")
