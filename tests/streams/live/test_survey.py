import threading
import uuid

import numpy as np
import pytest
from gazetask.cli.streams import streams
from gazetask.streams.live import survey
from gazetask.streams.live.finder import search
from gazetask.streams.live.lsl import new_source_id, open_outlet


@pytest.fixture
def name(monkeypatch):
    """The survey sees only streams of this name: subscribing would start other tests' replays."""
    name = uuid.uuid4().hex
    monkeypatch.setattr(
        survey, "search", lambda: {k: s for k, s in search().items() if name in s.info.name()}
    )
    return name


def test_rate_and_loss_are_measured_and_problems_named(name, capsys):
    channels = ["time_ms", "x_px", "y_px"]
    outlet = open_outlet(name, channels, rate_hz=500, source_id=new_source_id())
    quiet = open_outlet(f"{name}\t2", ["x_deg", "y_deg"], rate_hz=60, source_id=new_source_id())
    rows = np.column_stack([np.arange(1001.0), np.ones(1001), np.ones(1001)])
    rows[100:200, 1] = np.nan
    rows = np.repeat(np.delete(rows, np.s_[500:550], axis=0), 2, axis=0)  # 5% skipped, and all sent twice
    sender = threading.Thread(target=lambda: outlet.wait_for_consumers(30) and outlet.push_chunk(rows))
    sender.start()
    streams(seconds=1)
    sender.join()
    del quiet

    first, second = (" ".join(part.split()) for part in capsys.readouterr().out.split("\n\n"))
    assert "rate 1000.0 Hz (declares 500 Hz) lost 15.0% offset" in first
    assert "pixels but no screen size" in first
    assert abs(float(first.split("offset ")[1].split()[0])) < 50
    assert "sent no samples" in second and "lost" not in second


def test_finding_nothing_says_what_to_check(name, capsys):
    streams()
    assert "firewalls" in capsys.readouterr().out
