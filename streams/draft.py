"""Look at a folder of recordings and draft its study file."""

import glob
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..decoder.errors import InputError
from ..models.fitting import Progress, silent
from .inspection import (
    LABEL_NAMES,
    Inspection,
    inspect_recording,
    label_candidates,
    merge_tallies,
)
from .readers.bids import is_bids
from .readers.trial_table import read_rows
from .readers.trials import stem
from .spelling import fold, listing, printable
from .study import Study

MAX_FILES = 10_000
_SUFFIX = re.compile(r"(_physio)?\.(asc|edf|xdf|csv|tsv|txt|xls|parquet)(\.gz)?$", re.IGNORECASE)
_PERSON = re.compile(r"(p|pp|s|sub|subj|subject|participant|vp|id)?[-_]?\d+", re.IGNORECASE)
_LABEL_MESSAGE = re.compile(rf"(({'|'.join(LABEL_NAMES)})[ :=]+)[^\W\d]\w*", re.IGNORECASE)


class Draft(NamedTuple):
    text: str
    summary: str
    to_do: list[str]
    left_out: list[str]  # why each file that looked like a recording is not used


def draft_study(folder: Path, given: Study, progress: Progress = silent) -> Draft:
    """A commented study file for `folder`, with the screen, columns and eye of `given`."""
    paths, found, left_out = _likely_recordings(folder), dict[Path, Inspection](), dict[Path, str]()
    for done, path in enumerate(paths):
        progress("Reading", done, len(paths))
        try:
            found[path] = inspect_recording(folder / path, given)
        except InputError as error:
            left_out[path] = str(error)
    if not found:
        reason = next(iter(left_out.values()), "It needs ASC, EDF, XDF, BIDS, Parquet, CSV or TSV files.")
        raise InputError(f"{folder} has no recording that can be read. {reason}")

    variables = merge_tallies(file.variables for file in found.values())
    candidates, trials = label_candidates(variables), dict[str, object]()
    file_name = _name_pattern([path.with_name(stem(path)).as_posix() for path in found if not is_bids(path)])
    label = next((name for name in candidates if _is_label(name, variables[name])), None)
    label = label or _label_from_elsewhere(folder, found.values(), left_out, given, trials)
    if not label and file_name and "{task}" in file_name:
        label = "task"
    worded = [name for name in candidates if _names_tasks(variables[name])]
    label = label or (worded[0] if len(worded) == 1 else None)
    if label and label in candidates and not trials:  # a file without the label would stop the training
        for path in [path for path in found if fold(label) not in map(fold, found[path].variables)]:
            left_out[path] = f"{found.pop(path).file} has no values for {label!r}."
    if file_name and label != "task":
        file_name = file_name.replace("{task}", "*")

    size_px = next((file.size_px for file in found.values() if file.size_px), (1920, 1080))
    screen = {"size_px": [round(side) for side in size_px], "size_cm": [53.0, 30.0], "distance_cm": 60.0}
    lines = [
        "# A gazetask study. `gazetask inspect` on this file shows what it gives.",
        _line("files", list(_patterns(folder, list(found)))),
        "\n# The column, trial variable or marker key that names the task." + " Found:" * bool(candidates),
        *(f"#   {printable(name)}: {listing(variables[name], 6)}" for name in candidates[:10]),
        _line("label", label, "task"),
        "\n# What a file's name says. Without this, or a participant column, each file is one participant.",
        _line("file_name", file_name, "{participant}_{task}"),
        _line("eye", None if given.eye == "both" else given.eye, "left"),
        "\n# Needed for gaze in pixels, unless the files give their own screen.",
        *_table("screen", msgspec.to_builtins(given.screen) or {}, screen),
        "\n# Only for columns whose names are not known.",
        *_table(
            "columns", msgspec.to_builtins(given.columns), {"time": "t", "x": "gx", "y": "gy", "unit": "px"}
        ),
        "\n# In a pattern for messages, {name} takes a value and * skips anything.",
        *_table(
            "trials",
            trials,
            {"start": "trial {trial}", "onset": "image on*", "exclude": [{"practice": "yes"}]},
        ),
        "",
        *_table("labels", {}, {"keep": ["search", "view"], "merge": {"view": ["memorize", "rate"]}}),
    ]
    to_do = [] if label else [f"Set `label`. The candidates are: {listing(candidates)}."]
    to_do += [file.problem for file in found.values() if file.problem][:1]
    summary = f"{len(found)} recordings" + (f", labelled by {label!r}" if label else "")
    summary += f", named as {file_name!r}" if file_name else ""
    return Draft("\n".join(lines) + "\n", summary, to_do, list(left_out.values()))


def _is_label(name: str, values: dict[str, int]) -> bool:
    """OpenSesame's count_task and the like are numbers, so a name that only holds the word needs words."""
    is_similar = any(word in fold(name) for word in LABEL_NAMES) and all(v[:1].isalpha() for v in values)
    return len(values) > 1 and (fold(name) in LABEL_NAMES or is_similar)


