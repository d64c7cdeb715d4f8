"""The report: one HTML file that needs nothing else, and its tables as CSV in a folder beside it."""

from importlib.resources import files
from pathlib import Path

import jinja2
import polars as pl

from ...decoder.errors import InputError
from ...streams.colors import TASK_COLORS
from ...streams.output import atomic, check_output, write_table
from ..evaluation import Evaluation
from ..source import Source, recordings_of
from ..summary import tables
from ..table import Table, show
from . import figures, methods, plots

SIGNATURE = b'<meta name="generator" content="gazetask">'
INDEX, INDEX_HEADER = "index.csv", b"table,title,note"
SECTIONS = {
    "accuracy": "Results",
    "excluded": "Data",
    "confounds": "Data",
    "comparisons": "Models compared",
    "features": "Kardan's analyses",
    "response-times": "Kardan's analyses",
    "subsets": "Cole's analyses",
}
"""The section that each of these tables opens."""


def tables_folder(report: Path) -> Path:
    return report.with_name(f"{report.stem}-tables")


def check_report_output(path: Path) -> None:
    """Refuse, before any long work, a path whose file or folder is not an earlier report's."""
    check_output(path, SIGNATURE)
    folder = tables_folder(path)
    if (folder / INDEX).is_file():
        check_output(folder / INDEX, INDEX_HEADER)
    elif folder.is_file() or any(folder.glob("*")):
        raise InputError(
            f"{folder} exists and is not an earlier report's, so it is left alone. Choose another name."
        )


def write_report(result: Evaluation, study: Source, path: str | Path) -> None:
    """`study` is the one that was evaluated. It gives the sample scanpaths."""
    path = Path(path)
    check_report_output(path)
    found = tables(result)
    rows, section = {table.name: table.rows for table in found}, ""
    sections: dict[str, list[tuple[Table, list[plots.Plot]]]] = {}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    with plots.style():
        for table in found:
            section, draw = SECTIONS.get(table.name, section), figures.FIGURES.get(table.name)
            sections.setdefault(section, []).append((table, list(draw(rows, result)) if draw else []))
        html = template.render(
            result=result,
            first=result.models[result.model],
            sections=sections,
            scanpaths=figures.scanpaths(recordings_of(study), result),
            methods=methods.describe(result),
            colors=TASK_COLORS,
            folder=tables_folder(path).name,
            show=show,
        )
    _write_tables(found, tables_folder(path))
    with atomic(path) as scratch:
        scratch.write_text(html, "utf-8")


def _write_tables(found: list[Table], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    if (folder / INDEX).is_file():  # an earlier report's tables must not pass for this one's
        earlier = pl.read_csv((folder / INDEX).read_bytes(), columns=[0]).to_series().to_list()
        for path in [path for path in folder.glob("*.csv") if path.stem in earlier]:
            path.unlink()
    write_table(
        pl.DataFrame([{"table": t.name, "title": t.title, "note": t.note} for t in found]), folder / INDEX
    )
    for table in found:
        write_table(
            pl.DataFrame(table.rows, infer_schema_length=None).fill_nan(None), folder / f"{table.name}.csv"
        )
