"""The page's server. It subscribes like any experiment would, and passes on what it hears. It only reads."""

import asyncio
import contextlib
import itertools
import re
import socket
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from ..decoder.errors import InputError
from ..streams.colors import EVENT_COLORS, TASK_COLORS
from ..streams.live.client import Subscriber
from ..streams.live.messages import Message

TICK_S = 0.1
HISTORY_S, MAX_HISTORY = 60.0, 20_000
"""What a page that opens late is told of the past."""
FILES = {"/": "index.html", "/page.css": "page.css", "/page.js": "page.js", "/plots.js": "plots.js"}
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class Feed:
    """The last minute of messages. Each page reads at its own pace, so a stuck one holds up nothing."""

    def __init__(self, subscriber: Subscriber, address: str) -> None:
        self._subscriber, self._address = subscriber, address
        self._history: deque[tuple[float, Message]] = deque(maxlen=MAX_HISTORY)
        self._count = 0

    async def collect(self) -> None:
        # Looking on a timer, and not waking for each message, leaves the processor to the experiment then.
        while True:
            await asyncio.sleep(TICK_S)
            now = time.monotonic()
            for message in itertools.islice(iter(lambda: self._subscriber.receive(0), None), MAX_HISTORY):
                self._history.append((now, message))
                self._count += 1
            while self._history and now - self._history[0][0] > HISTORY_S:
                self._history.popleft()

    async def stream(self, request: web.Request) -> web.StreamResponse:
        """Server-sent events: the settings, then a list of [age_s, topic, message] each tick."""
        response = web.StreamResponse(headers=HEADERS | {"Content-Type": "text/event-stream"})
        await response.prepare(request)
        settings = {"address": self._address, "tasks": TASK_COLORS, "events": EVENT_COLORS}
        with contextlib.suppress(ConnectionError):
            await response.write(b"event: settings\ndata: %b\n\n" % msgspec.json.encode(settings))
            sent = 0
            while True:
                new = list(itertools.islice(reversed(self._history), self._count - sent))
                sent, now = self._count, time.monotonic()
                batch = [(round(now - heard, 3), message.topic, message) for heard, message in reversed(new)]
                await response.write(b"data: %b\n\n" % msgspec.json.encode(batch))
                await asyncio.sleep(TICK_S)
        return response


def run_monitor(address: str, listen: str, *, ready: Callable[[str], None] = print) -> None:
    """Show the service that publishes at `address` on HOST:PORT, until interrupted. `ready` gets the URL."""
    host, port = _parse_listen(listen)
    with Subscriber(address, topics=("prediction", "gaze", "status")) as subscriber:
        asyncio.run(_serve(Feed(subscriber, address), host, port, ready))


def _parse_listen(listen: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:([\w.-]*):|\[([\da-fA-F:]+)\]:)?(\d{1,5})", listen, re.ASCII)
    if not found or int(found[3]) > 65535:
        raise InputError(f"The monitor's address must be HOST:PORT, such as 127.0.0.1:8000, got {listen!r}.")
    return (found[1] or found[2] or "127.0.0.1").lower(), int(found[3])


async def _serve(feed: Feed, host: str, port: int, ready: Callable[[str], None]) -> None:
    @web.middleware
    async def refuse_foreign(request: web.Request, handler: Handler) -> web.StreamResponse:
        """Keep out other sites that the browser has open, also under a name that leads to this machine."""
        own = {host, "localhost", socket.gethostname().lower(), request.get_extra_info("sockname", [host])[0]}
        asked = request.headers.get("Host", "").lower()
        origin = f"http://{asked}"
        if re.sub(r":\d+$", "", asked).strip("[]") not in own:
            raise web.HTTPForbidden(text="Open the monitor by this machine's own address.")
        if request.headers.get("Origin", origin).lower() != origin:
            raise web.HTTPForbidden(text="Only the monitor's own page may read this.")
        return await handler(request)

    app = web.Application(middlewares=[refuse_foreign])
    app.add_routes([web.get("/feed", feed.stream, allow_head=False), *(web.get(url, _file) for url in FILES)])
    runner = web.AppRunner(app, shutdown_timeout=TICK_S, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise InputError(
                f"The monitor can't listen on {host}:{port} ({error.strerror or error}).\n"
                "Choose a free port, or 0 for any, on an address of this machine."
            ) from None
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        ready(f"http://{f'[{shown}]' if ':' in shown else shown}:{runner.addresses[0][1]}/")
        await feed.collect()
    finally:
        await runner.cleanup()


async def _file(request: web.Request) -> web.Response:
    path = Path(__file__).with_name(FILES[request.path])
    return web.Response(body=path.read_bytes(), content_type=TYPES[path.suffix], headers=HEADERS)
