import base64
import re
from xml.etree import ElementTree

import polars as pl
import pytest
from gazetask.decoder import InputError
from gazetask.training.evaluation import evaluate
from gazetask.training.plan import Plan
from gazetask.training.report.page import check_report_output, write_report

NAMES = {"search": "<script>alert(1)</script>", "rate": "=1+$x^$", "memorize": "記憶"}


def test_the_report_stands_alone_and_keeps_labels_as_text(viewers, edited, tmp_path):
    study, path = edited(viewers, lambda trial: {"label": NAMES[trial.label]}), tmp_path / "report.html"
    result = evaluate(study, Plan(kinds=("lda", "qda"), folds=2, window_s=4, analyses=("kardan", "cole")))
    write_report(result, study, path)
    html = path.read_text("utf-8")
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', html))
    plots = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r'base64,([^"]*)', html)]
    assert len(plots) >= 25
    assert set(NAMES.values()) - {NAMES["search"]} <= {text for plot in plots for text in plot.itertext()}
    assert re.search("windows of 4 s.*2 folds of held-out people.*Nobody was in both", html)

    folder = tmp_path / "report-tables"
    assert pl.read_csv(folder / "accuracy.csv")["balanced_accuracy"][0] == result.balanced_accuracy
    assert "'=1+$x^$" in pl.read_csv(folder / "confusion.csv")["task"]
    assert {*pl.read_csv(folder / "index.csv")["table"], "index"} == {file.stem for file in folder.iterdir()}

    (folder / "mine.csv").write_text("kept")
    alone = study[:1]
    write_report(evaluate(alone, Plan(kinds=("lda",), split="trial")), alone, path)
    assert "The same people were in training and test" in path.read_text("utf-8")
    assert [(folder / name).exists() for name in ("features.csv", "mine.csv")] == [False, True]


def test_a_report_never_replaces_other_files(tmp_path):
    (tmp_path / "a.html").write_text("time_ms,x_px")
    (tmp_path / "b-tables").mkdir()
    (tmp_path / "b-tables" / "people.csv").write_text("time_ms,x_px")
    for name in ("a.html", "b.html"):
        with pytest.raises(InputError, match="left alone"):
            check_report_output(tmp_path / name)
