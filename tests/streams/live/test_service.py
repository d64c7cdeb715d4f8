"""The service in this process, with real LSL and ZeroMQ."""

import time

import numpy as np
import pytest
import zmq
from gazetask.decoder import InputError, Settings
from gazetask.streams.channels import APP_EYELINK
from gazetask.streams.live import finder, tracker
from gazetask.streams.live.lsl import pylsl
from gazetask.streams.live.replay import Replay
from gazetask.streams.simulate import simulate_recording
from gazetask.streams.study import Study


@pytest.mark.parametrize(("chunk", "speed"), [(1, 30), (777, 1000)])
def test_a_replay_gives_what_a_decoder_gives_with_a_call_for_each_trial(lab, chunk, speed):
    recording = simulate_recording(["search", "rate", "memorize"], trial_s=4.05, pause_s=0)
    watch = lab.watch(lab.serve(study=Study()).address)
    with Replay(recording, name=lab.name, speed=speed, chunk=chunk).in_background():
        got = watch.after(len(recording.x))
        calls = lab.until(lambda: len(watch.all("trial")) == 3 and watch.all("trial"))
    rows = np.column_stack([recording.time_us / 1e3, recording.x, recording.y, recording.pupil])
    lab.same(got, lab.expected(*(rows[trial.start : trial.stop] for trial in recording.trials)))
    assert [message.seq for message in got] == list(range(1, len(got) + 1))
    assert [(call.trial, call.time_s) for call in calls] == [
        (trial.id, recording.time_s[trial.stop - 1]) for trial in recording.trials
    ]
    assert all(call.best == max(call.belief, key=call.belief.get) for call in calls)


def test_float32_without_a_clock_channel(lab):
    watch, outlet = lab.watch(lab.serve().address), lab.outlet(["x_px", "y_px", "pupil"], format="float32")
    rows = lab.rows(0, 7).astype(np.float32).astype(float)
    rows[:, 0] += 5000  # stamps that are not on the LSL clock, and long past
    lab.send(outlet, rows[:, 1:], stamps=rows[:, 0] / 1e3)
    got = watch.after(len(rows))
    lab.same(got, lab.expected(rows))
    assert got[-1].lsl_time == pytest.approx(rows[-1, 0] / 1e3, abs=0.01)


def test_app_eyelink_with_repeats_and_a_false_rate_gives_what_a_clean_stream_gives(lab):
    watch, outlet = lab.watch(lab.serve().address), lab.outlet(APP_EYELINK, rate=500)
    random = np.random.default_rng(0)
    clean = lab.rows(0, 7)[random.random(7000) > 0.02]
    sent = np.nan_to_num(np.repeat(clean, random.integers(1, 3, len(clean)), axis=0), nan=-32768)
    rows = np.zeros((len(sent), 10))
    rows[:, [8, 2, 3, 5]] = sent
    lab.send(outlet, rows, chunk=37)
    lab.same(watch.after(len(rows)), lab.expected(clean))
    assert watch.client.send("status")["status"][0]["dropped"] == len(sent) - len(clean)


def test_decoding_resumes_after_each_kind_of_break(lab):
    watch = lab.watch(lab.serve().address)
    status = watch.status()
    assert status.state == "no_signal"
    assert lab.name in status.problems[0]
    assert status.card["tasks"] == list(lab.model.tasks)

    outlet, first = lab.outlet(id="same"), lab.rows(0, 7)
    lab.send(outlet, first[:3000])
    watch.status(lambda status: status.samples == 3000 and status.state == "no_signal")  # a stall
    assert watch.all("change")[-1].task is None
    jumped = lab.rows(7, 10) - [6000, 0, 0, 0]
    lab.send(outlet, np.vstack([first[3000:], jumped]))
    watch.after(10_000)

    del outlet
    outlet, slower = lab.outlet(id="same", rate=250), lab.rows(4, 8)[::4]  # its clock follows on
    lab.send(outlet, slower)
    watch.after(11_000)
    del outlet
    outlet, away = lab.outlet(id="new"), lab.rows(0, 30)
    away[7000:20_000, 1:3] = np.nan
    lab.send(outlet, away)
    got = watch.after(41_000)

    lab.same(got, lab.expected(first, jumped, slower, away))
    assert len({message.segment for message in got}) == 4
    assert {m.state for m in got[-300:] if 8 <= m.time_s < 20 and not m.stale} <= {"poor_signal"}
    assert got[-1].probabilities


def test_markers_cut_at_their_own_sample_if_early_and_on_arrival_if_late(lab, monkeypatch):
    monkeypatch.setattr(tracker, "MARKER_WAIT_S", 60)
    monkeypatch.setattr(tracker, "PAUSE_S", 60)
    cues, outlet, rows = lab.markers(), lab.outlet(), lab.rows(0, 12)
    watch = lab.watch(lab.serve().address)
    watch.status(lambda status: status.source and status.markers)
    stamps = pylsl.local_clock() + np.arange(len(rows)) * 1e-5
    lab.send(outlet, rows[:4000], stamps=stamps[:4000])
    watch.after(4000)
    cues.push_sample(["trial_start A"], stamps[3000])
    cues.push_sample(["label rate"], stamps[3000])
    cues.push_sample(["not in the vocabulary"], stamps[3000])
    cues.push_sample(["trial_end"], stamps[8050])
    cues.push_sample(["label search"], stamps[3500])
    watch.status(lambda status: (status.trial, status.label) == ("A", "search"))
    lab.send(outlet, rows[4000:], stamps=stamps[4000:])
    got = watch.after(12_000)

    (call,) = watch.all("trial")
    assert (call.trial, call.label, call.time_s) == ("A", "search", 8.049)
    lab.same(got, lab.expected(rows[:4000], rows[4000:8050], rows[8050:]))
    assert {(m.trial, m.label) for m in got if 4 <= m.time_s < 8.05} == {("A", "search")}
    assert (got[-1].trial, got[-1].label) == (None, None)


