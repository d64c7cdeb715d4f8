"""Commands and the client, against a running service."""

import json

import numpy as np
import pytest
import zmq
from gazetask.decoder import InputError
from gazetask.models.adapt import CalibrationData, adapt
from gazetask.models.model import load_model
from gazetask.streams.live.client import Client
from gazetask.streams.live.commands import inside
from gazetask.streams.live.lsl import pylsl


def test_reset_pause_and_resume_start_afresh_and_stop_no_intake(lab):
    watch, outlet = lab.watch(lab.serve().address), lab.outlet()
    parts = [lab.rows(start_s, start_s + 3) for start_s in (0, 3, 6, 9)]
    for number, (rows, command) in enumerate(zip(parts, ["reset", "pause", "resume", "status"], strict=True)):
        lab.send(outlet, rows)
        got = watch.after(3000 * (number + 1))
        assert watch.client.send(command)["status"][0]["paused"] == (command == "pause")
    lab.same(got, lab.expected(parts[0], parts[1], parts[3]))


def test_calibration_takes_late_labels_and_leaves_with_the_participant(lab, tmp_path):
    cues, outlet, rows = lab.markers(), lab.outlet(), lab.rows(0, 20)
    watch = lab.watch(lab.serve(folders=[tmp_path]).address)
    send = watch.client.send
    watch.status(lambda status: status.source and status.markers)
    with pytest.raises(InputError, match="Send `start_calibration` first"):
        send("finish_calibration")
    send("participant", id="P1")
    send("start_calibration")
    stamps = lab.send(outlet, rows, stamps=pylsl.local_clock() + np.arange(len(rows)) * 1e-4)
    watch.after(20_000)
    with pytest.raises(InputError, match="No gaze is labelled"):
        send("finish_calibration")
    cues.push_sample(["label search"], stamps[0])
    cues.push_sample(["label Memorize"], stamps[10_000])
    watch.status(lambda status: status.label == "Memorize" and status.calibrating)
    (status,) = send("finish_calibration", save="P1.onnx")["status"]

    data = CalibrationData(lab.model, lab.screen)
    for part, label in ((rows[:10_000], "search"), (rows[10_000:], "memorize")):
        data.push(part[:, 0] / 1e3, *part[:, 1:].T, label)
    data.finish()
    own = adapt(lab.model, data.windows())
    assert status["card"]["person"]["labelled_s"] == own.card.person.labelled_s
    assert status["model"] == load_model(tmp_path / "P1.onnx").id != lab.model.id
    known = len(watch.all("prediction"))
    lab.send(outlet, lab.rows(20, 23))
    lab.same(watch.after(23_000)[known:], lab.expected(lab.rows(20, 23), model=own))

    for leave in (lambda: send("participant", id="P2"), lambda: cues.push_sample(["participant P3"])):
        assert send("swap_model", path="P1.onnx")["status"][0]["model"] == status["model"]
        send("start_calibration")
        leave()
        new = watch.status(lambda status: status.model == lab.model.id and not status.calibrating)
        assert (new.label, new.card["person"]) == (None, None)
    known = len(watch.all("prediction"))
    lab.send(outlet, lab.rows(23, 26))
    lab.same(watch.after(26_000)[known:], lab.expected(lab.rows(23, 26)))


def test_bad_commands_are_answered_and_break_nothing(lab, tmp_path):
    (tmp_path / "broken.onnx").write_text("not a model")
    service, outlet, rows = lab.serve(folders=[tmp_path]), lab.outlet(), lab.rows(0, 3)
    watch = lab.watch(service.address)
    lab.send(outlet, rows[:1500])
    requests = {
        b"": "Not a command",
        b"\xff\x00": "Not a command",
        b"[" * 10_000: "Not a command",
        b'{"command": "\xff"}': "Not a command",
        b'{"command": "explode"}': "explode",
        b'{"command": "reset", "hard": true}': "unknown field `hard`",
        b'{"command": "reset", "stream": "other"}': "must be one of",
        b'{"command": "participant"}': "needs the new participant's `id`",
        b'{"command": "swap_model", "path": "broken.onnx"}': "damaged",
        b'{"command": "swap_model", "path": "../model.onnx"}': "outside",
        b" " * 100_000: "at most 16384 bytes",
    }
    with zmq.Context() as context:
        with context.socket(zmq.DEALER) as rude:
            rude.linger = 1000
            rude.connect(service.commands)
            rude.send(b"no envelope")
            rude.send_multipart([b"", b" " * 5_000_000])
        with context.socket(zmq.REQ) as socket:
            socket.rcvtimeo = 60_000
            socket.connect(service.commands)
            for request, reason in requests.items():
                socket.send(request)
                reply = json.loads(socket.recv())
                assert not reply["ok"] and reason in reply["error"]
    lab.send(outlet, rows[1500:])
    lab.same(watch.after(3000), lab.expected(rows))


def test_off_loopback_needs_a_secret_and_a_secret_is_checked(lab, monkeypatch):
    monkeypatch.delenv("GAZETASK_SECRET", raising=False)
    for secret in (None, "short"):
        with pytest.raises(InputError, match=r"(?s)needs a secret.*GAZETASK_SECRET"):
            lab.serve(commands="tcp://*:*", secret=secret)  # refused before it is bound
    address = lab.serve(secret="correct horse battery").address
    with Client(address) as client, pytest.raises(InputError, match="secret is missing or wrong"):
        client.send("status")
    monkeypatch.setenv("GAZETASK_SECRET", "correct horse battery")
    with Client(address) as client:
        assert "horse" not in str(client.send("status"))


def test_files_stay_inside_the_folders(tmp_path):
    allowed, other = tmp_path / "models", tmp_path / "models-private"
    allowed.mkdir()
    other.mkdir()
    (allowed / "link").symlink_to(other)
    assert (
        inside([allowed], "a/../own.onnx")
        == inside([allowed], str(allowed / "own.onnx"))
        == allowed / "own.onnx"
    )
    for name in ("../own.onnx", str(other / "own.onnx"), "link/own.onnx", "own\0.onnx"):
        with pytest.raises(InputError, match="outside"):
            inside([allowed], name)
    with pytest.raises(InputError, match="without --folder"):
        inside([], "own.onnx")


def test_the_client_tells_a_dead_service_from_a_quiet_one(lab):
    service, outlet = lab.serve(), lab.outlet()
    client = lab.watch(service.address).client
    assert lab.until(lambda: client.latest().alive and client.latest())[:4] == (True, "no_signal", None, None)
    rows = iter(np.split(lab.rows(0, 30), 300))

    def decided():
        lab.send(outlet, next(rows))
        return client.latest().task and client.latest()

    latest = lab.until(decided)
    assert latest.state == "ok" and latest.prediction.task == latest.task
    lab.until(lambda: client.latest()[:4] == (True, "no_signal", None, None))
    service.close()
    lab.until(lambda: not client.latest().alive)
    with pytest.raises(InputError, match="No service answers"):
        client.send("reset", timeout_s=0.05)
