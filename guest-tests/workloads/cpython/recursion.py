"""A thousand frames, which a sample has to hold whole."""

import sys

from stackproof import park


def descend(depth: int) -> None:
    if depth:
        descend(depth - 1)
    park()


sys.setrecursionlimit(2000)
descend(1000)
