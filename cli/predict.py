from pathlib import Path

from .. import models, streams
from .decoding import DecodingOptions
from .options import SourceOptions
from .progress import show_progress


def predict(
    model: Path,
    file: Path,
    /,
    *,
    out: Path,
    source: SourceOptions = SourceOptions(),
    decoding: DecodingOptions = DecodingOptions(),
) -> None:
    """Decode a recording, exactly as it would have been decoded live.

    Args:
        model: A model file, or `starter`.
        file: The recording. It needs no labels.
        out: The CSV file to write, with a row for each hop.
    """
    from ..streams.output import check_output, write_table

    check_output(out, b"time_s,trial,state,task,p_")
    loaded, settings = models.load_model(model), decoding.settings()
    recording = streams.read_recording(file, source.load().unlabelled())
    with show_progress() as progress:
        table = streams.predict(loaded, recording, settings=settings, progress=progress)
    write_table(table, out)
    states = ", ".join(f"{count} {state}" for state, count in table["state"].value_counts(sort=True).rows())
    print(f"Wrote {len(table)} predictions to {out}: {states}.")
