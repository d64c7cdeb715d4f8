"""Timings of gazetask beside its peers. `python -m benchmarks` runs them all."""
