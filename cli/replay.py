from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .options import SourceOptions
from .progress import show_progress


def replay(
    file: Path,
    /,
    *,
    name: str = "replay",
    speed: float = 1.0,
    loop: bool = False,
    chunk: int = 1,
    trials: Annotated[bool, Parameter(negative="--no-trials")] = True,
    source: SourceOptions = SourceOptions(),
) -> None:
    """Play a recording over LSL, in place of a tracker. It starts when something subscribes.

    Args:
        file: The recording.
        name: The gaze stream's name. Markers go out as NAME-markers.
        speed: How many times faster than it was recorded.
        loop: Start again at the end, until Ctrl-C.
        chunk: Samples to send at a time, as a bursty bridge does.
        trials: Send the file's trials and labels. Turn it off to rehearse an experiment that marks its own.
    """
    from ..streams.live.replay import Replay
    from ..streams.readers.read import read_recording

    recording = read_recording(file, source.load().unlabelled())
    player = Replay(recording, name=name, speed=speed, loop=loop, chunk=chunk, trials=trials)
    print(
        f"Replaying {len(recording.x):,} samples at {player.rate_hz:.0f} Hz as {name!r}, "
        f"which takes {player.duration_s:.0f} s. Waiting for a consumer, such as `gazetask serve`.",
        flush=True,
    )
    with show_progress() as progress:
        player.run(progress)
    print("Every sample was sent.")
