"""The tables that trackers' programs export. A new one is a row of `VENDORS`."""

from typing import NamedTuple

from ..study import Columns


class Layout(NamedTuple):
    """Column names are matched without regard to case, spacing, or a unit in brackets."""

    name: str
    signs: tuple[str, ...]  # any of these columns, beside its time and gaze, gives such a table away
    columns: Columns
    other_unit: str = ""  # words for gaze that is not on a screen
    valid: tuple[str, float, float] | None = None  # gaze is lost unless this column lies in this range
    sensor: tuple[str, str] | None = None  # only rows with this value are samples
    message: tuple[str, ...] = ()  # columns that together make a message


DATA_VIEWER = Layout(
    "Data Viewer sample report",
    ("RECORDING_SESSION_LABEL", "TRIAL_INDEX", "SAMPLE_MESSAGE", "AVERAGE_GAZE_X"),
    Columns(
        "TIMESTAMP", "AVERAGE_GAZE_X", "AVERAGE_GAZE_Y", "AVERAGE_PUPIL_SIZE",
        "LEFT_GAZE_X", "LEFT_GAZE_Y", "LEFT_PUPIL_SIZE", "RIGHT_GAZE_X", "RIGHT_GAZE_Y", "RIGHT_PUPIL_SIZE",
        trial="TRIAL_INDEX", participant="RECORDING_SESSION_LABEL",
    ),
    message=("SAMPLE_MESSAGE",),
)  # fmt: skip
TOBII = Layout(
    "Tobii Pro Lab", ("Recording timestamp",),
    Columns(
        "Recording timestamp", "Gaze point X", "Gaze point Y", None,
        "Gaze point left X", "Gaze point left Y", "Pupil diameter left",
        "Gaze point right X", "Gaze point right Y", "Pupil diameter right",
    ),
    sensor=("Sensor", "Eye Tracker"), message=("Event", "Event value"),
)  # fmt: skip
VENDORS = (
    DATA_VIEWER,
    TOBII._replace(name="Tobii glasses", signs=("Gaze point 3D X",), other_unit="scene-camera pixels"),
    TOBII,
    Layout(
        "Gazepoint", ("BPOGX",),
        Columns("TIME", "BPOGX", "BPOGY", left_pupil="LPD", right_pupil="RPD", unit="fraction"),
        valid=("BPOGV", 1, 1), message=("USER",),
    ),
    Layout(
        "Pupil Core, surface", ("on_surf",),
        Columns("gaze_timestamp", "x_norm", "y_norm", unit="fraction", y_up=True),
        valid=("confidence", 0.6, 1),
    ),
    Layout(
        "Pupil Core", ("norm_pos_x",), Columns("gaze_timestamp", "norm_pos_x", "norm_pos_y", y_up=True),
        other_unit="fractions of the scene camera's image", valid=("confidence", 0.6, 1),
    ),
    Layout(
        "Pupil Cloud, surface", ("section id",),
        Columns("timestamp", "gaze position on surface x", "gaze position on surface y", unit="fraction"),
    ),
    Layout(
        "Pupil Cloud", ("worn", "section id"), Columns("timestamp", "gaze x", "gaze y"),
        other_unit="scene-camera pixels", valid=("worn", 1, 1),
    ),
    Layout(
        "GazeBase", ("dP",), Columns("n", "x", "y", "dP", time_unit="ms", unit="deg", y_up=True),
        valid=("val", 0, 0),
    ),
)  # fmt: skip

REPORTS = {"CURRENT_FIX_": "fixation", "CURRENT_SAC_": "saccade", "IA_": "interest-area"}
"""Data Viewer's reports that hold no samples, by how their columns begin."""
