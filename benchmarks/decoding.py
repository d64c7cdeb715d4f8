"""The decoder from Python, beside the peer stack, pymovements and REMoDNaV, on real gaze."""

import logging
import statistics
import time
import warnings

import numpy as np
from gazetask.decoder import Classifier, Decoder, detect_events
from gazetask.models import load_model

from . import peer
from .common import SCREEN, Row, columns, seconds, show


def hop_s(model: Classifier, minutes: int = 3) -> float:
    """The median time from 100 new samples to a belief, over the hops at which the model runs."""
    samples, decoder, times = columns(minutes), Decoder(model, screen=SCREEN), []
    for stop in range(peer.HOP, len(samples[0]), peer.HOP):
        chunk = [column[stop - peer.HOP : stop] for column in samples]
        start = time.perf_counter()
        (decision,) = decoder.push(*chunk)
        if decision.probabilities and stop >= peer.WINDOW:
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def peer_window_s() -> float:
    gaze_px = np.column_stack(columns(3)[1:3])
    windows = iter(np.lib.stride_tricks.sliding_window_view(gaze_px, peer.WINDOW, 0)[:: 3 * peer.HOP])
    return seconds(lambda: peer.decode(next(windows).T), 500)


def remodnav(x_px: np.ndarray, y_px: np.ndarray) -> None:
    from remodnav import EyegazeClassifier

    logging.disable(logging.WARNING)
    classifier = EyegazeClassifier(SCREEN.extent_deg[0] / SCREEN.size_px[0], 1000)
    with warnings.catch_warnings(action="ignore"):
        assert classifier(classifier.preproc(np.rec.fromarrays([x_px, y_px], names="x,y")))


def run() -> list[Row]:
    model = load_model("starter")
    ours, theirs = np.median([(hop_s(model), peer_window_s()) for _ in range(3)], axis=0)
    time_s, x_px, y_px, _ = columns(60)
    gaze_deg = peer.to_degrees(np.column_stack([x_px, y_px]))
    x_deg, y_deg = np.ascontiguousarray(gaze_deg.T)
    events = seconds(lambda: detect_events(time_s, x_deg, y_deg))
    ivt, remodnav_s = seconds(lambda: peer.fixations(gaze_deg)), seconds(lambda: remodnav(x_px, y_px), 1)
    return [
        Row(
            "One hop: 100 samples in, belief out",
            f"{ours * 1e6:.0f} µs",
            f"peer stack's window {theirs * 1e6:.0f} µs",
            f"{theirs / ours:.0f} times faster",
        ),
        Row(
            "Events in an hour of gaze",
            f"{events:.3f} s",
            f"pymovements' I-VT {ivt:.2f} s; REMoDNaV {remodnav_s:.0f} s",
            f"{ivt / events:.1f}; {remodnav_s / events:.0f} times faster",
        ),
    ]


if __name__ == "__main__":
    show(run())
