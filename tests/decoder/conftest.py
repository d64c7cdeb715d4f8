import numpy as np
import pytest


@pytest.fixture(scope="session")
def staircase():
    """Makes gaze in degrees that rests for 0.3 s and then jumps 5 degrees right or left in 40 ms."""

    def make(rate_hz=1000, seconds=8.0, noise_deg=0.01, seed=0):
        time_s = np.arange(round(seconds * rate_hz)) / rate_hz
        cycle, phase_s = np.divmod(time_s, 0.34)
        flight = (1 - np.cos(np.pi * np.clip((phase_s - 0.3) / 0.04, 0, 1))) / 2
        x = 5 * np.where(cycle % 2, 1 - flight, flight)
        noise = np.random.default_rng(seed).normal(0, noise_deg, (2, len(x)))
        return time_s, x + noise[0], noise[1]

    return make
