"""A recording in memory, whatever file it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..decoder.errors import InputError
from ..decoder.geometry import Screen
from ..decoder.jit import Floats, Ints


@dataclass(frozen=True)
class Trial:
    """Samples `start` up to, but not including, `stop`. Decoding starts afresh with each.

    `id` is the file's own value, and empty for samples outside any trial. Pieces of one trial
    share an id. `variables` holds what else the file says of it, such as session or stimulus.
    """

    start: int
    stop: int
    id: str = ""
    label: str | None = None
    participant: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    later_labels: tuple[tuple[int, str], ...] = ()  # each from its sample on. Training gets pieces instead


@dataclass(frozen=True)
class Recording:
    """One gaze trace in file order, on the file's own clock. Lost gaze and absent pupil are NaN.

    `unit` is "px", "deg" (from the centre, y down), or words for units that can't be decoded.
    `trials` covers every sample, in order. `skipped` counts, by reason, what the reader left out.
    """

    name: str
    time_us: Ints
    x: Floats
    y: Floats
    pupil: Floats
    unit: str
    screen: Screen | None
    trials: tuple[Trial, ...]
    skipped: Mapping[str, int] = field(default_factory=dict)
    refusal: str = ""  # why it can be inspected but not decoded, with the cure

    @property
    def time_s(self) -> Floats:
        return self.time_us / 1e6

    def samples(self, start: int = 0, stop: int | None = None) -> tuple[Floats, Floats, Floats, Floats]:
        """time_s, x, y and pupil, as `Decoder.push` takes them."""
        part = slice(start, stop)
        return self.time_us[part] / 1e6, self.x[part], self.y[part], self.pupil[part]

    def geometry(self) -> Screen | None:
        """The screen to decode with, or None for gaze in degrees. Refuses what can't be decoded."""
        if self.refusal:
            raise InputError(self.refusal)
        if self.unit == "deg":
            return None
        if self.unit != "px":
            raise InputError(f"{self.name} has gaze in {self.unit}, which can't be turned into degrees.")
        if self.screen is None:
            raise InputError(
                f"{self.name} has gaze in pixels but no screen size.\n"
                "Add [screen] to your study file, or pass --screen."
            )
        return self.screen
