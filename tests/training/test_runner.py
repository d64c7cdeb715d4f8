import socket
from dataclasses import replace

import pytest
from gazetask.decoder import InputError
from gazetask.training import runner, saved
from gazetask.training.evaluation import evaluate
from gazetask.training.plan import Plan, Workers

PLAN = Plan(kinds=("lda",))


@pytest.fixture(scope="module")
def serial(viewers):
    return evaluate(viewers, PLAN, workers=Workers(jobs=1)).models


def interrupt_after_two(stage, done, total):
    if stage == "lda" and done == 2:
        raise KeyboardInterrupt


def test_slow_fits_move_to_other_processes_and_quick_ones_do_not(viewers, serial, monkeypatch):
    started, parallel = [], runner.joblib.Parallel
    monkeypatch.setattr(runner.joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(runner.joblib, "Parallel", lambda n, **kw: started.append(n) or parallel(n, **kw))
    evaluate(viewers, PLAN)
    assert started == []
    monkeypatch.setattr(runner, "WORTH_WORKERS_S", 0)
    assert evaluate(viewers, PLAN).models == serial
    assert started == [2]


def test_a_dask_cluster_does_the_fits(viewers, serial):
    from distributed import LocalCluster

    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **local) as cluster:
        assert evaluate(viewers, PLAN, workers=Workers(scheduler=cluster.scheduler_address)).models == serial
        assert cluster.workers[0].state.executed_count > 0


def test_an_address_without_a_scheduler(viewers, monkeypatch):
    monkeypatch.setattr(runner, "CONNECT_S", 0.2)
    with socket.socket() as deaf, pytest.raises(InputError, match="No Dask scheduler answers at tcp"):
        deaf.bind(("127.0.0.1", 0))
        evaluate(viewers, PLAN, workers=Workers(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}"))


def test_an_interrupted_long_run_resumes_and_then_tidies_up(viewers, serial, home, monkeypatch):
    monkeypatch.setattr(saved, "LONG_RUN_S", 0)
    with pytest.raises(KeyboardInterrupt):
        evaluate(viewers, PLAN, progress=interrupt_after_two)
    assert len(list(home.rglob("*.fit"))) == 2
    result = evaluate(viewers, PLAN)
    assert (result.resumed_fits, result.fits, result.models) == (2, 5, serial)
    assert not list(home.rglob("*.fit"))


def test_a_fit_is_never_reused_for_other_data_settings_or_code(viewers, edited, tmp_path, monkeypatch):
    def resumed(study=viewers, **settings):
        return evaluate(study, replace(PLAN, **settings), workers=Workers(cache=tmp_path)).resumed_fits

    assert [resumed(), resumed()] == [0, 5]
    next(tmp_path.glob("*.fit")).write_bytes(b"\x82")
    assert resumed() == 4
    assert resumed([replace(viewers[0], x=viewers[0].x * 1.01), *viewers[1:]]) == 0
    assert resumed(edited(viewers, lambda trial: {"label": "rate"} if trial.id == "1" else {})) == 0
    for settings in ({"kinds": ("hybrid",)}, {"window_s": 5}, {"seed": 1}, {"epochs": 3}, {"split": "trial"}):
        assert resumed(**settings) == 0, settings
    monkeypatch.setattr(saved, "_code", lambda: "another version")
    assert resumed() == 0
