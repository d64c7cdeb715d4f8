import http.client
import json
import socket
import time
from urllib.parse import urlsplit

import pytest
import zmq
from gazetask.decoder.errors import InputError
from gazetask.monitor.process import monitor_process
from gazetask.monitor.server import run_monitor
from gazetask.streams.live.messages import Status
from gazetask.streams.live.sockets import Publisher


@pytest.fixture(scope="module")
def publisher():
    with zmq.Context() as context:
        publisher = Publisher(context, "tcp://127.0.0.1:*")
        yield publisher
        publisher.close()


@pytest.fixture(scope="module")
def port(publisher):
    with monitor_process(publisher.address, "0") as url:
        assert urlsplit(url).hostname == "127.0.0.1"
        yield urlsplit(url).port
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(url).port))


@pytest.fixture
def ask(port):
    connections = []

    def ask(path, method="GET", **headers):
        connections.append(http.client.HTTPConnection("127.0.0.1", port, timeout=30))
        connections[-1].request(method, path, headers={k: v.format(port=port) for k, v in headers.items()})
        return connections[-1].getresponse()

    yield ask
    for connection in connections:
        connection.close()


@pytest.mark.parametrize("path", ["/", "/feed"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),  # through a tunnel
        ({"Host": "other.example:{port}"}, 403),
        ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_host_and_origin_are_served(ask, path, headers, status):
    assert ask(path, **headers).status == status


def test_it_serves_only_the_page_and_takes_nothing(ask):
    assert ask("/", "POST").status == ask("/feed", "POST").status == 405
    assert ask("/server.py").status == ask("/../pyproject.toml").status == 404


def test_a_page_that_opens_late_gets_what_it_missed_once(ask, publisher):
    def batches(feed):
        return (json.loads(line[5:]) for line in feed if line.startswith(b"data: ["))

    early, heard, deadline = batches(ask("/feed")), [], time.monotonic() + 30
    while len(heard) < 3:
        assert time.monotonic() < deadline
        publisher.send(Status(stream="a", model=None, lsl_time=None, state="no_signal"))
        heard += [message["seq"] for _, _, message in next(early)]
    assert heard == list(range(heard[0], heard[0] + len(heard)))
    assert [message["seq"] for _, _, message in next(batches(ask("/feed")))][: len(heard)] == heard


def test_a_busy_port_names_the_cure(publisher, port):
    with pytest.raises(InputError, match="Choose a free port"), monitor_process(publisher.address, str(port)):
        pass


@pytest.mark.parametrize("listen", ["", "localhost", "127.0.0.1:65536", "http://127.0.0.1:80/x"])
def test_a_malformed_address_is_refused(publisher, listen):
    with pytest.raises(InputError, match="HOST:PORT"):
        run_monitor(publisher.address, listen)
