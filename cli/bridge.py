import time
from contextlib import closing

from ..decoder.errors import InputError
from .options import parse_screen

POLL_S, REPORT_S = 0.001, 10.0


def bridge(
    address: str,
    /,
    *,
    name: str = "EyeLink",
    screen: str | None = None,
    record: bool = False,
) -> None:
    """Send an EyeLink's samples over LSL. Tested on a fake tracker only.

    Args:
        address: The tracker's address, which is 100.1.1.1 unless your lab changed it.
        name: The stream's name.
        screen: In place of the tracker's geometry: 1920x1080,53x30cm,60cm or 1920x1080,48x28deg.
        record: Start the tracker, where no experiment does. Without it the bridge only listens in.
    """
    from ..streams.live.eyelink import EyeLinkBridge, open_tracker

    geometry = None if screen is None else parse_screen(screen)
    with (
        open_tracker(address, record=record) as tracker,
        closing(EyeLinkBridge(tracker, name=name, screen=geometry)) as link,
    ):
        print(f"Connected. The stream {name!r} appears once the tracker records gaze.", flush=True)
        reported = time.monotonic()
        while tracker.isConnected():
            link.pump()
            time.sleep(POLL_S)
            if time.monotonic() - reported > REPORT_S:
                reported = time.monotonic()
                print(f"{link.samples:,} samples, {link.overflows} overflows of the link.", flush=True)
        link.pump()
    raise InputError(
        f"The link to the tracker closed after {link.samples:,} samples.\n"
        "If the experiment is not over, check the cable and start the bridge again."
    )
