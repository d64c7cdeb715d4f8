"""Which column of a table is which: from the study file, from a vendor's layout, or from the names."""

import re
from functools import lru_cache
from typing import NamedTuple

import msgspec

from ...decoder.errors import InputError
from ..spelling import fold, listing, suggest
from ..study import Columns, Study


class Layout(NamedTuple):
    name: str
    sign: str  # a column that only such a table has, beside its time and gaze
    columns: Columns
    other_unit: str = ""  # words for gaze that is not on a screen
    valid: tuple[str, float, float] | None = None  # gaze is lost unless this column lies in this range
    sensor: tuple[str, str] | None = None  # only rows with this value are samples
    message: tuple[str, ...] = ()  # columns that together make a message
    size_px: tuple[str, ...] = ()


def _both(**names: str) -> dict[str, str]:
    return {f"{side}_{role}": name.format(side) for role, name in names.items() for side in ("left", "right")}


def _columns(**roles: object) -> Columns:
    return msgspec.convert(roles, Columns)


_TOBII = _columns(
    time="Recording timestamp", x="Gaze point X", y="Gaze point Y", participant="Participant name",
    **_both(x="Gaze point {} X", y="Gaze point {} Y", pupil="Pupil diameter {}"),
)  # fmt: skip
_TOBII_ROWS = Layout("", "", _TOBII, sensor=("Sensor", "Eye Tracker"), message=("Event", "Event value"))
DATA_VIEWER = Layout(
    "Data Viewer sample report", "TIMESTAMP",
    _columns(
        time="TIMESTAMP", x="AVERAGE_GAZE_X", y="AVERAGE_GAZE_Y", pupil="AVERAGE_PUPIL_SIZE", unit="px",
        trial="TRIAL_INDEX", participant="RECORDING_SESSION_LABEL",
        **_both(x="{}_GAZE_X", y="{}_GAZE_Y", pupil="{}_PUPIL_SIZE"),
    ),
    message=("SAMPLE_MESSAGE",),
)  # fmt: skip
LAYOUTS = (
    DATA_VIEWER._replace(sign="RECORDING_SESSION_LABEL"),
    DATA_VIEWER._replace(sign="TRIAL_INDEX"),
    DATA_VIEWER._replace(sign="SAMPLE_MESSAGE"),
    _TOBII_ROWS._replace(name="Tobii Pro Lab (glasses)", sign="Gaze point 3D X", other_unit="scene-camera pixels"),
    _TOBII_ROWS._replace(
        name="Tobii Pro Lab", sign="Recording timestamp",
        size_px=("Recording resolution width", "Recording resolution height"),
    ),
    Layout(
        "Gazepoint", "BPOGX",
        Columns(time="TIME", x="BPOGX", y="BPOGY", left_pupil="LPD", right_pupil="RPD", unit="fraction"),
        valid=("BPOGV", 1, 1), message=("USER",),
    ),
    Layout(
        "Pupil Core surface", "x_norm", Columns("gaze_timestamp", "x_norm", "y_norm", unit="fraction", y_up=True),
        valid=("confidence", 0.6, 1),
    ),
    Layout(
        "Pupil Core", "norm_pos_x", Columns("gaze_timestamp", "norm_pos_x", "norm_pos_y", y_up=True),
        other_unit="fractions of the scene camera's image", valid=("confidence", 0.6, 1),
    ),
    Layout(
        "Pupil Cloud surface", "section id",
        Columns("timestamp", "gaze position on surface x", "gaze position on surface y", unit="fraction"),
    ),
    Layout(
        "Pupil Cloud", "worn", Columns("timestamp", "gaze x", "gaze y"),
        other_unit="scene-camera pixels", valid=("worn", 1, 1),
    ),
    Layout("GazeBase", "dP", Columns("n", "x", "y", "dP", time_unit="ms", unit="deg", y_up=True), valid=("val", 0, 0)),
)  # fmt: skip

REPORTS = {"CURRENT_FIX_": "fixation", "CURRENT_SAC_": "saccade", "IA_": "interest-area"}
"""Data Viewer's reports that hold no samples, by how their columns begin."""

UNITS = {
    "px": "px|pix|pixels?", "deg": "°|deg|degrees?|dva", "fraction": "norm|normali[sz]ed|fraction",
    "ms": "ms|msec|milliseconds?", "us": "[uµμ]s|microseconds?", "ns": "ns|nanoseconds?", "s": "s|sec|seconds?",
    "millimetres": "mm", "centimetres": "cm", "metres": "m", "radians": "rad|radians",
}  # fmt: skip
_FILLER = "(?:gaze|g|eye|position|pos|point|ofregard|por|coordinate|coord|screen)*"
_SIDES = {"": "", "left_": "(?:left|l)", "right_": "(?:right|r)"}
_NAMES = {
    "time": "(?:recording|(?:eye)?tracker|device|system|sample|gaze)?(?:time(?:stamp)?|t)s?(?:in)?",
    "trial": "trial(?:id|index|number|num|nr|no)?",
    "participant": "(?:participant|subject)(?:id|name|nr)?",
    **{
        prefix + role: f"{_FILLER}{side}{_FILLER}{core}|{_FILLER}{core}{side}"
        for prefix, side in _SIDES.items()
        for role, core in {
            "x": f"x{_FILLER}",
            "y": f"y{_FILLER}",
            "pupil": "pupil(?:size|diameter|area)?",
        }.items()
    },
}
GAZE = [prefix + axis for prefix in _SIDES for axis in "xy"]


