"""Many fits: in this process, in several, or on a Dask cluster."""

import time
import warnings
from collections.abc import Generator
from contextlib import ExitStack, closing
from typing import Any, Self

import joblib

from ..decoder.errors import InputError
from ..models.fitting import Progress, Windows
from .folds import Method, Outcome, run_fold
from .plan import Workers
from .saved import SavedFits
from .splits import Fold

CONNECT_S = 10.0
WORTH_WORKERS_S = 15.0
"""Workers take seconds to import their libraries, so less work than this is done without them."""
WORKERS_BYTES, WORKER_BYTES = 8e9, 4e8
"""The memory that all unasked-for workers may take, and what one takes without its windows."""


class Runner(ExitStack):
    def __init__(self, workers: Workers, progress: Progress) -> None:
        super().__init__()
        self._workers, self._progress, self._saved = workers, progress, SavedFits(workers.cache)
        self.fitted = self.resumed = 0

    def __enter__(self) -> Self:
        if self._workers.scheduler:
            self.enter_context(_connect(self._workers.scheduler))
        self.push(lambda error, *_: None if error else self._saved.finish())
        return self

    def run(self, windows: Windows, method: Method, folds: list[Fold], stage: str) -> list[Outcome]:
        """The outcome of each fold, in order. Those that an earlier run saved are not fitted again."""
        paths = self._saved.paths(windows, method, folds)
        outcomes = {i: outcome for i, path in enumerate(paths) if (outcome := self._saved.load(path))}
        waiting = {i: fold for i, fold in enumerate(folds) if i not in outcomes}
        self.resumed, self.fitted = self.resumed + len(outcomes), self.fitted + len(waiting)

        def progress(step: str = "", done: int = 0, total: int = 0) -> None:
            self._progress(
                f"{stage} ({step}: {done} of {total})" if step else stage, len(outcomes), len(folds)
            )

        progress()
        with closing(self._fit(windows, method, waiting, progress)) as finished:
            for i, outcome in finished:
                outcomes[i] = outcome
                self._saved.save(paths[i], outcome)
                progress()
        return [outcomes[i] for i in range(len(folds))]

    def _fit(
        self, windows: Windows, method: Method, waiting: dict[int, Fold], progress: Progress
    ) -> Generator[tuple[int, Outcome]]:
        jobs, scheduler, times_s = self._workers.jobs, self._workers.scheduler, []
        while waiting and not scheduler and (jobs or 1) == 1:
            i, start = next(iter(waiting)), time.monotonic()
            yield i, run_fold(windows, method, waiting.pop(i), progress)
            times_s.append(time.monotonic() - start)
            # The first fit pays for imports, so it says little about the rest.
            if jobs is None and len(times_s) == 3 and min(times_s) * len(waiting) > WORTH_WORKERS_S:
                room = int(WORKERS_BYTES // (WORKER_BYTES + 2 * windows.inputs.nbytes))
                jobs = max(1, min(joblib.cpu_count(), len(waiting), room))
        if not waiting:
            return
        backend = {"backend": "dask", "scatter": [windows]} if scheduler else {"backend": "loky"}
        with joblib.parallel_config(**backend), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*tasks .* cancelled")  # joblib's remark on Ctrl-C
            parallel = joblib.Parallel(-1 if scheduler else jobs, return_as="generator_unordered")
            yield from parallel(joblib.delayed(_numbered)(i, windows, method, f) for i, f in waiting.items())


def _numbered(number: int, windows: Windows, method: Method, fold: Fold) -> tuple[int, Outcome]:
    return number, run_fold(windows, method, fold)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError("--scheduler needs Dask. Install gazetask with its `cluster` extra.") from None
    try:
        return Client(address, timeout=CONNECT_S)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` printed."
        ) from None
