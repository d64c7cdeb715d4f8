"""XDF files, from LabRecorder or from `gazetask serve --record`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ...decoder.errors import InputError
from ...decoder.eyes import Eye
from ...decoder.jit import Floats
from ..channels import channel_text, find_changes, find_layout
from ..markers import Marker, parse_marker
from ..notes import CommandNote, ModelNote, SegmentNote, SourceNote, read_notes
from ..selector import ambiguity, parse_selector
from ..study import Columns, Study, Trials
from ..timeline import Span, find_spans
from ..xdf_format import Stream, find_streams
from .raw import Message, Raw

SEGMENT = ""
"""The name of the segments' column, which no marker's variable can have."""
MAX_VARIABLES = 20
"""Each becomes a column as long as the recording."""


class Gaze(NamedTuple):
    """The samples of one source, or of several in a row."""

    raw: Raw
    stamps: Floats  # on the recorder's clock
    ids: dict[str, Floats]  # the trial and participant channels


def read_xdf(path: Path, study: Study) -> Raw:
    """Stamps are never smoothed, so gaps stay. Clock offsets only line the markers up with the gaze."""
    skipped: Counter[str] = Counter()
    streams = find_streams(path, skipped)
    notes = read_notes(streams, skipped)
    served = {note.stream: note.study for _, note in notes if isinstance(note, SourceNote)}
    sources = _choose(path, streams, study, is_served=bool(served))
    gaze = _join(path, [_read_gaze(streams[n], study, served.get(n), skipped) for n in sources])

    texts = sorted(
        (
            (time, row[0].decode(errors="replace"))
            for stream in streams.values()
            if (served and stream.description.format == "string" and stream.description.type != "gazetask")
            or any(
                stream.description.has_markers_for(streams[n].description, study.streams.markers)
                for n in sources
            )
            for time, row in zip(*stream.read(skipped)[1:], strict=True)
        ),
        key=lambda item: item[0],
    )
    markers = [(time, marker) for time, text in texts if (marker := parse_marker(text, study.label))]
    markers += [
        (time, Marker(note.command, note.value))
        for time, note in notes
        if isinstance(note, CommandNote) and note.command in ("participant", "reset")
    ]
    time_us, count = gaze.raw.time_us, len(gaze.stamps)
    spans = find_spans(gaze.stamps, markers)
    columns = _marked_columns(spans, study.label or "label", with_segments="trial" not in gaze.ids)
    for name, values in gaze.ids.items():
        starts = [0, *find_changes(values[:, None])]
        columns[name] = _column([channel_text(values[start]) for start in starts], starts, count)
        if name == "trial":
            columns[SEGMENT] = _column(range(len(starts)), starts, count)
    if any(isinstance(note, ModelNote) for _, note in notes) and not (study.label and study.needs_label):
        columns = _as_decoded(columns, [note for _, note in notes if isinstance(note, SegmentNote)], count)
        texts = texts if study.trials != Trials() else []  # or words that live use ignores could cut too

    rows = np.searchsorted(np.fmax.accumulate(gaze.stamps), [time for time, _ in texts])
    times_us = np.append(time_us, time_us[-1] + 1)
    messages = [
        Message(int(times_us[row]), text, int(row)) for row, (_, text) in zip(rows, texts, strict=True)
    ]
    columns = {name: column for name, column in columns.items() if column.null_count() < count}
    segments = columns.pop(SEGMENT, None)
    return replace(gaze.raw, messages=messages, columns=columns, segments=segments, skipped=skipped)


def _choose(path: Path, streams: dict[int, Stream], study: Study, *, is_served: bool) -> list[int]:
    """The gaze streams, in order. There are several where a source was restarted."""
    selector = parse_selector(study.streams.gaze)
    numeric = {n: s.description for n, s in streams.items() if s.description.format != "string" and s.chunks}
    found = [n for n, description in numeric.items() if selector.matches(description)]
    if is_served and not (found and study.streams.gaze):
        found = list(numeric)
    if not found:
        listing = ", ".join(f"{s.description.name!r} ({s.description.type})" for s in streams.values())
        raise InputError(
            f"{path.name} has no gaze stream {selector} with samples. Its streams: {listing or 'none'}.\n"
            'Record the tracker\'s stream too, or name it in the study file: [streams] gaze = "NAME".'
        )
    if len(found) > 1 and not is_served:
        ranges = sorted((t[0], t[-1], n) for n in found if len(t := streams[n].read(Counter())[1]))
        if len({(numeric[n].name, numeric[n].host) for n in found}) > 1 or any(
            earlier[1] > later[0] for earlier, later in pairwise(ranges)
        ):
            raise InputError(f"{path.name}: {ambiguity([numeric[n] for n in found], '[streams] gaze =')}")
        found = [n for _, _, n in ranges] or found
    return found


def _read_gaze(stream: Stream, study: Study, served: Study | None, skipped: Counter[str]) -> Gaze:
    """What the user gives now wins over what the service was given."""
    served, description = served or Study(), stream.description
    columns = served.columns if study.columns == Columns() else study.columns
    own_stamps, stamps, values = stream.read(skipped)
    try:
        layout = find_layout(description, columns)
    except InputError:
        # Such as 3-D rays: the timing can still be inspected.
        if columns != Columns() or len(description.channels) < 2:
            raise
        layout = find_layout(description, Columns(x="1", y="2"))
        layout = replace(layout, unit="channels that are not known as a position on a screen (see [columns])")
    with np.errstate(all="ignore"):
        time_s = layout.time_s(values, own_stamps)
        eyes = {side: layout.eye(values, side) for side in layout.eyes}
        numbers = {"trial": layout.trial, "participant": layout.participant}
        ids = {name: values[:, n].astype(np.float64) for name, n in numbers.items() if n is not None}
    screen = served.screen or description.screen
    if study.eye == "both" and served.eye in eyes:
        eyes = {served.eye: eyes[served.eye]}
    time_us = np.rint(np.where(abs(time_s) < 1e12, time_s, np.nan) * 1e6)
    if (timeless := np.isnan(time_us)).any():
        # Given the time of the sample before, these are dropped as repeats, and the rows keep their numbers.
        skipped["samples without a time"] += int(timeless.sum())
        known = np.maximum.accumulate(np.where(timeless, np.argmin(timeless), np.arange(len(time_us))))
        time_us = np.nan_to_num(time_us[known])
        eyes = {side: Eye(*(part[known] for part in eye)) for side, eye in eyes.items()}
    return Gaze(
        Raw("XDF", time_us.astype(np.int64), eyes, layout.unit, screen, y_up=columns.y_up), stamps, ids
    )


def _join(path: Path, parts: list[Gaze]) -> Gaze:
    parts = [part for part in parts if len(part.stamps)]
    if not parts:
        raise InputError(f"{path.name} is damaged: none of its gaze samples can be read. Copy it again.")
    first = parts[0]
    if len(parts) == 1:
        return first
    if len({(tuple(p.raw.eyes), p.raw.unit, p.raw.screen, tuple(p.ids)) for p in parts}) > 1:
        raise InputError(
            f"The source of {path.name} came back with other channels or another screen.\n"
            'Choose one part in the study file: [streams] gaze = "source_id=ID".'
        )
    raw = replace(
        first.raw,
        time_us=np.concatenate([part.raw.time_us for part in parts]),
        eyes={side: Eye(*np.hstack([part.raw.eyes[side] for part in parts])) for side in first.raw.eyes},
        blocks=np.cumsum([0] + [len(part.stamps) for part in parts[:-1]]).tolist(),
    )
    ids = {name: np.concatenate([part.ids[name] for part in parts]) for name in first.ids}
    return Gaze(raw, np.concatenate([part.stamps for part in parts]), ids)


def _marked_columns(spans: list[Span], label_key: str, *, with_segments: bool) -> dict[str, pl.Series]:
    names = list({name: None for span in spans for name in span.context.variables})[:MAX_VARIABLES]
    values: dict[str, list[str | None] | list[int]] = {
        name: [span.context.variables.get(name) for span in spans] for name in names
    }
    values[label_key] = [span.label for span in spans]
    values["participant"] = [span.context.participant for span in spans]
    if any(span.context.trial for span in spans):
        values["trial"] = [span.context.trial for span in spans]
    if with_segments and spans[-1].segment:
        values[SEGMENT] = [span.segment for span in spans]
    starts = [span.start for span in spans]
    return {name: _column(column, starts, spans[-1].stop) for name, column in values.items()}


def _as_decoded(columns: dict[str, pl.Series], notes: list[SegmentNote], count: int) -> dict[str, pl.Series]:
    """Cut where the service did, which for a late marker is after the marker's own time."""
    segments = {0: SegmentNote(0, None, None)} | {n.sample: n for n in notes if 0 <= n.sample < count}
    starts = sorted(segments)
    middles = [(start + stop) // 2 for start, stop in pairwise([*starts, count])]
    return {name: _column(column.gather(middles), starts, count) for name, column in columns.items()} | {
        "trial": _column([segments[start].trial for start in starts], starts, count),
        "participant": _column([segments[start].participant for start in starts], starts, count),
        SEGMENT: _column(starts, starts, count),
    }


def _column(values: Sequence[object] | pl.Series, starts: list[int], count: int) -> pl.Series:
    """Each value from its start to the next."""
    return pl.Series(values).gather(
        np.repeat(np.arange(len(starts), dtype=np.uint32), np.diff([*starts, count]))
    )