@lru_cache(maxsize=1 << 14)
def parse_name(name: str) -> tuple[str, str | None]:
    """A column's name without case, spacing or unit, and the unit if it ends in one."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=CS)(?=[a-z])", " ", name[:200]).lower()
    bare = re.sub(r"[\[(].*", "", name)
    words, unit = re.findall(r"[^\W_]+|°", name), None
    if len(words) > 1:
        unit = next((unit for unit, forms in UNITS.items() if re.fullmatch(forms, words[-1])), None)
    return "".join(words[:-1] if unit and bare == name else re.findall(r"[^\W_]+", bare)), unit


def find_column(wanted: str, names: list[str]) -> str | None:
    """The column of that name, but for case and spaces."""
    return wanted if wanted in names else next((name for name in names if fold(name) == fold(wanted)), None)


def match_layout(names: list[str], study: Study) -> Layout:
    """The table's layout, with the names of its own columns. Those that it lacks are None."""
    preferred = ("px", "deg") if study.screen else ("deg", "px")
    order = {unit: rank for rank, unit in enumerate((*preferred, "fraction", "ms", "us", "ns", "s", None))}
    by_key: dict[str, str] = {}
    for name in sorted(names, key=lambda name: order.get(parse_name(name)[1], len(order))):
        by_key.setdefault(parse_name(name)[0], name)

    def own(name: str) -> str | None:
        return by_key.get(parse_name(name)[0])

    for layout in LAYOUTS:
        roles = {role: own(name) for role in _NAMES if (name := getattr(layout.columns, role))}
        if own(layout.sign) and roles["time"] and any(roles.get(role) for role in GAZE):
            if roles.get("left_x") or roles.get("right_x"):
                roles |= {"x": None, "y": None}
            break
    else:
        layout, roles = Layout("table", "", Columns()), {}
    for role, pattern in _NAMES.items():
        if not roles.get(role) and (role not in GAZE or not layout.sign):
            keys = [key for key in by_key if re.fullmatch(pattern, key)]
            roles[role] = (
                by_key[role if role in keys and role in ("trial", "participant") else keys[0]]
                if keys
                else None
            )
    return _with_mapping(
        layout._replace(columns=msgspec.structs.replace(layout.columns, **roles)), names, study
    )


def _with_mapping(layout: Layout, names: list[str], study: Study) -> Layout:
    """Lay the study's [columns] over a layout. Gaze that the study names is the only gaze."""
    given = msgspec.to_builtins(study.columns)
    given |= {role: find_column(given[role], names) for role in _NAMES if role in given}
    if any(role in given and given[role] != getattr(layout.columns, role) for role in GAZE):
        layout = layout._replace(other_unit="")
        given = {"unit": None, "y_up": False, **dict.fromkeys(GAZE), **given}
    if "unit" in given:
        layout = layout._replace(other_unit="")
    return layout._replace(columns=msgspec.structs.replace(layout.columns, **given))


def gaze_columns(columns: Columns, eye: str) -> dict[str, tuple[str, str]]:
    """The x and y columns of each eye, or of "gaze" where the table has merged them itself."""
    pairs = {
        prefix.rstrip("_") or "gaze": (getattr(columns, f"{prefix}x"), getattr(columns, f"{prefix}y"))
        for prefix in _SIDES
    }
    pairs = {side: pair for side, pair in pairs.items() if all(pair)}
    if "gaze" in pairs and eye not in pairs:
        return {"gaze": pairs["gaze"]}
    return {side: pair for side, pair in pairs.items() if side != "gaze"}


def has_samples(names: list[str], study: Study) -> bool:
    columns = match_layout(names, study).columns
    return bool(columns.time and gaze_columns(columns, study.eye))


def check_layout(file: str, names: list[str], study: Study) -> Layout:
    """As `match_layout`, but a table with no samples, or without a column that the study names, is refused."""
    layout, usable = match_layout(names, study), has_samples(names, study)
    for start, report in REPORTS.items():
        if not usable and any(name.upper().startswith(start) for name in names):
            raise InputError(
                f"{file} is a Data Viewer {report} report, which has no samples.\nExport a sample report "
                "with TIMESTAMP, the GAZE_X and GAZE_Y columns and TRIAL_INDEX, or give the EDF or ASC file."
            )
    for role in _NAMES:
        wanted = getattr(study.columns, role)
        if wanted and not getattr(layout.columns, role) and (role != "trial" or study.needs_label):
            if role == "participant":  # it may be a variable from elsewhere, which the labels check
                continue
            raise InputError(
                f"{file} has no column {wanted!r}, which [columns] gives as {role}.{suggest(wanted, names)}\n"
                f"Its columns are: {listing(names)}."
            )
    if len(names) < 2 or not "".join(names).isprintable():
        raise InputError(f"{file} is not a recording that gazetask reads: ASC, EDF, XDF, BIDS or a table.")
    if not usable:
        lacking = "gaze (x_px and y_px, or x_deg and y_deg)" if layout.columns.time else "time (time_ms)"
        raise InputError(
            f"{file} has no columns for {lacking}. Its columns are: {listing(names)}.\n"
            "If it has a row for each sample, name time, x and y under [columns] in the study file, or pass\n"
            "--columns time=NAME,x=NAME,y=NAME. If it lists fixations or trials, export the samples instead."
        )
    return layout
