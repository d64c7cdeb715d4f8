"""`gazetask serve` as a process of its own: frozen, killed, interrupted and short of disk."""

import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import pyxdf
from gazetask.streams import load_study, predict, read_recording, save_model
from gazetask.streams.live.lsl import pylsl
from gazetask.streams.live.replay import Replay
from gazetask.streams.simulate import simulate_study, write_study

posix = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")

SUBSCRIBER = """
import json, sys, zmq
socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])
socket.subscribe("")
while True:
    topic, payload = socket.recv_multipart()
    print(topic.decode(), payload.decode(), flush=True)
"""


@posix
def test_an_outside_script_receives_what_predict_gives(lab, tmp_path, request):
    try:
        study = request.getfixturevalue("shared") / "data" / "scene-tasks" / "study.toml"
    except pytest.skip.Exception:
        study = write_study(tmp_path / "study", simulate_study(people=1, trials_per_task=1))
    settings = load_study(study)
    recording = read_recording(min(settings.paths(), key=lambda path: path.stat().st_size), settings)
    save_model(lab.model, tmp_path / "model.onnx")
    service, address = lab.start(tmp_path / "model.onnx", "--study", study)
    command = [sys.executable, "-c", SUBSCRIBER, address]
    script = lab.stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    lab.stack.callback(script.kill)
    assert script.stdout.readline().startswith(f"status.{lab.name} ")

    got = []
    with Replay(recording, name=lab.name, speed=200).in_background():
        for line in script.stdout:
            message = json.loads(line.partition(" ")[2])
            got += [message] if line.startswith(f"prediction.{lab.name} ") else []
            if message.get("samples") == len(recording.x):
                break
    expected = predict(lab.model, recording)
    assert len(got) == len(expected)
    for message, row in zip(got, expected.iter_rows(named=True), strict=True):
        assert (message["time_s"], message["trial"]) == (row["time_s"], row["trial"])
        assert message["stale"] or (message["state"], message["task"]) == (row["state"], row["task"])
        for task in lab.model.tasks:
            assert (message["probabilities"] or {}).get(task) == pytest.approx(row[f"p_{task}"], abs=1e-5)

    libraries = Path(f"/proc/{service.pid}/maps").read_text()
    assert not [name for name in ("sklearn", "torch", "matplotlib", "polars") if f"/{name}" in libraries]
    service.send_signal(signal.SIGINT)
    output, errors = service.communicate(timeout=60)
    assert service.returncode == 0 and "Traceback" not in errors
    assert f"Stopped after {len(recording.x):,} samples" in output and "\x1b" not in output


@posix
def test_a_freeze_loses_nothing_and_sends_nothing_old_as_fresh_and_a_kill_leaves_the_file(lab, tmp_path):
    path, outlet, rows = tmp_path / "session.xdf", lab.outlet(), lab.rows(0, 30)
    service, address = lab.start(
        "starter", "--screen", lab.screen_flag, "--record", path, "--certainty", 0.34
    )
    watch, sent, stop = lab.watch(address), SimpleNamespace(count=3000), threading.Event()
    origin = lab.send(outlet, rows[:3000])[-1] - 3

    def track():
        while sent.count < len(rows) and not stop.wait(0.01):
            due = np.arange(sent.count, min(len(rows), int((pylsl.local_clock() - origin) * 1000)))
            outlet.push_chunk(rows[due], (origin + due / 1000).tolist())
            sent.count += len(due)

    tracker = threading.Thread(target=track)
    tracker.start()
    lab.stack.callback(tracker.join)
    lab.stack.callback(stop.set)
    watch.status(lambda status: status.state == "ok")
    service.send_signal(signal.SIGSTOP)
    time.sleep(5)
    assert not watch.client.latest().alive
    before, thawed = len(watch.all("prediction")), pylsl.local_clock()
    service.send_signal(signal.SIGCONT)
    watch.status(lambda status: status.state == "ok" and status.lsl_time > thawed)
    killed_at = sent.count
    service.kill()
    service.wait()

    got = watch.all("prediction")
    old = [message for message in got[before + 1 :] if message.lsl_time < thawed - 0.3]
    assert len(old) > 40
    assert {(message.stale, message.state, message.task) for message in old} == {(True, "no_signal", None)}
    lab.same(got, lab.expected(rows)[: len(got)])
    kept = next(s["time_series"] for s in pyxdf.load_xdf(path)[0] if s["info"]["name"] == [lab.name])
    assert len(kept) >= killed_at - 1000
    np.testing.assert_array_equal(kept, rows[: len(kept)])
    assert len(read_recording(path).x) == len(kept)


@posix
def test_a_full_disk_is_reported_while_decoding_goes_on_and_space_that_is_freed_is_used(
    lab, tmp_path, gazetask
):
    path, outlet, rows = tmp_path / "session.xdf", lab.outlet(), lab.rows(0, 8)
    service, address = lab.start("starter", "--screen", lab.screen_flag, "--record", path)
    watch, process = lab.watch(address), psutil.Process(service.pid)
    process.rlimit(psutil.RLIMIT_FSIZE, (100_000, psutil.RLIM_INFINITY))
    lab.send(outlet, rows[:1000])
    lab.until(lambda: path.stat().st_size > 40_000)
    lab.send(outlet, rows[1000:4000])
    watch.status(lambda status: status.problems and "Can't write the recording" in status.problems[0])
    lab.send(outlet, rows[4000:])
    lab.same(watch.after(8000), lab.expected(rows))
    assert "free some space" in gazetask("send", "status", "--address", address).stdout

    process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    service.terminate()
    output = service.communicate(timeout=60)[0]
    assert "Can't write the recording" in output and f"Recorded {path}" in output
    recording = read_recording(path)
    assert not recording.skipped
    np.testing.assert_array_equal(recording.x, rows[:, 1])
