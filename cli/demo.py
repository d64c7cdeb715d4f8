import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ..decoder.errors import InputError
from ..decoder.settings import check_seconds
from ..streams.live.messages import Prediction

if TYPE_CHECKING:
    from ..streams.live.client import Subscriber

TRIAL_S, ROUNDS = 10.0, 20
"""The viewer does the tasks in turn, and starts again after so many rounds."""
MAX_SECONDS = 86_400
START_S = 30.0
BAR = 10


def demo(*, seconds: float = 30.0, monitor: str | None = None) -> None:
    """Watch simulated gaze being decoded live. Needs no tracker or data.

    Args:
        seconds: How long to stream.
        monitor: Also show it on a web page at HOST:PORT, such as 127.0.0.1:8000.
    """
    check_seconds("demo's length", seconds, 1, MAX_SECONDS)
    print("This gaze is simulated, and much easier to decode than real gaze.")
    print("Training on six simulated viewers. The first run also compiles, which takes a while.", flush=True)

    from ..monitor.process import monitor_process
    from ..streams.live.client import Subscriber
    from ..streams.live.lsl import confine_to_loopback, new_source_id
    from ..streams.live.replay import Replay
    from ..streams.live.service import Service
    from ..streams.simulate import TASKS, simulate_recording, simulate_study
    from ..streams.study import Streams, Study
    from ..training.fit import train

    confine_to_loopback()
    model = train(simulate_study(people=6, rate_hz=500), notes="Trained and scored on simulated gaze.")
    viewer = simulate_recording(TASKS * ROUNDS, trial_s=TRIAL_S, pause_s=0, rate_hz=500, participant="S07")
    source = new_source_id()  # a name of its own, so that two demos don't meet
    study = Study(streams=Streams(f"name={source},alias=demo", markers=f"{source}-markers"))
    with ExitStack() as stack:
        service = stack.enter_context(Service(model, study=study, publish="tcp://127.0.0.1:*"))
        subscriber = stack.enter_context(Subscriber(service.address, topics=("prediction",)))
        print(f"A new viewer streams over LSL. Predictions go out over ZeroMQ at {service.address}.")
        if monitor is not None:
            print(f"Watch at {stack.enter_context(monitor_process(service.address, monitor))}")
        stack.enter_context(Replay(viewer, name=source, loop=True).in_background())
        _show(_listen(subscriber, seconds), TASKS)


def _listen(subscriber: "Subscriber", seconds: float) -> Iterator[Prediction]:
    while isinstance(message := subscriber.receive(START_S), Prediction):
        yield message
        if message.time_s + 0.01 >= seconds:
            return
    raise InputError(
        "No prediction came. Check that a firewall lets programs on this machine reach each other."
    )


def _show(predictions: Iterable[Prediction], tasks: tuple[str, ...]) -> None:
    """A row each second, then how often the decision was right."""
    print(
        f"\n{'time':>6}  {'true task':<10} {'decoded':<13}" + "".join(f"{task:<{BAR + 6}}" for task in tasks)
    )
    full, empty = "█·" if sys.stdout.encoding.lower() == "utf-8" else "#."
    hops = decided = right = shown_s = 0
    for prediction in predictions:
        hops += 1
        decided += prediction.task is not None
        right += prediction.task is not None and prediction.task == prediction.label
        if (second := int(prediction.time_s + 0.01)) > shown_s:
            shown_s = second
            decoded = prediction.task or f"({prediction.state.replace('_', ' ')})"
            bars = (
                f"{full * round(BAR * (p := prediction.belief[task])):{empty}<{BAR}}{p:5.0%}"
                for task in tasks
            )
            print(f"{second:4} s  {prediction.label or '':<10} {decoded:<13}{' '.join(bars)}", flush=True)
    if decided:
        print(f"\nDecided {decided / hops:.0%} of the time, and right in {right / decided:.0%} of that.")
    else:
        print("\nThat was too short for a decision. Give it more --seconds.")
