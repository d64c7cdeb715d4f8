"""A whole study in PsychoPy. Beside PsychoPy it needs only pylsl and pyzmq, and not gazetask.

Collect training data from each participant in turn, and then `gazetask init` and `gazetask train`:

    gazetask serve --record P01.xdf
    python psychopy_experiment.py collect P01

Calibrate the model to a new participant, and then adapt the display to what they are doing:

    gazetask serve model.onnx --record P21.xdf
    python psychopy_experiment.py adapt P21

Escape ends the experiment. The scenes are coloured shapes: put your own stimuli in `make_scene`.
"""

import argparse
import json
import random
import time

import pylsl
import zmq
from psychopy import core, event, visual

INSTRUCTIONS = {
    "search": "Search for a small letter T.",
    "memorize": "Memorize the picture.",
    "rate": "Decide how much you like the picture.",
}
OFFERS = {
    "search": "Searching? The T is inside the ring.",
    "memorize": "Memorizing? Take your time: the picture will stay.",
    "rate": "Judging it? You can rate it in a moment.",
}
FRESH_S = 0.5  # an older prediction is not acted on


class Service:
    """A running `gazetask serve`: its predictions and its commands."""

    def __init__(self, address):
        self.context = zmq.Context()
        self.context.linger = 0
        self.messages = self.context.socket(zmq.SUB)
        self.messages.connect(address)
        self.messages.subscribe("status.")
        self.messages.subscribe("prediction.")
        self.status, self.prediction = None, None
        self.wait_until(lambda status: True, f"No service answers at {address}. Start `gazetask serve`.")

    def receive(self):
        """Take all messages that are waiting. It never blocks, so it is safe in a frame loop."""
        while self.messages.poll(0):
            topic, body = self.messages.recv_multipart()
            if topic.startswith(b"status."):
                self.status = json.loads(body)
            else:
                self.prediction = json.loads(body)

    def task(self):
        """The decision in this trial, if there is a fresh one. The service must run on this machine."""
        self.receive()
        latest = self.prediction
        if latest and latest["trial"] and pylsl.local_clock() - latest["lsl_time"] < FRESH_S:
            return latest["task"]
        return None

    def wait_until(self, condition, problem, timeout_s=15):
        deadline = time.monotonic() + timeout_s
        while not (self.status and condition(self.status)):
            if time.monotonic() > deadline:
                raise SystemExit(problem)
            self.messages.poll(100)
            self.receive()

    def command(self, name, **arguments):
        """Send a command and wait for the reply, so call it between trials."""
        with self.context.socket(zmq.REQ) as socket:
            socket.connect(self.status["commands"])
            socket.send_json({"command": name, **arguments})
            reply = socket.recv_json() if socket.poll(30_000) else {"ok": False, "error": "no reply"}
        if not reply["ok"]:
            raise SystemExit(f"The command {name} failed: {reply['error']}")


def make_scene(window):
    """The things to draw, and where the T is."""

    def somewhere():
        return random.uniform(-0.55, 0.55), random.uniform(-0.36, 0.42)

    shapes = [
        visual.Polygon(
            window,
            edges=random.choice([3, 4, 6, 32]),
            radius=random.uniform(0.02, 0.07),
            pos=somewhere(),
            fillColor=[random.uniform(-0.8, 0.8) for _ in range(3)],
            lineColor=None,
        )
        for _ in range(50)
    ]
    letters = [visual.TextStim(window, letter, pos=somewhere(), height=0.02) for letter in "L" * 20 + "T"]
    return shapes + letters, letters[-1].pos


def frames(window, stimuli, seconds):
    """Show `stimuli`, and yield before each flip, so that the caller can draw on top."""
    timer = core.CountdownTimer(seconds)
    while timer.getTime() > 0:
        for stimulus in stimuli:
            stimulus.draw()
        yield
        window.flip()
        if event.getKeys(["escape"]):
            raise SystemExit("Ended with Escape.")


def tell(window, text, seconds=2):
    for _ in frames(window, [visual.TextStim(window, text, height=0.045, wrapWidth=1.1)], seconds):
        pass


def trial(window, markers, stimuli, seconds, label=None):
    """One marked trial. Yields each frame. The markers go out on the flip that shows the scene."""
    window.callOnFlip(markers.push_sample, ["trial_start"])
    if label:
        window.callOnFlip(markers.push_sample, [f"label {label}"])
    try:
        yield from frames(window, stimuli, seconds)
    finally:
        markers.push_sample(["trial_end"])


def instructed_trials(window, markers, service, repeats, seconds):
    """Each task equally often, in a random order."""
    tasks = list(INSTRUCTIONS) * repeats
    random.shuffle(tasks)
    for task in tasks:
        scene, _ = make_scene(window)
        tell(window, INSTRUCTIONS[task])
        for _ in trial(window, markers, scene, seconds, task):
            service.receive()


def adaptive_trial(window, markers, service, seconds):
    """The participant chooses what to do, and the display offers what fits."""
    scene, target = make_scene(window)
    offers = {
        name: visual.TextStim(window, text, pos=(0, -0.46), height=0.035) for name, text in OFFERS.items()
    }
    ring = visual.Circle(window, radius=0.12, pos=target, fillColor=None, lineColor="white", lineWidth=3)
    tell(window, "Search, memorize or judge the picture, as you like.")
    shown = None
    for _ in trial(window, markers, scene, seconds):
        task = service.task()
        if task != shown:
            shown = task
            markers.push_sample([f"offer={task or 'none'}"])  # so that the recording holds what was shown
            print(f"offer: {task}", flush=True)
        if task in offers:
            offers[task].draw()
        if task == "search":
            ring.draw()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("phase", choices=["collect", "adapt"])
    parser.add_argument("participant")
    parser.add_argument("--trials", type=int, default=10, help="of each task to collect, or adaptive ones")
    parser.add_argument("--calibration", type=int, default=3, help="trials of each task to calibrate on")
    parser.add_argument("--seconds", type=float, default=8, help="the length of a trial")
    parser.add_argument("--address", default="tcp://127.0.0.1:5556", help="where the service publishes")
    options = parser.parse_args()

    info = pylsl.StreamInfo("experiment", "Markers", 1, 0, "string", f"experiment-{options.participant}")
    markers = pylsl.StreamOutlet(info)
    service = Service(options.address)
    service.wait_until(
        lambda status: "experiment" in status["markers"], "The service doesn't hear the markers."
    )
    service.wait_until(lambda status: status["state"] != "no_signal", "No gaze arrives. Start the tracker.")
    if options.phase == "collect" and not service.status["recording"]:
        raise SystemExit("The service is not recording. Start it with --record.")
    service.command("participant", id=options.participant)

    window = visual.Window(fullscr=True, units="height", color=-0.2, checkTiming=False)
    try:
        if options.phase == "collect":
            instructed_trials(window, markers, service, options.trials, options.seconds)
        else:
            service.command("start_calibration")
            instructed_trials(window, markers, service, options.calibration, options.seconds)
            tell(window, "One moment.", 1)
            service.command("finish_calibration")
            for _ in range(options.trials):
                adaptive_trial(window, markers, service, options.seconds)
        tell(window, "Thank you.")
    finally:
        window.close()


if __name__ == "__main__":
    main()
