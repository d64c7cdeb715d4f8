"""What every kind of model is fitted from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol, Self

from ..decoder.inputs import Recipe
from ..decoder.jit import Bools, Floats, Ints, Singles
from ..decoder.settings import CERTAINTY
from ..decoder.spec import Spec

if TYPE_CHECKING:
    import onnx

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


@dataclass(frozen=True)
class Windows:
    """Labelled windows with usable signal, in order of time. Every array has one row for each."""

    tasks: tuple[str, ...]
    spec: Spec
    inputs: Singles
    label: Ints  # indexes `tasks`
    person: Ints
    trial: Ints  # unique in the study; windows of one trial overlap, so a split keeps them together
    segment: Ints  # unique in the study
    end_s: Floats  # from the segment's start
    full: Bools  # False while the window was still filling

    def __len__(self) -> int:
        return len(self.label)

    def take(self, rows: Bools | Ints) -> Self:
        arrays = ("inputs", "label", "person", "trial", "segment", "end_s", "full")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})


@dataclass(frozen=True)
class FitOptions:
    """`epochs` caps a network's training. It stops early on `validation`, else on a part of its own data."""

    seed: int = 0
    epochs: int | None = None
    validation: Windows | None = None
    progress: Progress = silent


class Fitted(Protocol):
    """A model as fitting leaves it. It must survive pickling, since folds run in other processes."""

    @property
    def recipe(self) -> Recipe:
        """The recipe for live use, with whatever was fitted into it."""

    def prepare(self, inputs: Singles) -> Singles:
        """From the inputs that training keeps to those that `recipe` makes; often the same."""

    def predict(self, inputs: Singles) -> Singles:
        """From the inputs that training keeps to probabilities, (windows, tasks)."""

    def export(self) -> "onnx.ModelProto":
        """A graph from float32 `inputs`, with a free first axis, to `probabilities`."""


def certainty_of(fitted: Fitted) -> float:
    """The belief that decisions should need. A model that knows its own accuracy sets it to suit."""
    return float(getattr(fitted, "certainty", CERTAINTY))
