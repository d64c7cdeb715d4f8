"""The peer stack, as a lab would put it together: MNE-LSL, pymovements' I-VT, SciPy, scikit-learn, pyzmq.

As a program, it decodes the named streams: python -m benchmarks.peer NAME...
"""

import sys
import time
from functools import cache

import numpy as np
import zmq
from pymovements.events import ivt
from pymovements.transforms.numpy import pos2vel
from scipy.stats import skew
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from .common import SCREEN

WINDOW, HOP = 6000, 100
POLL_S = 0.0005


def to_degrees(gaze_px: np.ndarray) -> np.ndarray:
    return np.degrees(np.arctan((gaze_px - np.array(SCREEN.size_px) / 2) / SCREEN.distance_px))


def fixations(gaze_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """First and last samples."""
    velocities = pos2vel(gaze_deg, 1000, method="smooth")
    frame = ivt(velocities, minimum_duration=50, velocity_threshold=30).frame
    return frame["onset"].to_numpy(), frame["offset"].to_numpy()


@cache
def _model() -> LinearDiscriminantAnalysis:
    """Fitted to noise, since only its speed counts."""
    features = np.random.default_rng(0).normal(size=(300, 7))
    return LinearDiscriminantAnalysis().fit(features, np.arange(300) % 3)


def decode(gaze_px: np.ndarray) -> np.ndarray:
    """One window to probabilities, by Kardan's seven features."""
    gaze_deg = to_degrees(gaze_px)
    first, last = fixations(gaze_deg)
    features = [len(first)] + [0.0] * 6
    if len(first) > 3:
        amplitudes = np.linalg.norm(gaze_deg[first[1:]] - gaze_deg[last[:-1]], axis=1)
        features[1:] = [f(values) for values in (last - first, amplitudes) for f in (np.mean, np.std, skew)]
    return _model().predict_proba(np.nan_to_num([features]))[0]


def serve(names: list[str]) -> None:
    """MNE-LSL copies its whole buffer at each pull, so it pulls only when a hop's samples are all there."""
    import mne_lsl

    mne_lsl.set_log_level("ERROR")
    socket = zmq.Context().socket(zmq.PUB)
    decode(np.full((WINDOW, 2), 100.0))
    print(f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}", flush=True)
    streams = [mne_lsl.stream.StreamLSL(WINDOW / 1000, name=name).connect(None, timeout=30) for name in names]
    while True:
        due = [stream for stream in streams if stream._inlet.samples_available >= HOP]
        for stream in due:
            stream.acquire()
            gaze_px, stamps = stream.get_data(picks=[1, 2])
            message = {"lsl_time": stamps[-1], "probabilities": decode(gaze_px.T).tolist()}
            socket.send_string(f"prediction.{stream.name}", zmq.SNDMORE)
            socket.send_json(message)
        if not due:
            time.sleep(POLL_S)


if __name__ == "__main__":
    serve(sys.argv[1:])
