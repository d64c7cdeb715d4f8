"""Which column of a table is which: from the study file, from a vendor's layout, or from the names."""

import re
from functools import lru_cache

import msgspec

from ...decoder.errors import InputError
from ..spelling import fold, listing, suggest
from ..study import MICROSECONDS, Columns, Study, TimeUnit
from .vendors import REPORTS, VENDORS, Layout

UNITS = {
    "px": "px|pix|pixels?", "deg": "°|deg|degrees?|dva", "fraction": "norm|normali[sz]ed|fraction",
    "ms": "ms|msec|milliseconds?", "us": "[uµμ]s|microseconds?", "ns": "ns|nanoseconds?",
    "s": "s|sec|seconds?", "millimetres": "mm", "centimetres": "cm", "metres": "m", "radians": "rad|radians",
}  # fmt: skip
_FILLER = "(?:gaze|g|eye|position|pos|point|ofregard|por|coordinate|coord|screen)*"
_SIDES = {"": "", "left_": "(?:left|l)", "right_": "(?:right|r)"}
_CORES = {"x": f"x{_FILLER}", "y": f"y{_FILLER}", "pupil": "pupil(?:size|diameter|area)?"}
NAMES = {
    "time": re.compile("(?:recording|(?:eye)?tracker|device|system|sample|gaze)?(?:time(?:stamp)?|t)s?"),
    "trial": re.compile("trial(?:id|index|number|num|nr|no)?"),
    "participant": re.compile("(?:participant|subject)(?:id|name|nr)?"),
    **{
        prefix + role: re.compile(f"{_FILLER}(?:{side and side + _FILLER}{core}|{core}{side})")
        for prefix, side in _SIDES.items()
        for role, core in _CORES.items()
    },
}
"""What each column may be called, once `parse_name` has taken off its unit."""
GAZE = [prefix + axis for prefix in _SIDES for axis in "xy"]
PUPILS = [prefix + "pupil" for prefix in _SIDES]


@lru_cache(maxsize=1 << 14)
def parse_name(name: str) -> tuple[str, str | None]:
    """A column's name without case, spacing or unit, and the unit if it ends in one."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=CS)(?=[a-z])", " ", name[:200]).lower()
    bare = re.sub(r"[\[(].*", "", name)
    words, unit = re.findall(r"[^\W_]+|°", name), None
    if len(words) > 1:
        unit = next((unit for unit, forms in UNITS.items() if re.fullmatch(forms, words[-1])), None)
    return "".join(words[:-1] if unit and bare == name else re.findall(r"[^\W_]+", bare)), unit


def named_time_unit(name: str) -> TimeUnit | None:
    return next((unit for unit in MICROSECONDS if unit == parse_name(name)[1]), None)


def find_column(wanted: str, names: list[str]) -> str | None:
    """The column of that name, but for case and spaces."""
    return wanted if wanted in names else next((name for name in names if fold(name) == fold(wanted)), None)


def match_layout(names: list[str], study: Study) -> Layout:
    """The table's layout, with the names of its own columns. Those that it lacks are None."""
    units = [*(("px", "deg") if study.screen else ("deg", "px")), "fraction", "ms", "us", "ns", "s", None]
    rank, by_key = {unit: at for at, unit in enumerate(units)}, dict[str, str]()
    for name in sorted(names, key=lambda name: rank.get(parse_name(name)[1], len(rank))):
        by_key.setdefault(parse_name(name)[0], name)

    def own(name: str | None) -> str | None:
        return name and by_key.get(parse_name(name)[0])

    for layout in VENDORS:
        roles = {role: own(getattr(layout.columns, role)) for role in NAMES}
        if any(map(own, layout.signs)) and roles["time"] and any(roles[role] for role in GAZE):
            if roles["left_x"] or roles["right_x"]:  # a vendor's own mean jumps when one eye drops out
                roles |= {"x": None, "y": None}
            break
    else:
        layout, roles = (
            Layout("table", (), Columns(), message=("message", "marker", "event")),
            dict.fromkeys(NAMES),
        )
    for role, pattern in NAMES.items():
        if not roles[role] and not (layout.signs and role in GAZE):
            found = next((name for key, name in by_key.items() if pattern.fullmatch(key)), None)
            roles[role] = (role in ("trial", "participant") and by_key.get(role)) or found

    given = msgspec.to_builtins(study.columns)
    given |= {role: find_column(given[role], names) for role in NAMES if role in given}
    if any(role in given and given[role] != roles[role] for role in GAZE):  # then that is the only gaze
        given = {"unit": None, "y_up": False, **dict.fromkeys(GAZE), **given}
    columns = msgspec.structs.replace(layout.columns, **(roles | given))
    return layout._replace(columns=columns, other_unit="" if "unit" in given else layout.other_unit)


def gaze_columns(columns: Columns, eye: str) -> dict[str, tuple[str, str]]:
    """The x and y columns of each eye, or of "gaze" where the table has merged them itself."""
    pairs = {p.rstrip("_") or "gaze": (getattr(columns, f"{p}x"), getattr(columns, f"{p}y")) for p in _SIDES}
    pairs = {side: pair for side, pair in pairs.items() if all(pair)}
    if "gaze" in pairs and eye not in pairs:
        return {"gaze": pairs["gaze"]}
    return {side: pair for side, pair in pairs.items() if side != "gaze"}


def has_samples(names: list[str], study: Study) -> bool:
    columns = match_layout(names, study).columns
    return bool(columns.time and gaze_columns(columns, study.eye))


def check_layout(file: str, names: list[str], study: Study) -> Layout:
    """As `match_layout`, but refuse a table with no samples, or without a column that the study names."""
    layout, usable = match_layout(names, study), has_samples(names, study)
    if len(names) < 2 or not "".join(names).isprintable():
        raise InputError(
            f"{file} is not a recording that gazetask reads. Give ASC, EDF, XDF, BIDS, Parquet, or a table "
            "with a header such as time_ms,x_px,y_px."
        )
    for start, report in REPORTS.items():
        if not usable and any(name.upper().startswith(start) for name in names):
            raise InputError(
                f"{file} is a Data Viewer {report} report, which has no samples.\nExport a sample report "
                "with TIMESTAMP, the GAZE_X and GAZE_Y columns and TRIAL_INDEX, or give the EDF or ASC file."
            )
    optional = ("participant",) if study.needs_label else ("participant", "trial")  # variables may give these
    for role in NAMES:
        if (
            (wanted := getattr(study.columns, role))
            and not getattr(layout.columns, role)
            and role not in optional
        ):
            raise InputError(
                f"{file} has no column {wanted!r}, which [columns] gives as {role}.{suggest(wanted, names)}\n"
                f"Its columns are: {listing(names)}."
            )
    if not usable:
        lacking = "gaze (x_px and y_px, or x_deg and y_deg)" if layout.columns.time else "time (time_ms)"
        raise InputError(
            f"{file} has no column for {lacking}. Its columns are: {listing(names)}.\n"
            "If it has a row for each sample, name time, x and y under [columns] in the study file, or pass\n"
            "--columns time=NAME,x=NAME,y=NAME. If it lists fixations or trials, export the samples instead."
        )
    return layout
