"""More frames than a sample holds, so that it has to be marked as cut."""

import sys

from stackproof import park


def ping(depth: int) -> None:
    pong(depth - 1) if depth else park()


def pong(depth: int) -> None:
    ping(depth - 1)


sys.setrecursionlimit(2000)
ping(1200)
