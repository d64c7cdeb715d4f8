"""What training takes as a study."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..models.fitting import Progress, silent
from ..streams.readers.read import read_recording
from ..streams.recording import Recording
from ..streams.study import Study, load_study

Source = str | Path | Study | Sequence[Recording]
"""A study file's path, a loaded study, or recordings that are already in memory."""


def recordings_of(source: Source, progress: Progress = silent) -> Iterator[Recording]:
    if isinstance(source, str | Path):
        source = load_study(source)
    if not isinstance(source, Study):
        yield from source
        return
    paths = source.paths()
    for done, path in enumerate(paths):
        progress("Reading", done, len(paths))
        yield read_recording(path, source)
