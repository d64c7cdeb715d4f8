import sys
from pathlib import Path

from ..decoder.errors import InputError
from .options import SourceOptions
from .progress import show_progress


def init(folder: Path = Path(), /, *, source: SourceOptions = SourceOptions()) -> None:
    """Look at a folder of recordings and write a study file for it.

    Args:
        folder: The folder to search, subfolders too. It gets the file study.toml.
    """
    from ..streams.draft import draft_study
    from ..streams.output import atomic

    if (path := folder / "study.toml").exists():
        raise InputError(f"{path} exists, so it is left alone. Edit it, or remove it and run this again.")
    with show_progress() as progress:
        draft = draft_study(folder, source.load(), progress)
    with atomic(path) as scratch:
        scratch.write_text(draft.text, encoding="utf-8")
    for reason in draft.left_out:
        print(f"Left out: {reason.splitlines()[0]}", file=sys.stderr)
    print(f"Wrote {path}: {draft.summary}.")
    for step in draft.to_do:
        print(f"To do: {step}")
    print(f"Check it with: gazetask inspect {path}")
