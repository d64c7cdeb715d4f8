import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from ..decoder.errors import InputError
from ..training.plan import Plan, Workers
from .progress import show_progress

if TYPE_CHECKING:
    from ..training.evaluation import Evaluation


def evaluate(
    study: Path,
    /,
    *,
    model: tuple[str, ...] = (),
    split: str = Plan.split,
    folds: int | None = None,
    repeats: int | None = None,
    window: float = Plan.window_s,
    whole_trials: bool = False,
    epochs: int | None = None,
    seed: int = Plan.seed,
    permutations: int = Plan.permutations,
    analysis: tuple[str, ...] = (),
    response_time: str | None = None,
    simulations: int = Plan.simulations,
    json: bool = False,
    report: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Path | None = None,
) -> None:
    """Score models on data that they never saw.

    Args:
        study: The study file.
        model: The kind of model. Several, parted by commas, are compared on the same folds.
        split: participant, trial, within (Kardan's 90/10), cole (70/15/15), or a column such as session.
        folds: Hold out this many groups, in place of one person or value at a time. 10 for `trial`.
        repeats: How often to draw the split: 100 for `within`, 10 for `cole`, else 1.
        window: Seconds of gaze that each prediction sees.
        whole_trials: Classify each trial as a whole, in place of its windows.
        epochs: The most epochs that a network may train for.
        seed: Makes the splits and the fits repeatable.
        permutations: Refit every fold this often with shuffled tasks, for an exact test against chance.
        analysis: Also run a paper's analyses: kardan, cole, or both, parted by a comma.
        response_time: TASK:COLUMN. Kardan's control, which cuts all trials to this task's response times.
        simulations: How often that control draws the times.
        json: Print one JSON object in place of the tables.
        report: An HTML file to write. Its tables go as CSV into a folder beside it.
        jobs: Processes to fit in. By default they are started only where they save time.
        scheduler: The address of a Dask scheduler to fit on.
        cache: A folder that keeps every fit. Without it, a long run's fits are kept until it ends.
    """
    task, _, column = (response_time or "").rpartition(":")
    if response_time is not None and not (task and column):
        raise InputError(f"--response-time takes TASK:COLUMN, such as search:rt_ms, got {response_time!r}.")
    plan = Plan(
        kinds=_names(model), split=split, folds=folds, repeats=repeats, window_s=window,
        whole_trials=whole_trials, epochs=epochs, seed=seed, permutations=permutations,
        analyses=_names(analysis), response_time=(task, column) if task else None, simulations=simulations,
    )  # fmt: skip
    workers = Workers(jobs=jobs, scheduler=scheduler, cache=cache)
    from ..training import evaluation

    if report:
        from ..training.report import page

        page.check_report_output(report)
    with show_progress() as progress:
        result = evaluation.evaluate(study, plan, workers=workers, progress=progress)
    try:  # a closed pipe must not cost the report, nor a full disk the figures
        if json:  # in UTF-8, whatever the console's code page
            sys.stdout.buffer.write(f"{result.to_json()}\n".encode())
        else:
            _show(result)
    finally:
        if report:
            page.write_report(result, study, report)
            print(f"Wrote {report}, and its tables to {page.tables_folder(report)}.", file=sys.stderr)


def _names(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for value in values for name in value.split(","))


def _show(result: "Evaluation") -> None:
    import rich.box
    import rich.console
    import rich.table

    from ..training.summary import tables
    from ..training.table import Table, show

    # As wide as any table needs: one that is squeezed to fit has its numbers broken over lines.
    console = rich.console.Console(markup=False, emoji=False, highlight=False, width=2000)
    grid = Table("", f"Confusion of {result.model}", "Windows; each row is a true task.", [
        {"": task} | dict(zip(result.tasks, counts, strict=True))
        for task, counts in zip(result.tasks, result.models[result.model].confusion, strict=True)
    ])  # fmt: skip
    console.print(show(f"Split: {result.split.description}."), soft_wrap=True)
    for table in (grid if t.name == "confusion" else t for t in tables(result)):
        if table.detail:
            continue
        drawn = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for name, numeric in zip(table.header(), table.numeric(), strict=True):
            drawn.add_column(
                textwrap.fill(name, 10, break_long_words=False), justify="right" if numeric else "left"
            )
        for cells in table.cells():
            drawn.add_row(*cells)
        console.print(f"\n{show(table.title)}", style="bold")
        console.print(drawn)
        console.print(show(table.note), style="dim", soft_wrap=True)
    for warning in result.warnings:
        console.print(f"\nwarning: {show(warning)}", style="yellow", soft_wrap=True)
