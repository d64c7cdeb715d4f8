"""Print what `gazetask serve` decodes. Needs only pyzmq."""

import json

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect("tcp://127.0.0.1:5556")
socket.subscribe("prediction.")
while True:
    topic, body = socket.recv_multipart()
    message = json.loads(body)
    print(message["time_s"], message["state"], message["task"], message["probabilities"], flush=True)
