"""The study file."""

from pathlib import Path

import msgspec

from ..decoder.geometry import Screen


class Study(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    files: tuple[str, ...] = ()
    label: str | None = None
    screen: Screen | None = None
    folder: str = "."

    def unlabelled(self) -> "Study":
        """The same settings, for a file that need not have labels."""
        return msgspec.structs.replace(self, label=None)

    def paths(self) -> list[Path]:
        return sorted(path for pattern in self.files for path in Path(self.folder).glob(pattern))


def load_study(path: str | Path) -> Study:
    study = msgspec.toml.decode(Path(path).read_bytes(), type=Study)
    return msgspec.structs.replace(study, folder=str(Path(path).parent))
