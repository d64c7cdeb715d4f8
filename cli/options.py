"""Flags that say how a file or stream is read."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from cyclopts import Parameter

from ..decoder.errors import InputError
from ..decoder.geometry import Screen
from ..streams.study import Columns, Study, load_study

NUMBER = r"(\d+(?:\.\d+)?)"
SIZE = f"{NUMBER}x{NUMBER}"


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    study: Path | None = None
    """A study file, which lends its screen and columns."""
    screen: str | None = None
    """The screen: 1920x1080,53x30cm,60cm (pixels, size, distance) or 1920x1080,48x28deg."""
    columns: str | None = None
    """Which column or channel is which, as in [columns]: time=t,time_unit=s,x=gx,y=gy,unit=px."""
    eye: Literal["both", "left", "right"] | None = None
    """The eye to use where there are two. The default is both."""

    def load(self, study: Study | None = None) -> Study:
        """The study file's settings, or those of `study`, with the flags laid over them."""
        study = study or (load_study(self.study) if self.study else Study())
        return msgspec.structs.replace(
            study,
            screen=study.screen if self.screen is None else parse_screen(self.screen),
            columns=study.columns if self.columns is None else _parse_columns(self.columns, study.columns),
            eye=self.eye or study.eye,
        )


def parse_screen(text: str) -> Screen:
    plain = re.sub(r"\s", "", text.lower()).replace("\N{MULTIPLICATION SIGN}", "x")
    found = re.fullmatch(f"{SIZE}(?:px)?,{SIZE}(?:deg|cm,{NUMBER}cm)", plain)
    if not found:
        raise InputError(
            f"--screen can't be {text!r}. Give pixels, size and viewing distance, as in\n"
            "1920x1080,53x30cm,60cm, or pixels and degrees, as in 1920x1080,48x28deg."
        )
    size_px, size = (float(found[1]), float(found[2])), (float(found[3]), float(found[4]))
    return Screen(size_px, size_cm=size, distance_cm=float(found[5])) if found[5] else Screen(size_px, size)


def _parse_columns(text: str, base: Columns) -> Columns:
    pairs = [[part.strip() for part in pair.split("=", 1)] for pair in text.split(",")]
    try:
        return msgspec.convert(msgspec.to_builtins(base) | dict(pairs), Columns, strict=False)
    except ValueError:
        raise InputError(
            f"--columns can't be {text!r}. Give pairs such as time=t,time_unit=s,x=gx,y=gy,unit=px.\n"
            f"The keys are {', '.join(Columns.__struct_fields__)}."
        ) from None
