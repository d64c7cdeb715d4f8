"""The floor: it waits inside liblsl for each hundredth sample, and publishes only that sample's stamp.

python -m benchmarks.relay NAME
"""

import sys

import pylsl
import zmq


def relay(name: str) -> None:
    socket, topic = zmq.Context().socket(zmq.PUB), f"prediction.{name}".encode()
    print(f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}", flush=True)
    inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", name)[0], as_numpy=True)
    while True:
        _, stamps = inlet.pull_chunk(30, 100)
        socket.send_multipart([topic, b'{"lsl_time": %.7f}' % stamps[-1]])


if __name__ == "__main__":
    relay(sys.argv[1])
