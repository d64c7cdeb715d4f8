import json
from dataclasses import replace

import pytest
from gazetask.cli.evaluate import evaluate
from gazetask.decoder import InputError
from gazetask.streams.simulate import simulate_study, write_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    recordings = [
        replace(r, trials=tuple(replace(t, label=f"[red]{t.label}\x1b[2J") for t in r.trials))
        for r in simulate_study(people=3, trials_per_task=2, rate_hz=250)
    ]
    return write_study(tmp_path_factory.mktemp("study"), recordings)


def test_json_is_one_object_with_the_first_models_figures_on_top(gazetask, study, tmp_path):
    models = "--model", "hybrid,lda", "--model", "qda"
    result = json.loads(gazetask("evaluate", study, *models, "--json", "--cache", tmp_path).stdout)
    assert list(result["models"]) == ["hybrid", "lda", "qda"]
    for name in ("balanced_accuracy", "trial_balanced_accuracy"):
        assert 0.8 < result[name] == result["models"]["hybrid"][name] <= 1


def test_tables_for_people(study, capsys, tmp_path):
    evaluate(study, model=("lda",), split="trial", cache=tmp_path)
    printed = capsys.readouterr().out
    assert all(
        text in printed for text in ("chance is 33.3%", "S03", "[red]rate", "warning: The same people")
    )
    assert "\x1b[2J" not in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": ("lad",)}, "no model kind 'lad'. Choose from .*lda"),
        ({"analysis": ("kardan,col",)}, "no analysis 'col'"),
        ({"response_time": "rt"}, "takes TASK:COLUMN"),
        ({"jobs": 0}, "--jobs must be from 1"),
        ({"window": 0}, "window must be from"),
    ],
)
def test_mistakes(study, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(study, **options)
