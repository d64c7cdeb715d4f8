"""Flags that several commands share."""

from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter

from ..streams.study import Study, load_study


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    study: Path | None = None
    """A study file, which lends its screen and columns."""

    def load(self) -> Study:
        return load_study(self.study) if self.study else Study()