def test_gaze_follows_its_prediction_and_the_outlet_repeats_it(lab):
    watch, outlet, rows = lab.watch(lab.serve(outlet=True).address), lab.outlet(), lab.rows(0, 4)
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", f"{lab.name}-predictions", timeout=30)[0])
    inlet.open_stream(30)
    stamps = pylsl.local_clock() + np.arange(len(rows)) * 1e-3
    for stop in (2000, 4000):
        lab.send(outlet, rows[stop - 2000 : stop], stamps=stamps[stop - 2000 : stop], chunk=2000)
        got = watch.after(stop)

    gaze = watch.all("gaze")
    order = [(m.lsl_time, m.topic == "gaze") for m in watch.heard if m.topic in ("gaze", "prediction")]
    assert order == sorted(order)
    times = np.concatenate([message.times for message in gaze])
    assert np.diff(times).min() > 0 and np.median(np.diff(times)) == pytest.approx(0.01, abs=1e-3)
    events = [event for message in gaze for event in message.events]
    assert {"fixation", "saccade"} <= {event.kind for event in events}
    assert [event.onset for event in events[1:]] == pytest.approx(
        [event.offset for event in events[:-1]], abs=1e-3
    )
    values, times = inlet.pull_chunk(30, len(got))
    assert times == [message.lsl_time for message in got]
    assert values[-1][2:] == [*got[-1].probabilities.values(), *got[-1].belief.values()]
    assert inlet.info(30).get_channel_labels()[:3] == ["state", "task", f"p_{lab.model.tasks[0]}"]


def test_trackers_that_share_a_name_are_told_apart(lab, tmp_path):
    outlets = {side: lab.outlet(id=side) for side in ("left", "right")}
    streams = [f"name={lab.name},source_id={side},alias={side}" for side in outlets]
    address = lab.serve(streams=streams, record=tmp_path / "pair.xdf").address
    watches, rows = {side: lab.watch(address, side) for side in outlets}, {}
    for side, start_s in (("left", 0), ("right", 10)):
        rows[side] = lab.rows(start_s, start_s + 3)
        lab.send(outlets[side], rows[side])
    for side, watch in watches.items():
        lab.same(watch.after(3000), lab.expected(rows[side]))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pair-left.xdf", "pair-right.xdf"]
    watches["left"].client.send("participant", id="P2")
    assert [watch.client.send("status")["status"][0]["participant"] for watch in watches.values()] == [
        "P2",
        None,
    ]
    with pytest.raises(InputError, match="must be one of: left, right"):
        lab.watch(address).client.send("participant", id="P3")
    with pytest.raises(InputError, match="Give each an alias"):
        lab.serve(streams=["EyeLink", "name=EyeLink,host=booth2"])


def test_a_tracker_that_ran_beside_ours_is_not_taken_in_its_place(lab, monkeypatch):
    monkeypatch.setattr(finder, "RIVAL_SEARCHES", 2)
    watch, ours = lab.watch(lab.serve().address), lab.outlet(id="ours")
    lab.send(ours, lab.rows(0, 0.01))
    rival = None
    for step in range(1, 150):
        lab.send(ours, lab.rows(step / 100, (step + 1) / 100))
        rival = rival or (step > 10 and lab.outlet(id="rival"))
        time.sleep(0.01)
    del ours
    watch.status(lambda status: any("may be another tracker" in problem for problem in status.problems))
    assert not rival.have_consumers()


def test_mistakes_at_the_start_name_their_cause_and_cure(lab):
    outlets = [lab.outlet(id="a"), lab.outlet(id="b")]
    service = lab.serve()
    with pytest.raises(InputError, match=r'(?s)2 streams match.*--stream "source_id=[ab]"'):
        service.wait(60)
    with pytest.raises(InputError, match=r"(?s)already in use.*--publish"):
        lab.serve(publish=service.address)
    with pytest.raises(InputError, match="not an address"):
        lab.serve(publish="tcp://127.0.0.1:99999")
    with pytest.raises(InputError, match=r"(?s)pixels but no screen size.*--screen"):
        lab.serve(streams=[f"name={lab.name},source_id=a"], study=Study()).wait(60)
    del outlets


def test_a_stuck_subscriber_holds_nothing_up(lab):
    settings = Settings(hop_s=0.001)
    service, outlet = lab.serve(settings=settings), lab.outlet()
    with zmq.Context() as context, context.socket(zmq.SUB) as stuck:
        stuck.rcvhwm, stuck.rcvbuf = 1, 1024
        stuck.subscribe("")
        stuck.connect(service.address)
        assert stuck.poll(60_000)
        watch = lab.watch(service.address)
        rows = np.vstack([lab.rows(0, 1)] * 9 + [lab.rows(0, 2.2)])
        lab.send(outlet, rows)
        lab.same(watch.after(len(rows)), lab.expected(rows, settings=settings))
