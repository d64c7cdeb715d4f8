"""What an evaluation is asked to do, and where its fits run. Importing this loads no numerical library."""

from dataclasses import dataclass
from pathlib import Path

from ..decoder.errors import InputError
from ..decoder.settings import MAX_WINDOW_S, MIN_WINDOW_S, WINDOW_S, check_seconds

ANALYSES = ("kardan", "cole")
MAX_COUNT = 100_000


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that decides the results. docs/evaluation.md explains each setting."""

    kinds: tuple[str, ...] = ()  # none: the default kind
    split: str = "participant"  # or "trial", "within", "cole", or a column
    folds: int | None = None
    repeats: int | None = None
    window_s: float = WINDOW_S
    whole_trials: bool = False
    epochs: int | None = None
    seed: int = 0
    permutations: int = 0  # with every fold refitted
    analyses: tuple[str, ...] = ()
    response_time: tuple[str, str] | None = None  # the task and the column for Kardan's control
    simulations: int = 100  # of that control

    def __post_init__(self) -> None:
        check_seconds("window", self.window_s, MIN_WINDOW_S, MAX_WINDOW_S)
        least = {"folds": 2, "repeats": 1, "epochs": 1, "permutations": 0, "simulations": 1}
        for name, low in least.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= MAX_COUNT:
                raise InputError(f"--{name} must be from {low} to {MAX_COUNT}, got {value}.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be from 0 to {2**31 - 1}, got {self.seed}.")
        if self.folds and self.split in ("within", "cole"):
            raise InputError(f"The {self.split} split draws at random and has no --folds. Set --repeats.")
        for name in self.analyses:
            if name not in ANALYSES:
                raise InputError(f"There is no analysis {name!r}. Choose from {', '.join(ANALYSES)}.")


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where the fits run."""

    jobs: int | None = None  # processes; None starts them only where they would save time
    scheduler: str | None = None  # a Dask scheduler's address
    cache: Path | None = None  # keeps every fit; by default a long run's fits are kept until it ends

    def __post_init__(self) -> None:
        if self.jobs is not None and not 1 <= self.jobs <= 1024:
            raise InputError(
                f"--jobs must be from 1 to 1024, got {self.jobs}. Leave it out to have it chosen."
            )
