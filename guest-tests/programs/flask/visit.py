"""Asks the shop for its pages. It imports little, so that the server is seldom idle."""

import socket

VISITS = [("/?title=sale", 200), ("/items/7", 200), ("/items/70", 404)]

for path, status in VISITS * 15:
    with socket.socket() as server:
        server.connect(("127.0.0.1", 8000))
        server.sendall(f"GET {path} HTTP/1.0\r\nHost: shop\r\n\r\n".encode())
        answer = server.makefile("rb").read()
    if answer.split()[1:2] != [b"%d" % status]:
        raise SystemExit(f"{path} gave {answer[:200]!r}")
