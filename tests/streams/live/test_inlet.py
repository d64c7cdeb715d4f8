import socket
import time

import numpy as np
from gazetask.streams.channels import TOBII
from gazetask.streams.live.inlet import Inlet
from gazetask.streams.live.lsl import pylsl


def subscribe(lab):
    return Inlet(pylsl.resolve_byprop("name", lab.name, timeout=30)[0])


def test_samples_that_are_queued_outlive_a_source_without_an_id(lab):
    outlet, rows = lab.outlet(), lab.rows(0, 1)
    inlet = subscribe(lab)
    lab.send(outlet, rows)
    lab.until(lambda: inlet.waiting() == 1000)
    del outlet
    time.sleep(0.2)
    np.testing.assert_array_equal(inlet.pull()[0], rows)


def test_a_source_on_another_machine_is_read_and_its_loss_is_noticed(lab, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "elsewhere")
    outlet = lab.outlet(id="remote")
    inlet = subscribe(lab)
    lab.send(outlet, lab.rows(0, 1))
    assert len(inlet.pull(1000, 30)[1]) == 1000 and abs(inlet.offset_s) < 0.01
    del outlet
    lab.until(lambda: not len(inlet.pull(1, 0.1)[1]) and inlet.is_lost)


def test_a_bridge_that_sends_long_chunks_is_asked_for_each_sample(lab):
    info = pylsl.StreamInfo(lab.name, "Gaze", 6, 600, "float32", "")
    info.set_channel_labels(list(TOBII))
    outlet = pylsl.StreamOutlet(info, chunk_size=1200)
    inlet = subscribe(lab)
    outlet.push_sample([0.5] * 6, pushthrough=False)
    assert len(inlet.pull(1, 30)[1]) == 1