def _names_tasks(values: dict[str, int]) -> bool:
    """Whether a variable's values are words that recur, and not a yes or no."""
    are_words = all(value.isalpha() for value in values) and not {"true", "yes"} & set(map(fold, values))
    return are_words and sum(values.values()) >= 2 * len(values)


def _likely_recordings(folder: Path) -> list[Path]:
    """Relative paths. Of a BIDS data set only its eye tracking counts, and an EDF only without its ASC."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the recordings.")
    paths = list[Path]()
    for root, folders, names in os.walk(folder):
        folders[:] = [
            name for name in folders if name[0] != "." and name not in ("derivatives", "sourcedata")
        ]
        paths += [
            Path(root, name).relative_to(folder) for name in names if name[0] != "." and _SUFFIX.search(name)
        ]
        if len(paths) > MAX_FILES:
            raise InputError(f"{folder} has over {MAX_FILES:,} data files. Give the folder of one study.")
    converted = {stem(path) for path in paths if ".asc" in path.name.lower()}
    paths = [path for path in paths if not (".edf" in path.name.lower() and stem(path) in converted)]
    return sorted(list(filter(is_bids, paths)) or paths)


def _patterns(folder: Path, paths: Sequence[Path]) -> Iterator[str]:
    """For each kind of file the widest pattern that takes in nothing else, or failing that their names."""
    kinds, study = dict[str, list[Path]](), Study(folder=str(folder))
    for path in paths:
        kinds.setdefault(path.name.removeprefix(_SUFFIX.sub("", path.name)), []).append(path)
    for suffix, own in kinds.items():
        depths = {len(path.parts) for path in own}
        folders = "*/" * (min(depths) - 1) if len(depths) == 1 else "**/"
        name = own[0].name.removesuffix(suffix)
        start, end = re.split(r"[\W\d_]", name)[0], re.split(r"[\W\d_]", name)[-1]
        for pattern in (f"{folders}*{suffix}", f"{folders}{start}*{suffix}", f"{folders}*{end}{suffix}"):
            if study.find(pattern) == set().union(*(study.find(_exact(path)) for path in own)):
                yield pattern
                break
        else:
            yield from map(_exact, own)


def _exact(path: Path) -> str:
    return glob.escape(path.as_posix())


def _name_pattern(names: Sequence[str]) -> str | None:
    """A pattern for paths that all have the same parts, where one is a person, and the name alone is not."""
    for marks in ("/_ ", "/_ -"):
        rows = [re.split(f"([{marks}])", name) for name in names]
        if len({tuple(row[1::2]) for row in rows}) != 1:
            continue
        parts = [Counter(map(fold, values)) for values in zip(*rows, strict=True)]
        varying = {at: values for at, values in enumerate(parts) if len(values) > 1}
        people = [at for at, values in varying.items() if all(map(_PERSON.fullmatch, values))]
        tasks = [
            at for at, values in varying.items() if "".join(values).isalpha() and min(values.values()) > 1
        ]
        is_one_name = len({name.rpartition("/")[2] for name in names}) == 1
        if people and (tasks or is_one_name or len(parts[people[0]]) < len(rows)):
            fields = dict.fromkeys(varying, "*") | {people[0]: "{participant}"}
            if len(tasks) == 1:
                fields[tasks[0]] = "{task}"
            return "".join(fields.get(at, part) for at, part in enumerate(rows[0]))
    return None


def _label_from_elsewhere(
    folder: Path,
    found: Iterable[Inspection],
    left_out: dict[Path, str],
    given: Study,
    trials: dict[str, object],
) -> str | None:
    """Look for a message such as "TASK search", then for a table of trials. The setting goes in `trials`."""
    for form in (form for file in found for form in file.messages):
        if message := _LABEL_MESSAGE.fullmatch(form):
            trials["variables"] = [f"{message[1]}{{{message[2].lower()}}}"]
            return message[2].lower()
    for path in left_out:
        with suppress(InputError):
            if names := [
                name for name in read_rows(folder / path, given).columns if fold(name) in LABEL_NAMES
            ]:
                own = [stem(Path(file.file)) for file in found if stem(Path(file.file)) in path.as_posix()]
                trials["table"] = (
                    path.as_posix().replace(max(own, key=len), "{file}") if own else path.as_posix()
                )
                return names[0]
    return None


def _table(name: str, settings: dict[str, object], example: dict[str, object]) -> list[str]:
    if settings:
        return [f"[{name}]", *(_line(key, value) for key, value in settings.items())]
    return [f"# [{name}]", *(_line(key, None, value) for key, value in example.items())]


def _line(key: str, value: object, example: object = None) -> str:
    """A setting in TOML, or an example of it as a comment."""
    if value is None:
        return f"# {key} = {json.dumps(example, separators=(', ', ' = '))}"
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"
