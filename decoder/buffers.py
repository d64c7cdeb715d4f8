"""The preallocated records that the kernels share. Times are microseconds from the segment's start."""

import numpy as np

KINDS = ("fixation", "saccade", "pso", "blink", "lost")
FIXATION, SACCADE, PSO, BLINK, LOST = range(len(KINDS))

MIN_RATE_HZ, MAX_RATE_HZ = 20.0, 2500.0
"""Measured rates that can be decoded: trackers of 25 to 2000 Hz, with room for drift."""
MIN_INTERVAL_US = 200
"""A sample that follows sooner than this is a repeat. It bounds what a window can hold."""
MAX_GAP_US = 500_000
"""A longer jump in time, either way, starts a new segment."""
GAP_PERIODS = 1.75
"""A step of this many periods has skipped a sample."""
FINAL_AFTER_US = 80_000
"""A sample's kind may be revised until it is this old."""
FRAME_RATE_HZ = 30
INTERVALS = 32
"""How many of the latest intervals between samples the period is measured from."""

SAMPLE = np.dtype(
    [
        ("time_us", "i8"),
        ("x_deg", "f4"),  # NaN where lost, but interpolated across dropouts too short for a blink
        ("y_deg", "f4"),
        ("pupil", "f4"),  # in the tracker's units; NaN where lost or absent
        ("speed_deg_s", "f4"),
        ("lost_so_far", "u4"),  # wraps round, so only differences have meaning
        ("kind", "u1"),
        ("lost", "?"),
    ],
    align=True,
)

EVENT = np.dtype(
    [
        ("onset_us", "i8"),
        ("offset_us", "i8"),  # exclusive
        ("x_deg", "f8"),  # the mean position
        ("y_deg", "f8"),
        ("dx_deg", "f8"),  # from start to end
        ("dy_deg", "f8"),
        ("peak_speed_deg_s", "f8"),
        ("kind", "u1"),
    ],
    align=True,
)

FRAME = np.dtype([("time_us", "i8"), ("x_deg", "f8"), ("y_deg", "f8")])
"""Mean gaze over 1/30 s: the trace as any supported tracker could give it. NaN in a blink."""

STATE = np.dtype(
    [
        # The clock.
        ("origin_us", "i8"),  # the segment's first sample, on the source's clock
        ("received", "i8"),  # samples taken in this segment
        ("dropped", "i8"),  # repeats and short steps back, in all segments
        ("seen_us", "i8"),  # the last sample that was not lost
        ("period_us", "f8"),
        ("intervals_us", "f8", INTERVALS),
        ("next_hop_us", "i8"),
        # Cursors into the samples, each at or behind the one above.
        ("stored", "i8"),
        ("cleaned", "i8"),
        ("classified", "i8"),
        ("final", "i8"),
        ("oldest", "i8"),
        # The detector.
        ("tuned_period_us", "f8"),
        ("reach", "i8"),  # samples to each side that a velocity is taken over, at that period
        ("phase", "u1"),
        ("phase_us", "i8"),  # when the saccade or the loss ended
        ("moving_us", "i8"),  # when the eye last moved fast
        ("noise_deg_s", "f8"),
        ("noise_samples", "i8"),
        ("peak_vx", "f8"),
        ("peak_vy", "f8"),
        ("peak_deg_s", "f8"),
        ("onset_us", "i8"),  # of the saccade
        ("onset_x_deg", "f8"),
        ("onset_y_deg", "f8"),
        # Finished events and frames. The one after the last is being built.
        ("events", "i8"),
        ("oldest_event", "i8"),
        ("event_samples", "i8"),
        ("frames", "i8"),
        ("oldest_frame", "i8"),
        ("frame_samples", "i8"),
        ("next_frame_us", "f8"),
    ],
    align=True,
)
