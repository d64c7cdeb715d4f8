import gc
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from ..decoder.errors import InputError
from ..streams.live.messages import ADDRESS, ANY_LOOPBACK_PORT, STATUS_INTERVAL_S
from .decoding import DecodingOptions
from .options import SourceOptions
from .status import show_status


def serve(
    model: Path | None = None,
    /,
    *,
    stream: tuple[str, ...] = (),
    markers: str | None = None,
    publish: str = ADDRESS,
    record: Path | None = None,
    outlet: bool = False,
    commands: str = ANY_LOOPBACK_PORT,
    folder: tuple[Path, ...] = (),
    monitor: str | None = None,
    source: SourceOptions = SourceOptions(),
    decoding: DecodingOptions = DecodingOptions(),
) -> None:
    """Decode live gaze and publish the predictions, until Ctrl-C.

    Args:
        model: A model file, or `starter`. Without one, gaze is only recorded.
        stream: The gaze stream's name, or pairs such as name=EyeLink,host=booth1,source_id=7,alias=left.
            Repeat it for several trackers. The default is the one stream of type Gaze.
        markers: The marker stream's name. The default is every stream of type Markers.
        publish: The ZeroMQ address to publish on.
        record: An XDF file to make, with gaze, markers, commands and predictions.
        outlet: Also send predictions over LSL, for LabRecorder.
        commands: The address to take commands on. Off loopback it needs GAZETASK_SECRET.
        folder: Where commands may read and save models. Repeat it for several.
        monitor: Also show it on a web page at HOST:PORT, such as 127.0.0.1:8000.
    """
    if model is None and record is None:
        raise InputError(
            "Give a model to decode with, such as `starter`, or --record FILE.xdf to collect gaze."
        )
    study, settings = source.load(), decoding.settings()
    if markers:
        study = msgspec.structs.replace(
            study, streams=msgspec.structs.replace(study.streams, markers=markers)
        )

    from ..models.model import load_model
    from ..streams.live.service import Service

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    service = Service(
        load_model(model) if model else None, streams=stream, study=study, settings=settings,
        publish=publish, commands=commands, folders=folder, record=record, outlet=outlet,
    )  # fmt: skip
    with suppress(KeyboardInterrupt), service, ExitStack() as stack:
        if monitor is not None:
            from ..monitor.process import monitor_process

            print(f"Watch at {stack.enter_context(monitor_process(service.address, monitor))}")
        gc.freeze()  # or a full collection, with all that the libraries hold, would now and then delay a hop
        print(f"Ready. Publishing on {service.address}; commands on {service.commands}.", flush=True)
        show = stack.enter_context(show_status())
        while True:
            show(service.status())
            service.wait(STATUS_INTERVAL_S)
    print(f"Stopped after {sum(status.samples for status in service.status()):,} samples.")
    for recorder in service.recorders:
        if recorder.problem:
            raise InputError(recorder.problem)
        print(
            f"Recorded {recorder.path}." if recorder.path.exists() else "Nothing came, so no file was kept."
        )
