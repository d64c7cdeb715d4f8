"""The real page in a real browser, fed by a real service and replay."""

import dataclasses
import re
import shutil
import socket
import uuid
from contextlib import ExitStack

import pytest
from gazetask.monitor.process import monitor_process
from gazetask.streams.colors import EVENT_COLORS, TASK_COLORS
from gazetask.streams.live.replay import Replay
from gazetask.streams.live.service import Service
from gazetask.streams.simulate import simulate_recording, simulate_study
from gazetask.streams.study import Streams, Study
from gazetask.training import train

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

MARKUP = "<img src=x onerror=alert(1)>"
HAS_COLOR = """(canvas, color) => {
  const image = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const pixels = new Uint32Array(image.data.buffer);
  return pixels.includes(parseInt("ff" + color.slice(5) + color.slice(3, 5) + color.slice(1, 3), 16));
}"""


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs a browser: `chromium` is not on PATH")
    expect.set_options(timeout=40_000)
    with playwright.sync_playwright() as driver:
        # The browser can look up no name, so the page must work offline.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = driver.chromium.launch(executable_path=chromium, args=[offline])
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def renamed(recording):
    """With markup for the name of the task `rate`."""
    trials = (dataclasses.replace(t, label=t.label.replace("rate", MARKUP)) for t in recording.trials)
    return dataclasses.replace(recording, trials=tuple(trials))


def test_the_page_follows_a_session_through_every_kind_of_break(page):
    model = train(
        [renamed(recording) for recording in simulate_study(people=3, trials_per_task=2, rate_hz=250)]
    )
    viewer = renamed(simulate_recording(["rate"], trial_s=120, rate_hz=250, participant="S09"))
    source, address, listen = uuid.uuid4().hex, f"tcp://127.0.0.1:{free_port()}", str(free_port())
    streams = [f"name={source},alias=<b>booth</b>", f"name={source}-absent,alias=spare"]
    study = Study(streams=Streams(markers=f"{source}-markers"))
    booth, spare = (
        page.locator(".stream", has=page.get_by_role("heading", name=name)) for name in ("booth", "spare")
    )
    decision = booth.locator(".decision")

    def replaying():
        return Replay(viewer, name=source, speed=3, loop=True).in_background()

    with ExitStack() as monitor, ExitStack() as service, ExitStack() as replay:
        page.goto(monitor.enter_context(monitor_process(address, listen)))
        expect(page.locator("#empty")).to_be_visible()

        service.enter_context(Service(model, streams=streams, study=study, publish=address))
        replay.enter_context(replaying())
        expect(decision).to_have_text(MARKUP)
        expect(booth.locator(".state")).to_contain_text(f"true task: {MARKUP}")
        expect(booth.locator(".name")).to_have_text("<b>booth</b>")
        expect(page.locator("main img, .name b")).to_have_count(0)
        expect(booth.locator(".rate dd")).to_have_text("250 Hz")
        expect(booth.locator(".latency dd")).to_have_text(re.compile(r"[\d.]+ ms"))
        expect(booth.locator(".card")).to_contain_text("3 people, 18 trials, 250 Hz")
        expect(spare.locator(".decision")).to_have_text("No signal")
        assert booth.locator(".traces canvas").evaluate(HAS_COLOR, EVENT_COLORS["fixation"])
        assert booth.locator(".belief canvas").evaluate(HAS_COLOR, TASK_COLORS[model.tasks.index(MARKUP)])
        assert not spare.locator(".traces canvas").evaluate(HAS_COLOR, EVENT_COLORS["fixation"])
        scanpath = booth.locator(".scanpath canvas")
        before = scanpath.evaluate("canvas => canvas.toDataURL()")
        while scanpath.evaluate("canvas => canvas.toDataURL()") == before:
            page.wait_for_timeout(100)
        page.set_viewport_size({"width": 340, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 340

        replay.close()
        expect(decision).to_have_text("No signal")
        expect(booth.locator(".state")).to_contain_text(re.compile("source|stream"))
        expect(booth.locator(".rate dd")).not_to_contain_text("Hz")

        service.close()
        expect(decision).to_have_text("No connection")
        service.enter_context(Service(model, streams=streams, study=study, publish=address))
        replay.enter_context(replaying())
        expect(decision).to_have_text(MARKUP)

        monitor.close()
        expect(decision).to_have_text("No connection")
        expect(page.locator("#link")).to_contain_text("monitor is not running")
        monitor.enter_context(monitor_process(address, listen))
        expect(decision).to_have_text(MARKUP)
        expect(page.locator(".stream")).to_have_count(2)
