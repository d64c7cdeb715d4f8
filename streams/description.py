"""What an LSL stream says of itself. A live stream and an XDF file's stream header hold the same XML."""

from dataclasses import dataclass
from xml.etree import ElementTree

import msgspec

from ..decoder.errors import InputError
from ..decoder.geometry import Screen

MARKERS_PREFIX = "gazetask-markers-of-"


@dataclass(frozen=True)
class Channel:
    """The fields of the XDF convention. Any may be empty."""

    label: str = ""
    eye: str = ""
    type: str = ""
    unit: str = ""


@dataclass(frozen=True)
class Description:
    name: str
    type: str
    format: str  # float32, double64, string, int8, int16, int32 or int64
    declared_rate_hz: float  # often false
    source_id: str
    host: str
    uid: str  # new each time that the source starts
    channels: tuple[Channel, ...]
    screen: Screen | None
    xml: str

    def __str__(self) -> str:
        return f"{self.name!r} on {self.host!r} (source id {self.source_id!r})"

    @property
    def is_gaze(self) -> bool:
        return self.type.casefold() == "gaze" and self.format != "string"

    def has_markers_for(self, gaze: "Description | None", name: str | None = None) -> bool:
        """Whether these are markers that concern `gaze`: the named ones, or all but another source's own."""
        if self.format != "string":
            return False
        if self.source_id.startswith(MARKERS_PREFIX) and (
            gaze is None or self.source_id != markers_id(gaze.source_id)
        ):
            return False
        return self.name == name if name else self.type.casefold() in ("markers", "marker")


def markers_id(gaze_source_id: str) -> str:
    """The source id by which a marker stream says that it concerns one gaze stream only."""
    return MARKERS_PREFIX + gaze_source_id


def screen_fields(screen: Screen) -> dict[str, str]:
    """The children of `desc/screen`: the study file's keys, with JSON values such as `[1024, 768]`."""
    return {key: msgspec.json.encode(value).decode() for key, value in msgspec.to_builtins(screen).items()}


def describe(xml: str) -> Description:
    """Read a stream's XML."""
    try:
        info = ElementTree.fromstring(xml)
        count, rate_hz = int(_text(info, "channel_count")), float(_text(info, "nominal_srate") or 0)
        if not 0 < count <= 100_000:
            raise ValueError(f"it declares {count} channels")
        channels = [
            Channel(*(_text(channel, key) for key in ("label", "eye", "type", "unit")))
            for channel in info.iterfind("desc/channels/channel")
        ]
        fields = {child.tag: msgspec.json.decode(child.text or "") for child in info.iterfind("desc/screen/*")
                  if child.tag in Screen.__struct_fields__}  # fmt: skip
        screen = msgspec.convert(fields, Screen) if fields else None
    except (ElementTree.ParseError, ValueError, msgspec.MsgspecError) as error:
        raise InputError(f"A stream's description can't be read: {error}.") from None
    if not any(channel.label or channel.type for channel in channels):
        # Neurobooth lists its labels as JSON, or as a Python list.
        names = _text(info, "desc/column_names").strip("[]").split(",")
        channels = [Channel(name.strip(" \"'\n")) for name in names]
    return Description(
        _text(info, "name"), _text(info, "type"), _text(info, "channel_format"), rate_hz,
        _text(info, "source_id"), _text(info, "hostname"), _text(info, "uid"),
        tuple((channels + [Channel()] * count)[:count]), screen, xml,
    )  # fmt: skip


def _text(element: ElementTree.Element, path: str) -> str:
    return element.findtext(path, "").strip()
