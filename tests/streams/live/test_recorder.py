"""Recordings that the service makes, and what can be done with them."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import pyxdf
from gazetask.decoder import InputError, Settings
from gazetask.streams import predict, read_recording
from gazetask.streams.live import sham
from gazetask.streams.live.lsl import pylsl
from gazetask.streams.live.messages import ANY_LOOPBACK_PORT
from gazetask.streams.study import Columns, Streams, Study


def test_predict_repeats_every_live_hop_and_training_gets_labels_at_their_own_time(lab, tmp_path):
    path, rows = tmp_path / "session.xdf", lab.rows(0, 17)
    cues, outlet = lab.markers(), lab.outlet(["t", "a", "b", "c"])
    columns = Columns(time="t", time_unit="ms", x="a", y="b", pupil="c", unit="px", y_up=True)
    study = Study(screen=lab.screen, columns=columns, streams=Streams(markers=f"{lab.name}-cues"))
    service = lab.serve(record=path, study=study)
    watch = lab.watch(service.address)
    watch.status(lambda status: status.source and status.markers)
    watch.client.send("participant", id="P7")
    first = lab.send(outlet, rows[:3030])
    watch.after(3030)
    cues.push_sample(["trial_start 4"], first[1000])  # late
    cues.push_sample(["label rate"], first[1000])
    watch.status(lambda status: status.label == "rate")
    lab.send(outlet, rows[3030:6100])
    watch.after(6100)
    watch.client.send("reset")
    lab.send(outlet, rows[6100:10_000])
    watch.after(10_000)
    del outlet
    outlet = lab.outlet(["t", "a", "b", "c"], id="restarted")
    lab.send(outlet, rows[10_000:])
    live = watch.after(17_000)
    service.close()

    table = predict(lab.model, read_recording(path))  # with no study: the file knows its screen and columns
    offline = {row["time_s"]: row for row in table.iter_rows(named=True)}
    assert len({message.segment for message in live if message.probabilities}) == 4
    for message in live:
        row = offline[message.time_s]
        assert row["trial"] == message.trial
        for task in lab.model.tasks:
            assert row[f"p_{task}"] == pytest.approx((message.probabilities or {}).get(task), abs=1e-5)
    labelled = [trial for trial in read_recording(path, Study(label="task")).trials if trial.label]
    assert (labelled[0].start, labelled[-1].stop) == (1000, 17_000)
    assert {(trial.id, trial.label, trial.participant) for trial in labelled} == {("4", "rate", "P7")}

    streams = pyxdf.load_xdf(path, dejitter_timestamps=False)[0]
    series = lambda name: [s["time_series"] for s in streams if s["info"]["name"] == [name]]  # noqa: E731
    np.testing.assert_array_equal(np.vstack(series(lab.name)), rows)
    assert series(f"{lab.name}-cues") == [[["trial_start 4"], ["label rate"]]]
    notes = [json.loads(text) for (text,) in series("gazetask-notes")[0]]
    assert [note["command"] for note in notes if note["note"] == "command"] == ["participant", "reset"]
    assert sum(topic == "prediction" for topic, _ in series("gazetask-messages")[0]) == len(live)


def test_collecting_needs_no_model_nor_screen_and_replaces_no_file(lab, tmp_path):
    path, outlet = tmp_path / "session.xdf", lab.outlet()
    service = lab.serve(model=None, record=path, study=Study())
    watch = lab.watch(service.address)
    lab.send(outlet, lab.rows(0, 2))
    assert watch.after(2000) == []
    assert "no screen size" in watch.status().problems[0]
    service.close()
    np.testing.assert_array_equal(read_recording(path).x, lab.rows(0, 2)[:, 1])
    with pytest.raises(InputError, match="never replaced"):
        lab.serve(record=path)
    with pytest.raises(InputError, match="holds no predictions"):
        sham.play_sham(path)


def test_sham_publishes_the_same_predictions_at_the_same_pace(lab, tmp_path):
    service, outlet = lab.serve(record=tmp_path / "first.xdf"), lab.outlet()
    watch = lab.watch(service.address)
    lab.send(outlet, lab.rows(0, 3))
    watch.after(3000)
    time.sleep(0.3)
    lab.send(outlet, lab.rows(3, 4))
    live = watch.after(4000)
    service.close()

    addresses = []
    with ThreadPoolExecutor(1) as pool:
        options = {"publish": ANY_LOOPBACK_PORT, "wait": True, "ready": addresses.append}
        playing = pool.submit(sham.play_sham, tmp_path / "first.xdf", **options)
        control = lab.watch(lab.until(lambda: addresses)[0])
        assert control.status().sham and not control.all("prediction")
        started = pylsl.local_clock()
        control.client.send("reset")
        playing.result()
    assert pylsl.local_clock() - started > 0.3
    again = lab.until(lambda: len(control.all("prediction")) == len(live) and control.all("prediction"))
    lab.same(again, live)
    assert np.ptp([one.lsl_time - other.lsl_time for one, other in zip(again, live, strict=True)]) < 1e-6
    assert again[-1].lsl_time > started


def test_eight_hours_lose_no_sample_and_keep_memory_flat(lab, tmp_path):
    """At 25 Hz with a long hop, to be quick. `benchmarks.soak` does the same at 1000 Hz."""
    service, outlet = (
        lab.serve(record=tmp_path / "long.xdf", settings=Settings(hop_s=10)),
        lab.outlet(rate=25),
    )
    rows, memory = np.tile(lab.rows(0, 30)[::40], (10, 1)), []
    for part in range(96):
        rows[:, 0] = (part * len(rows) + np.arange(len(rows))) * 40
        lab.send(outlet, rows)
        lab.until(lambda part=part: service.status()[0].samples == (part + 1) * len(rows))
        memory.append(psutil.Process().memory_info().rss)
    service.close()
    assert max(memory[48:]) - max(memory[:48]) < 8e6  # the second four hours are 14 MB of samples
    np.testing.assert_array_equal(
        read_recording(tmp_path / "long.xdf").time_us, np.arange(8 * 3600 * 25) * 40_000
    )
