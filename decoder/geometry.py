"""From pixels on a flat screen to degrees of visual angle."""

import math

import msgspec

from .errors import InputError


class Screen(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A flat screen seen from opposite its centre. Give `size_deg`, or `size_cm` and `distance_cm`.

    Sizes are (width, height). Pixels count from the top left; degrees from the centre, y down.
    """

    size_px: tuple[float, float]
    size_deg: tuple[float, float] | None = None
    size_cm: tuple[float, float] | None = None
    distance_cm: float | None = None

    def __post_init__(self) -> None:
        physical = (self.size_cm is not None) + (self.distance_cm is not None)
        if physical != (2 if self.size_deg is None else 0):
            raise InputError("A screen needs size_px and either size_deg, or both size_cm and distance_cm.")
        for name in self.__struct_fields__:
            value = getattr(self, name)
            numbers = value if isinstance(value, tuple | list) else [value]
            if value is not None and not all(0 < number < math.inf for number in numbers):
                raise InputError(f"The screen's {name} must be positive, got {value}.")
        if self.size_deg is not None and max(self.size_deg) >= 180:
            raise InputError(f"The screen's size_deg must be under 180, got {self.size_deg}.")

    @property
    def extent_deg(self) -> tuple[float, float]:
        """Width and height in degrees, however they were given."""
        if self.size_deg is not None:
            return self.size_deg
        assert self.size_cm is not None and self.distance_cm is not None
        width, height = (2 * math.degrees(math.atan(cm / 2 / self.distance_cm)) for cm in self.size_cm)
        return width, height

    @property
    def distance_px(self) -> tuple[float, float]:
        """The viewing distance in pixel widths and in pixel heights."""
        x, y = (
            px / 2 / math.tan(math.radians(deg / 2))
            for px, deg in zip(self.size_px, self.extent_deg, strict=True)
        )
        return x, y
