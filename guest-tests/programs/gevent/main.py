"""Greenlets that trade lines over loopback and through a queue, for ever."""

from __future__ import annotations

from gevent import monkey

# The standard library has to be patched before anything else imports it.
monkey.patch_all()

import socket
import textwrap

from gevent.pool import Pool
from gevent.queue import Queue
from gevent.server import StreamServer


def serve(client: socket.socket, _address: object) -> None:
    for line in client.makefile():
        client.sendall(" ".join(textwrap.wrap(line, 40)).encode() + b"\n")


def ask(words: int) -> None:
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", server.server_port))
        replies = connection.makefile()
        for _ in range(5):
            connection.sendall(b"word " * words + b"\n")
            answers.put(replies.readline())


def collect() -> None:
    for answer in answers:
        answer.split()


answers = Queue(maxsize=2)
server = StreamServer(("127.0.0.1", 0), serve)
server.start()
pool = Pool(5)
pool.spawn(collect)
while True:
    pool.map(ask, range(50, 450, 50))
