"""What each command does. Slow work stays on the calling thread, so that intake goes on meanwhile."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ...decoder.errors import InputError
from ...models.model import load_model
from ..notes import CommandNote
from .commands import Command, inside
from .tracker import Tracker


def carry_out(command: Command, trackers: Sequence[Tracker], folders: Sequence[Path]) -> list[Tracker]:
    """Apply a command to the stream that it names, or to all. Returns those it was applied to."""
    names = [tracker.session.outputs.name for tracker in trackers]
    chosen = [t for t, name in zip(trackers, names, strict=True) if command.stream in (None, name)]
    if not chosen or (len(chosen) > 1 and command.command in ("participant", "finish_calibration")):
        raise InputError(f"The command's `stream` must be one of: {', '.join(names)}.")
    for tracker in chosen:
        if command.command != "status":
            tracker.call(_prepare(command, tracker, folders)).result()
    return chosen


def _prepare(command: Command, tracker: Tracker, folders: Sequence[Path]) -> Callable[[], None]:
    """Do what is slow, and return the rest, for the tracker's thread."""
    session, calibration, model = tracker.session, tracker.session.calibration, None
    if command.command == "participant" and not (command.id or "").strip():
        raise InputError("The command `participant` needs the new participant's `id`.")
    if command.command == "swap_model":
        if not command.path:
            raise InputError("The command `swap_model` needs the model's `path`.")
        model = load_model(inside(folders, command.path))
    if command.command == "finish_calibration":
        if calibration is None:
            raise InputError("No calibration is under way. Send `start_calibration` first.")
        target = inside(folders, command.save) if command.save else None
        tracker.call(lambda: None).result()  # takes in the samples that are waiting
        model = calibration.fit(unlabelled=command.unlabelled)
        if target:
            from ..output import save_model  # which imports polars

            save_model(model, target)

    def apply() -> None:
        if command.command == "finish_calibration" and session.calibration is not calibration:
            raise InputError("The participant or the screen changed during calibration, so it was dropped.")
        if model:
            session.swap_model(model)
        elif command.command == "participant":
            session.new_participant((command.id or "").strip())
        elif command.command == "start_calibration":
            session.start_calibration()
        elif command.command == "reset":
            session.reset()
        else:
            session.pause(command.command == "pause")
        if tracker.recorder:
            tracker.recorder.note(
                CommandNote(command.command, model.id if model else (command.id or "").strip())
            )

    return apply
