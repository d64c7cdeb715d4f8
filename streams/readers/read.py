"""Any supported file to a recording."""

from pathlib import Path

import numpy as np
import polars as pl

from ..recording import Recording, Trial
from ..study import Study


def read_recording(path: str | Path, study: Study | None = None) -> Recording:
    study, path = study or Study(), Path(path)
    table = pl.read_csv(path, infer_schema_length=None if path.stat().st_size < 1e6 else 10000)
    unit = "px" if "x_px" in table else "deg"
    column = lambda name: (
        table[name].cast(pl.Float64).to_numpy() if name in table else np.full(len(table), np.nan)
    )
    ids = table["trial"].to_numpy() if "trial" in table else np.zeros(len(table))
    edges = [0, *(np.flatnonzero(np.diff(ids)) + 1).tolist(), len(table)]
    trials = tuple(
        Trial(
            a,
            b,
            str(ids[a]) if "trial" in table else "",
            table[study.label][a] if study.label else None,
            path.name.split(".")[0],
        )
        for a, b in zip(edges, edges[1:])
    )
    time_us = np.round(column("time_ms") * 1e3).astype(np.int64)
    return Recording(
        path.name,
        time_us,
        column(f"x_{unit}"),
        column(f"y_{unit}"),
        column("pupil"),
        unit,
        study.screen,
        trials,
    )
