"""A whole recording through the decoder, as tables."""

import numpy as np
import polars as pl

from ..decoder.buffers import EVENT, KINDS
from ..decoder.decoder import Decision, Decoder
from ..decoder.events import detect_events
from ..decoder.settings import Settings
from ..decoder.spec import Classifier
from ..models.fitting import Progress, silent
from .recording import Recording

CHUNK = 1 << 16


def predict(
    model: Classifier, recording: Recording, *, settings: Settings | None = None, progress: Progress = silent
) -> pl.DataFrame:
    """One row each hop, and one at a segment's last sample if no hop falls there: what live use gives."""
    screen, participant = recording.geometry(), None
    decisions: list[Decision] = []
    trials: list[str | None] = []
    for trial in recording.trials:
        if trial.participant != participant:
            participant, decoder = trial.participant, Decoder(model, screen=screen, settings=settings)
        for start in range(trial.start, trial.stop, CHUNK):
            progress("Decoding", start, len(recording.x))
            decisions += decoder.push(*recording.samples(start, min(start + CHUNK, trial.stop)))
        decisions += decoder.finish()
        trials += [trial.id or None] * (len(decisions) - len(trials))

    columns = [
        pl.Series("time_s", [d.time_s for d in decisions], pl.Float64),
        pl.Series("trial", trials, pl.String),
        pl.Series("state", [d.state for d in decisions], pl.String),
        pl.Series("task", [d.task for d in decisions], pl.String),
    ]
    for task in model.tasks:
        values = [d.probabilities and d.probabilities[task] for d in decisions]
        columns.append(pl.Series(f"p_{task}", values, pl.Float32))
    columns += [
        pl.Series(f"belief_{task}", [d.belief[task] for d in decisions], pl.Float32) for task in model.tasks
    ]
    columns += [
        pl.Series(name, [getattr(d, name) for d in decisions], pl.Float32)
        for name in ("span_s", "lost_fraction")
    ]
    return pl.DataFrame(columns)


def list_events(recording: Recording) -> pl.DataFrame:
    """Every event of a recording, in order. Positions are degrees from the screen's centre, y down."""
    screen = recording.geometry()
    found = [detect_events(*recording.samples(t.start, t.stop), screen=screen) for t in recording.trials]
    events = np.concatenate([np.empty(0, EVENT), *found])
    trials = np.repeat([trial.id for trial in recording.trials], [len(part) for part in found])
    return pl.DataFrame(
        {
            "kind": np.array(KINDS)[events["kind"]],
            "onset_s": events["onset_us"] / 1e6,
            "offset_s": events["offset_us"] / 1e6,
            "trial": pl.Series(trials, dtype=pl.String).replace("", None),
            "duration_s": (events["offset_us"] - events["onset_us"]) / 1e6,
            "x_deg": events["x_deg"].round(3),
            "y_deg": events["y_deg"].round(3),
            "amplitude_deg": np.hypot(events["dx_deg"], events["dy_deg"]).round(3),
            "peak_speed_deg_s": events["peak_speed_deg_s"].round(1),
        }
    ).fill_nan(None)
